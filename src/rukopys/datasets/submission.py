"""The competition's CSV: one row per image, with its regions as JSON."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from rukopys.datasets.jsonl import read_dataset
from rukopys.datasets.labels import Label, LabeledPage, parse_labels
from rukopys.document.regions import BLOCK_TYPES, Region
from rukopys.errors import MalformedFileError, SubmissionError
from rukopys.files import parse_json, read_text, write_file
from rukopys.text.escaping import escape_csv_cell, unescape_csv_cell

type Submission = dict[str, list[Label]]  # by image name

_COLUMNS = ("image", "regions")


def read_submission(path: Path, is_strict: bool = False) -> Submission:
    """Of rows with one name, the last counts. `is_strict` matches names exactly, as Kaggle does."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(io.StringIO(read_text(path), newline=""), strict=True)
    submission = {}
    try:
        rows = (row for row in reader if "".join(row).strip())
        header = [name if is_strict else name.strip().lower() for name in next(rows, [])]
        if not set(_COLUMNS) <= set(header):
            message = f"{path}: the first row must name the columns image,regions, with a comma"
            raise MalformedFileError(message)
        for row in rows:
            location = f"{path}:{reader.line_num}"
            if "".join(row[len(header) :]).strip():
                message = f"{location}: more cells than columns; the regions must be quoted"
                raise MalformedFileError(message)
            cells = dict(zip(header, row, strict=False))
            regions = parse_json(cells.get("regions", "").strip() or "[]", location)
            name = cells.get("image", "") if is_strict else cells.get("image", "").strip()
            submission[unescape_csv_cell(name)] = parse_labels(regions, location, is_strict=True)
    except csv.Error as error:
        raise MalformedFileError(f"{path}:{reader.line_num}: not valid CSV ({error})") from error
    return submission


def read_solution(path: Path) -> list[LabeledPage]:
    """Read ground truth from a CSV in submission format, a metadata file or its directory."""
    if path.is_dir() or path.suffix.lower() == ".jsonl":
        return read_dataset(path)
    rows = read_submission(path).items()
    return [LabeledPage(Path(name), None, "unknown", labels) for name, labels in rows]


def select_submitted_regions(regions: Iterable[Region]) -> list[Region]:
    """Follow the dataset, whose annotators almost never box a lone sign such as a teacher's +."""
    return [
        region
        for region in regions
        if region.type in BLOCK_TYPES or len(region.text) > 2 or any(map(str.isalnum, region.text))
    ]


def format_regions_cell(regions: Iterable[Region] | Iterable[Label]) -> str:
    rows = [{"bbox": each.bbox, "type": each.type, "text": each.text} for each in regions]
    return json.dumps(rows, ensure_ascii=False)


def write_submission(path: Path, cells_by_image: Mapping[str, str]) -> None:
    """Each value is a result of `format_regions_cell`."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(_COLUMNS)
    writer.writerows((escape_csv_cell(name), cell) for name, cell in cells_by_image.items())
    write_file(path, buffer.getvalue())


def require_rows(path: Path, submission: Submission, image_names: Iterable[str]) -> None:
    if missing := [name for name in image_names if name not in submission]:
        others = f" and {len(missing) - 1} more images" if len(missing) > 1 else ""
        raise SubmissionError(f"{path}: no row for {missing[0]}{others}")
