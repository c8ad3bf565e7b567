"""The log that ties each submission to the model, options and commit that made it."""

import json
from datetime import UTC, datetime
from pathlib import Path

from rukopys.files import JsonObject, compute_sha256, read_json_lines, read_text, write_file

LOG_NAME = "submissions.log.jsonl"


def log_creation(submission_path: Path, origin: JsonObject) -> None:
    _append_event(submission_path, {"event": "written", "origin": origin})


def log_upload(submission_path: Path, details: JsonObject) -> None:
    """The origin is matched by content: a renamed file keeps it, and an edited one loses it."""
    log_path, digest = submission_path.parent / LOG_NAME, compute_sha256(submission_path)
    rows = [row for _, row in read_json_lines(log_path)] if log_path.exists() else []
    origin = next((row.get("origin") for row in rows[::-1] if row.get("sha256") == digest), None)
    _append_event(submission_path, {"event": "submitted", **details, "origin": origin})


def _append_event(submission_path: Path, fields: JsonObject) -> None:
    log_path = submission_path.parent / LOG_NAME
    row = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "file": submission_path.name,
        "sha256": compute_sha256(submission_path),
        **fields,
    }
    previous = read_text(log_path) if log_path.exists() else ""
    write_file(log_path, [previous, json.dumps(row, ensure_ascii=False), "\n"])
