"""Reading a directory of pages into a submission CSV."""

import time
from dataclasses import replace
from pathlib import Path

from rukopys.batch.inputs import find_inputs
from rukopys.batch.requests import ReaderOptions
from rukopys.batch.runner import BatchRunner
from rukopys.checkout import get_current_commit
from rukopys.competition.deadline import DeadlineScheduler
from rukopys.competition.provenance import log_creation
from rukopys.datasets.submission import (
    format_regions_cell,
    read_submission,
    select_submitted_regions,
    write_submission,
)
from rukopys.errors import DocumentError, SubmissionError

SAMPLE_SUBMISSION_NAME = "sample_submission.csv"
_REWRITE_INTERVAL_SECONDS = 5
_RESERVED_SECONDS = 3  # of `minutes`, for starting the process and writing the last CSV


def create_submission(
    input_directory: Path,
    output_path: Path,
    options: ReaderOptions,
    minutes: float | None = None,
    sample_path: Path | None = None,
    worker_count: int | None = None,
) -> int:
    """Write a row for each image, or for each name in `sample_path`. Returns the failure count.

    With `minutes`, a valid CSV exists from the start, the quality is lowered to finish in time,
    and reading stops by then in any case.
    """
    deadline = (
        time.monotonic() + max(30 * minutes, 60 * minutes - _RESERVED_SECONDS) if minutes else None
    )
    runner = BatchRunner(replace(options, is_upright=False), worker_count)
    sample_path = sample_path or _find_sample_submission(input_directory)
    _validate_paths(input_directory, output_path, sample_path)
    paths = index_images(input_directory)
    cells = dict.fromkeys(read_submission(sample_path) if sample_path else paths, "[]")
    fingerprint = runner.options.compute_fingerprint()
    # Without a deadline, an existing submission stays intact until the new one is complete.
    is_incremental = deadline is not None or not output_path.exists()
    if is_incremental:
        write_submission(output_path, cells)
    for name in cells.keys() - paths.keys():
        runner.report_failure(f"{input_directory}: no image {name}, which {sample_path} lists")
    names = [name for name in cells if name in paths]
    scheduler = DeadlineScheduler(runner.options, deadline)
    page_paths = [paths[name] for name in names]
    requests = scheduler.generate_requests(page_paths)
    write_time, write_interval = time.monotonic(), _REWRITE_INTERVAL_SECONDS + len(cells) / 1000
    try:
        for outcome, name in zip(
            runner.execute(requests, page_paths, deadline), names, strict=True
        ):
            if isinstance(outcome, DocumentError):
                runner.report_failure(outcome)
            else:
                cells[name] = format_regions_cell(select_submitted_regions(outcome.regions))
            scheduler.completed_count += 1
            if is_incremental and time.monotonic() > write_time + write_interval:
                write_submission(output_path, cells)
                write_time = time.monotonic()
    except TimeoutError:
        unread_count = len(names) - scheduler.completed_count
        runner.report_failure(f"{output_path}: the time ran out; {unread_count} row(s) are empty")
    write_submission(output_path, cells)
    origin = {
        "model": " + ".join(map(str, (options.model or "shipped", *options.extra_models))),
        "quality": scheduler.options.quality,
        "line_method": options.line_method,
        "fingerprint": fingerprint[:16],
        "commit": get_current_commit(),
    }
    log_creation(output_path, origin)
    return runner.failure_count


def _validate_paths(input_directory: Path, output_path: Path, sample_path: Path | None) -> None:
    if not input_directory.exists():
        raise SubmissionError(f"{input_directory}: no such directory")
    if output_path.suffix.lower() != ".csv" or output_path.is_dir():
        raise SubmissionError(f"{output_path}: the submission must be a file that ends in .csv")
    if sample_path and sample_path.resolve() == output_path.resolve():
        raise SubmissionError(f"{output_path}: this is the sample; write the submission elsewhere")


def index_images(directory: Path) -> dict[str, Path]:
    """Map each base name to its path. A submission has one row per name."""
    paths: dict[str, Path] = {}
    for entry in find_inputs([directory], merges_links=False):
        if entry.path.is_dir():
            raise SubmissionError(entry.error)
        if (first_path := paths.setdefault(entry.path.name, entry.path)) != entry.path:
            message = f"has the name of {first_path}, and a submission has one row per name"
            raise SubmissionError(f"{entry.path}: {message}")
        if entry.page_count > 1:
            message = f"has {entry.page_count} pages, and a submission's row has one"
            raise SubmissionError(f"{entry.path}: {message}")
    return paths


def _find_sample_submission(input_directory: Path) -> Path | None:
    """The dataset keeps its sample beside `test`, which may hold more images than it lists."""
    for split in (input_directory.resolve(), input_directory.resolve().parent):
        if split.name == "test" and (split.parent / SAMPLE_SUBMISSION_NAME).is_file():
            return split.parent / SAMPLE_SUBMISSION_NAME
    return None
