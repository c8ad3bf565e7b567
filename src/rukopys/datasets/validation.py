"""Reading a split in any supported layout, and checking its labels against its images."""

import unicodedata
from dataclasses import replace
from pathlib import Path

from rukopys.datasets.jsonl import METADATA_NAME, read_dataset
from rukopys.datasets.labels import UNCHECKED, Label, LabeledPage
from rukopys.datasets.transcriptions import read_transcriptions
from rukopys.errors import DatasetError, DocumentError
from rukopys.imaging.loading import read_image_header

_BOX_TOLERANCE = 0.05  # of the longer side; annotators' boxes slightly overhang the page
_MAX_REPORTED_PROBLEMS = 20


def read_validated_split(directory: Path) -> list[LabeledPage]:
    """Return the pages that have labels. All problems are reported together, one per line."""
    if not directory.is_dir():
        raise DatasetError(f"{directory}: no such directory")
    has_metadata = (directory / METADATA_NAME).is_file()
    pages = read_dataset(directory) if has_metadata else read_transcriptions(directory)
    if not pages:
        message = f"{directory}: no metadata.jsonl with rows, PAGE or ALTO files, or .gt.txt files"
        raise DatasetError(message)
    pages = [page for page in pages if any(label.legibility != UNCHECKED for label in page.labels)]
    if not pages:
        raise DatasetError(f"{directory}: no page has labeled or checked lines")
    problems = [
        f"{page.source_location}: {problem}" for page in pages for problem in _find_problems(page)
    ]
    if omitted := problems[_MAX_REPORTED_PROBLEMS:]:
        problems[_MAX_REPORTED_PROBLEMS:] = [f"and {len(omitted)} more"]
    if problems:
        raise DatasetError("\n".join(problems))
    return [
        replace(page, size=page.size or _read_size(page), labels=_compose_labels(page.labels))
        for page in pages
    ]


def _read_size(page: LabeledPage) -> tuple[int, int]:
    header = read_image_header(page.path, page.page_number)
    return header.upright_size if page.is_upright else header.size


def _compose_labels(labels: list[Label]) -> list[Label]:
    """Some editors save й and ї as a letter and a combining mark, which would be two classes."""
    return [replace(label, text=unicodedata.normalize("NFC", label.text)) for label in labels]


def _find_problems(page: LabeledPage) -> list[str]:
    try:
        width, height = _read_size(page)
    except DocumentError as error:
        return [str(error)]
    if page.size and page.size != (width, height):
        stated_size = f"{page.size[0]}x{page.size[1]}"
        return [f"{page.path.name} is {width}x{height}, but the row says {stated_size}"]
    tolerance = _BOX_TOLERANCE * max(width, height)
    problems = []
    for region_number, label in enumerate(page.labels, start=1):
        left, top, right, bottom = label.bbox
        region = f"region {region_number} at {list(label.bbox)}"
        if right < left or bottom < top:
            problems.append(f"{region} has its corners swapped")
        elif min(left, top, width - right, height - bottom) < -tolerance:
            problems.append(f"{region} is outside its {width}x{height} page")
    return problems
