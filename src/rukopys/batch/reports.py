"""What needs a person: a batch's pages by estimated error, and search hits with their ink."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rukopys.batch.collection import Collection, SearchHit
from rukopys.batch.processes import map_pages
from rukopys.concurrency import parallel_map
from rukopys.document.templating import encode_data_url, render_template
from rukopys.errors import DocumentError
from rukopys.geometry.boxes import OUTWARD_SIGNS
from rukopys.imaging.loading import load_image, load_thumbnail
from rukopys.imaging.operations import resize_image
from rukopys.imaging.page_image import PageImage
from rukopys.text.escaping import escape_csv_cell, replace_unprintable

_THUMBNAIL_SIDE, _THUMBNAIL_COUNT = 260, 200  # pixels; the worst pages that get one


class ReportRow(NamedTuple):
    """`estimated_error` is the expected fraction of wrong words. `status` may give a cause."""

    file: Path
    page: int | None
    estimated_error: float
    lines: int
    checked_lines: int
    uncertain_words: int
    status: str

    def format_cells(self) -> list[str]:
        return [replace_unprintable("" if value is None else str(value)) for value in self]


def list_report_rows(collection: Collection) -> list[ReportRow]:
    """Failures come first, and then the pages with the most errors."""
    rows = [
        ReportRow(
            path, page_number or None, 1.0, 0, 0, 0, f"failed: {message.removeprefix(f'{path}: ')}"
        )
        for path, page_number, message in collection.store.list_failures()
    ]
    summaries = sorted(collection.list_summaries(), key=lambda each: each.counts.confidence)
    for _, path, page_number, counts in summaries:
        status = (
            "low confidence" if counts.is_uncertain else "read" if counts.line_count else "blank"
        )
        rows.append(
            ReportRow(path, page_number, round(1 - counts.confidence, 3), *counts[1:], status)
        )
    return rows


def format_report_table(rows: Sequence[ReportRow]) -> Iterator[str]:
    yield "error  lines  checked  uncertain words  page"
    for row in rows:
        page = f", page {row.page}" if row.page else ""
        note = "" if row.status == "read" else f"  ({row.status})"
        counts = f"{row.lines:5}  {row.checked_lines:7}  {row.uncertain_words:15}"
        yield replace_unprintable(f"{row.estimated_error:5.0%}  {counts}  {row.file}{page}{note}")


def render_report_csv(rows: Sequence[ReportRow]) -> str:
    writer = csv.writer(buffer := io.StringIO())
    writer.writerows(
        [ReportRow._fields, *(map(escape_csv_cell, row.format_cells()) for row in rows)]
    )
    return "\ufeff" + buffer.getvalue()


def render_report_html(rows: Sequence[ReportRow]) -> Iterator[str]:
    images = list(map_pages(_draw_thumbnail, rows[:_THUMBNAIL_COUNT], "Drawing pages"))
    images += [""] * len(rows)
    cells = zip(images, (row.format_cells() for row in rows), strict=False)
    return _render_table("Pages by estimated error", ReportRow._fields, cells)


def render_hits_html(
    query: str, hits: Sequence[SearchHit], collection: Collection
) -> Iterator[str]:
    stored_pages = (collection.store.load_page(hit.file, hit.page) for hit in hits)
    page_sizes = [page.size if page else (1, 1) for page in stored_pages]

    def crop_hits(indices: list[int]) -> dict[int, str]:
        first = hits[indices[0]]
        if not (image := _load_page(load_image, first.file, first.page)):
            return {}
        image, boxes = (
            PageImage(image.rgb, page_sizes[indices[0]]),
            np.array([hits[i].bbox for i in indices]),
        )
        margins = 0.4 * (boxes[:, 2:] - boxes[:, :2]).min(axis=1, keepdims=True) * OUTWARD_SIGNS
        return {
            i: encode_data_url(image.crop_box(box))
            for i, box in zip(indices, boxes + margins, strict=True)
        }

    def locate_hit(index: int) -> tuple[Path, int]:
        return hits[index].file, hits[index].page

    pages = [
        list(group) for _, group in groupby(sorted(range(len(hits)), key=locate_hit), locate_hit)
    ]
    images = {index: url for part in parallel_map(crop_hits, pages) for index, url in part.items()}
    cells = (
        (
            images.get(index, ""),
            [
                replace_unprintable(str(value))
                for value in (hit.text, hit.line, hit.file, hit.page, hit.score)
            ],
        )
        for index, hit in enumerate(hits)
    )
    return _render_table(
        replace_unprintable(query), ("text", "line", "file", "page", "score"), cells
    )


def _draw_thumbnail(row: ReportRow) -> str:
    if not (image := _load_page(load_thumbnail, row.file, row.page or 1)):
        return ""
    return encode_data_url(resize_image(image.rgb, _THUMBNAIL_SIDE / max(image.rgb.shape)))


def _load_page(
    load: Callable[[Path, int], PageImage], path: Path, page_number: int
) -> PageImage | None:
    """Results outlive their inputs, so a missing image leaves its row without a picture."""
    try:
        return load(path, page_number)
    except DocumentError:
        return None


def _render_table(
    title: str, columns: Sequence[str], rows: Iterator[tuple[str, list[str]]]
) -> Iterator[str]:
    return render_template("rukopys.batch", "table.html", title=title, columns=columns, rows=rows)
