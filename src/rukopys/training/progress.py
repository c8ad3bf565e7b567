"""A file through which another process follows a training run."""

import atexit
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from rukopys.files import JsonObject, read_text, write_json

type StageCallback = Callable[[str], None]


def start_progress_file(path: Path, minutes: float | None) -> StageCallback:
    """Return a function that records the current stage. A lock shows that the run is alive."""
    fields = {"process_id": os.getpid(), "start_time": time.time(), "minutes": minutes}

    def report_stage(stage: str) -> None:
        write_json(path, fields | {"stage": stage})

    report_stage("preparation")
    (lock := FileLock(f"{path}.lock")).acquire()
    atexit.register(lock.release)
    return report_stage


def read_live_progress(path: Path) -> JsonObject | None:
    """Return None unless the run's process is alive."""
    try:
        with FileLock(f"{path}.lock", timeout=0):
            return None
    except Timeout:
        return json.loads(read_text(path))
