"""Labeling pages with a model, to train on the lines that it is probably right about."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rukopys.batch.inputs import find_inputs
from rukopys.batch.requests import PageRequest
from rukopys.batch.runner import BatchRunner
from rukopys.datasets.jsonl import METADATA_NAME, read_dataset, read_metadata_rows
from rukopys.datasets.labels import UNCHECKED, Label
from rukopys.datasets.submission import select_submitted_regions
from rukopys.document.page import Page
from rukopys.document.regions import Region
from rukopys.errors import DatasetError, OptionError
from rukopys.files import JsonObject, read_json_lines, write_json_lines
from rukopys.geometry.boxes import match_boxes
from rukopys.text.error_rates import compute_edit_distance
from rukopys.text.normalization import normalize_text

MODEL_LABELLED = "model-labelled"
_MAX_DISAGREEMENT = 0.03  # character edits between the two readings, per character


@dataclass(frozen=True)
class _SourcePage:
    """`row` holds the fields, such as `source` and `year`, that decide the page's split."""

    path: Path
    row: JsonObject
    labels: list[Label]


def write_pseudo_labels(
    input_directory: Path, output_directory: Path, runner: BatchRunner, min_confidence: float
) -> Counter[str]:
    """Write a split that refers to the input's images. Return how many lines are kept, and why.

    A line that is not kept stays as `unchecked`, so that the detector does not learn to miss it.
    """
    metadata_path = output_directory / METADATA_NAME
    if metadata_path.exists() and any(
        row.get("annotation_source") != MODEL_LABELLED for _, row in read_json_lines(metadata_path)
    ):
        raise OptionError(f"{metadata_path}: holds other labels; choose another --output")
    pages, rows, counts = _list_source_pages(input_directory, runner), [], Counter[str]()
    outcomes = runner.execute(
        [PageRequest(runner.options, page.path) for page in pages], [page.path for page in pages]
    )
    for outcome, page in zip(outcomes, pages, strict=True):
        if not isinstance(outcome, Page):
            runner.report_failure(outcome)
            continue
        regions, fields = select_submitted_regions(outcome.regions), []
        matches = match_boxes([each.bbox for each in regions], [each.bbox for each in page.labels])
        silver_texts = {index: page.labels[label_index].text for index, label_index, _ in matches}
        for index, region in enumerate(regions):
            counts[verdict := _judge_line(region, silver_texts.get(index), min_confidence)] += 1
            legibility = UNCHECKED if verdict == "left out" else "legible"
            fields.append(
                {
                    "bbox": region.bbox,
                    "type": region.type,
                    "text": region.text,
                    "legibility": legibility,
                }
            )
        file_name = Path(
            os.path.relpath(page.path.resolve(), output_directory.resolve())
        ).as_posix()
        size = dict(zip(("image_width", "image_height"), outcome.size, strict=True))
        origin = {"file_name": file_name, "annotation_source": MODEL_LABELLED}
        rows.append(page.row | size | origin | {"regions": fields})
    write_json_lines(metadata_path, rows)
    return counts


def _judge_line(region: Region, silver_text: str | None, min_confidence: float) -> str:
    if region.text and silver_text:
        ours, theirs = (normalize_text(text, region.type) for text in (region.text, silver_text))
        if compute_edit_distance(ours, theirs) <= _MAX_DISAGREEMENT * len(theirs):
            return "agree"
    return "confident" if region.text and region.confidence >= min_confidence else "left out"


def _list_source_pages(directory: Path, runner: BatchRunner) -> list[_SourcePage]:
    resolved = directory.resolve()
    if "test" in (resolved.name, resolved.parent.name if resolved.name == "images" else ""):
        raise DatasetError(f"{directory}: test pages are never trained on")
    if (path := directory / METADATA_NAME).exists():
        pairs = zip(read_dataset(path), read_metadata_rows(path), strict=True)
        return [_SourcePage(page.path, row, page.labels) for page, (_, row) in pairs]
    pages = []
    for entry in runner.filter_readable(find_inputs([directory])):
        if entry.page_count > 1:
            runner.report_failure(f"{entry.path}: has {entry.page_count} pages, and a row has one")
        else:
            pages.append(_SourcePage(entry.path, {}, []))
    return pages
