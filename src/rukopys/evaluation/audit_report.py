"""Writing a label audit as ranked CSV lists and a review page."""

import heapq
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import polars as pl

from rukopys.arrays import RgbImage
from rukopys.batch.processes import map_pages
from rukopys.datasets.decisions import Decisions
from rukopys.datasets.labels import LabeledPage
from rukopys.document.regions import TEXT_TYPES
from rukopys.document.templating import encode_data_url, render_template
from rukopys.evaluation.label_audit import REASON_THRESHOLD, REASONS, AuditFinding, audit_page
from rukopys.files import FORMAT_VERSION, JsonObject, write_file
from rukopys.imaging.operations import resize_image
from rukopys.models.backends.selection import choose_device
from rukopys.reader.reader import Reader
from rukopys.text.escaping import escape_csv_cell

_MAX_THUMBNAIL_WIDTH, _MAX_THUMBNAIL_HEIGHT = 900, 160  # pixels


def write_audit_report(
    pages: Sequence[tuple[Path | None, LabeledPage]],
    decisions: Decisions,
    output_directory: Path,
    review_count: int,
) -> pl.DataFrame:
    """Write `ranked.csv`, a CSV per reason, and `review.html` with the `review_count` worst.

    Each of `pages` follows the directory of the model that reads it.
    """
    _load_reader.cache_clear()  # the model may have changed
    rows = []
    # A min-heap of (suspicion, row index, finding, data URL) bounds the memory for thumbnails.
    worst: list[tuple[float, int, AuditFinding, str]] = []
    for findings in map_pages(_audit_page, pages, "Checking labels", choose_device(None)):
        for finding, thumbnail in findings:
            rows.append(_build_row(finding, decisions))
            is_full = len(worst) == review_count
            if finding.reasons and (not is_full or finding.suspicion > worst[0][0]):
                entry = finding.suspicion, len(rows), finding, thumbnail
                (heapq.heapreplace if is_full else heapq.heappush)(worst, entry)
    columns = ["region", "type", "label", "reading", "reasons", "decision", "suspicion", *REASONS]
    ranked = _write_ranking(
        pl.DataFrame(rows, columns), "suspicion", output_directory / "ranked.csv"
    )
    for reason in REASONS:
        suspects = ranked.filter(pl.col(reason) >= REASON_THRESHOLD)
        _write_ranking(suspects, reason, output_directory / f"{reason}.csv")
    review_page = render_template(
        "rukopys.evaluation",
        "review.html",
        items=[(finding, url) for *_, finding, url in sorted(worst, reverse=True)],
        reasons=REASONS,
        types=TEXT_TYPES,
        format=FORMAT_VERSION,
        decisions=decisions,
    )
    write_file(output_directory / "review.html", review_page)
    return ranked


_load_reader = lru_cache(maxsize=1)(Reader.load)


def _audit_page(item: tuple[Path | None, LabeledPage]) -> list[tuple[AuditFinding, str]]:
    """Only a suspect line gets a thumbnail."""
    model, page = item
    return [
        (finding, _encode_thumbnail(image) if finding.reasons else "")
        for finding, image in audit_page(_load_reader(model), page)
    ]


def _build_row(finding: AuditFinding, decisions: Decisions) -> JsonObject:
    return {
        "region": escape_csv_cell(finding.key),
        "type": finding.label.type,
        "label": escape_csv_cell(finding.label.text),
        "reading": escape_csv_cell(finding.predicted_text),
        "reasons": " ".join(finding.reasons),
        "decision": decisions.get(finding.key, {}).get("action", ""),
        "suspicion": finding.suspicion,
        **finding.suspicions,
    }


def _write_ranking(table: pl.DataFrame, column: str, path: Path) -> pl.DataFrame:
    ranked = table.sort(column, descending=True, maintain_order=True)
    write_file(path, ranked.write_csv(float_precision=3, include_bom=True))
    return ranked


def _encode_thumbnail(image: RgbImage) -> str:
    scale = min(1, _MAX_THUMBNAIL_WIDTH / image.shape[1], _MAX_THUMBNAIL_HEIGHT / image.shape[0])
    return encode_data_url(resize_image(image, scale))
