"""Running `rukopys train` on the checked pages. The run outlives a server that is killed."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rukopys.datasets.jsonl import METADATA_NAME
from rukopys.errors import TooFewPagesError, TrainingError
from rukopys.files import JsonObject, read_text, write_file, write_json, write_json_lines
from rukopys.models.manifest import VALIDATION_REPORT_NAME
from rukopys.server.page_store import PageStore
from rukopys.training.command_line import build_train_command
from rukopys.training.progress import read_live_progress

_POLL_SECONDS = 0.3


class FineTuning:
    """`status` has a `state`: idle, running, accepted, rejected, cancelled, interrupted or failed.

    A finished run has the character error rates `before` and `after`, and a failed one a `cause`.
    """

    def __init__(self, store: PageStore, on_accepted: Callable[[], None]) -> None:
        self._store, self._on_accepted = store, on_accepted
        self._directory = store.directory / ".teaching"
        self._candidate, self._progress_path = (
            self._directory / "model",
            self._directory / "progress.json",
        )
        self._status_path, self._log_path = (
            self._directory / "status.json",
            self._directory / "errors.log",
        )
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._is_cancelled = threading.Lock(), False
        has_status = self._status_path.exists()
        self._status: JsonObject = (
            json.loads(read_text(self._status_path)) if has_status else {"state": "idle"}
        )

    @property
    def status(self) -> JsonObject:
        progress = self._status["state"] == "running" and read_live_progress(self._progress_path)
        return self._status | (progress or {})

    def resume(self) -> None:
        """Take over what an earlier server left."""
        if self._status["state"] == "running":
            threading.Thread(target=self._supervise_run, daemon=True).start()
        elif self._status["state"] == "accepted":
            self._install_candidate()

    def start(self, minutes: float, start_model: Path | None, language: str) -> None:
        with self._lock:
            if self._status["state"] == "running":
                raise TrainingError("training is already running")
            self._write_dataset()
            (self._candidate / VALIDATION_REPORT_NAME).unlink(missing_ok=True)
            options = {
                "data": self._directory / "data",
                "output": self._candidate,
                "start": start_model,
                "minutes": minutes,
                "language": language,
                "cache": self._directory / "cache",
                "progress": self._progress_path,
            }
            self._is_cancelled = False
            with self._log_path.open("wb") as log:
                self._process = subprocess.Popen(
                    build_train_command(options),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=log,
                    start_new_session=True,
                )
            self._set_status({"state": "running"})
            self.resume()

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._process:
            self._process.terminate()
        elif progress := read_live_progress(self._progress_path):
            with suppress(ProcessLookupError):
                os.kill(progress["process_id"], signal.SIGTERM)

    def _write_dataset(self) -> None:
        """Training gets a copy, so that editing can go on."""
        store, directory = self._store, self._directory / "data" / "train"
        with store.lock:
            entries = store.list_entries().values()
            rows = [
                store.load_row(each["id"])
                for each in entries
                if each["counts"] and each["counts"]["checked_count"]
            ]
        if len(rows) < 2:
            raise TooFewPagesError("check lines on at least two pages: one is kept for validation")
        shutil.rmtree(directory, ignore_errors=True)
        for row in rows:
            row |= {"file_name": f"images/{row['id']}.jpg", "source": "corrections"}
            write_file(directory / row["file_name"], store.load_jpeg(row["id"], True))
        write_json_lines(directory / METADATA_NAME, rows)

    def _supervise_run(self) -> None:
        if self._process:
            self._process.wait()
        while read_live_progress(self._progress_path):
            time.sleep(_POLL_SECONDS)
        with self._lock:
            outcome, self._process = self._read_outcome(), None
            self._set_status(outcome)
            if outcome["state"] == "accepted":
                self._install_candidate()

    def _read_outcome(self) -> JsonObject:
        if self._is_cancelled:
            return {"state": "cancelled"}
        if (report_path := self._candidate / VALIDATION_REPORT_NAME).exists():
            first, *_, last = json.loads(read_text(report_path)).values()
            before, after = first["region_cer"], last["region_cer"]
            return {
                "state": "accepted" if after < before else "rejected",
                "before": before,
                "after": after,
            }
        was_killed = not self._process or self._process.returncode < 0
        lines = self._log_path.read_text("utf-8", "replace").splitlines()
        return (
            {"state": "interrupted"}
            if was_killed or not lines
            else {"state": "failed", "cause": lines[-1]}
        )

    def _install_candidate(self) -> None:
        """Each step may be repeated after a crash."""
        if (self._candidate / VALIDATION_REPORT_NAME).exists():
            model, previous = self._store.model_directory, self._directory / "previous-model"
            if model.exists():
                shutil.rmtree(previous, ignore_errors=True)
                model.rename(previous)
            self._candidate.rename(model)
            self._on_accepted()

    def _set_status(self, status: JsonObject) -> None:
        write_json(self._status_path, status)
        self._status = status
