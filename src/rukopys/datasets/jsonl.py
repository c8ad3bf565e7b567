"""The RUKOPYS layout: a directory with `metadata.jsonl` and the images that it names."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from rukopys.datasets.labels import DICTATION_SOURCE, LabeledPage, parse_labels
from rukopys.errors import MalformedFileError
from rukopys.files import JsonObject, parse_json, read_json_lines

METADATA_NAME = "metadata.jsonl"


def read_dataset(path: Path) -> list[LabeledPage]:
    """Read one split, given its directory or its metadata file."""
    metadata_path = path / METADATA_NAME if path.is_dir() else path
    pages = []
    for source_location, row in read_metadata_rows(metadata_path):
        if not isinstance(row, dict) or not isinstance(row.get("file_name"), str):
            raise MalformedFileError(f"{source_location}: the row has no file_name")
        image_path = metadata_path.parent / PurePosixPath(row["file_name"].replace("\\", "/"))
        width, height = row.get("image_width"), row.get("image_height")
        size = (width, height) if width and height else None
        labels = parse_labels(row.get("regions") or [], source_location)
        source = str(row.get("source") or "unknown")
        group = _get_group(row, source)
        pages.append(LabeledPage(image_path, size, source, labels, group, source_location))
    return pages


def get_journal_path(metadata_path: Path) -> Path:
    return metadata_path.with_suffix(".journal")


def read_metadata_rows(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each row after its source location, with a correction workspace's latest changes."""
    changed_rows = {}
    if (journal_path := get_journal_path(path)).exists():
        *lines, _ = journal_path.read_bytes().split(b"\n")  # a crash may have cut off the last
        rows = (parse_json(line.decode(), str(journal_path)) for line in lines)
        changed_rows = {row["id"]: row for row in rows}
    for source_location, row in read_json_lines(path):
        yield source_location, changed_rows.pop(row["id"], row) if changed_rows else row
    for page_id, row in changed_rows.items():
        yield f"{journal_path}:{page_id}", row


def _get_group(row: JsonObject, source: str) -> str | None:
    """The organizers split by archive file, dictation year and school grade.

    A missing key may be null or empty. On school pages `group` is a subject, not a writer.
    """
    keys = ("fund", "year", "grade") if source == "school" else ("fund", "year", "grade", "group")
    for key in keys:
        if row.get(key) is not None and (value := str(row[key]).strip()):
            return f"{source} {key} {value}"
    return DICTATION_SOURCE if source == DICTATION_SOURCE else None
