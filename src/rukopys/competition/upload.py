"""Validating a submission as the metric would, and uploading it."""

import re
from pathlib import Path

from rukopys.competition.client import KaggleClient
from rukopys.competition.provenance import log_upload
from rukopys.datasets.submission import read_submission, require_rows
from rukopys.errors import KaggleError, KaggleRefusalError, SubmissionError

_SCORING_TIMEOUT = re.compile(r"Timed out after \d+s waiting for submission \d+")


def validate_submission(path: Path, sample_path: Path) -> str:
    """Raise on what Kaggle would reject or score as nothing. Otherwise return a summary."""
    submission, names = read_submission(path, is_strict=True), list(read_submission(sample_path))
    require_rows(path, submission, names)
    for name, labels in submission.items():
        for region_number, label in enumerate(labels, start=1):
            left, top, right, bottom = label.bbox
            if right <= left or bottom <= top:
                message = f"region {region_number} of {name} has no area: {list(label.bbox)}"
                raise SubmissionError(f"{path}: {message}")
    counts = [len(submission[name]) for name in names]
    summary = f"{len(names)} images, {sum(counts)} regions, {counts.count(0)} empty pages"
    return f"{path} is valid: {summary}"


def upload_submission(
    path: Path, message: str, client: KaggleClient, timeout_seconds: int, competition: str
) -> str:
    """Return the client's output. A scoring failure is detected only within `timeout_seconds`."""
    arguments = [competition, f"--file={path.absolute()}", f"--message={message}"]
    if timeout_seconds:
        arguments.append(f"--wait={timeout_seconds}")
    details = {"message": message, "competition": competition}
    try:
        output = client.run_command(
            "competitions", "submit", *arguments, success_text="Submission ref:"
        )
    except KaggleError as error:
        if isinstance(error, KaggleRefusalError) and _SCORING_TIMEOUT.search(error.output):
            log_upload(path, details | {"confirmed": True, "result": error.output})
            return "Kaggle accepted the submission, and is still scoring it"
        log_upload(path, details | {"confirmed": False, "result": str(error)})
        raise
    log_upload(path, details | {"confirmed": True, "result": output})
    return output
