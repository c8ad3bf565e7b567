"""Labeled pages, as datasets and submissions give them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rukopys.document.regions import REGION_TYPES, Region
from rukopys.errors import MalformedFileError

DICTATION_SOURCE = "dictation"  # all pages of one year share a text
LINE_IMAGE_SOURCE = "line images"  # each page is a single line
GENERATED_SOURCE = "generated"
# Registers that are labeled cell by cell and column by column, unlike RUKOPYS's.
CELL_LEVEL_SOURCES = {"lectaurep-repertoires"}
UNCHECKED = "unchecked"  # the legibility of a recognized line that nobody has confirmed


@dataclass(frozen=True)
class Label:
    """One region. `bbox` and `baseline` are in pixels of the original image."""

    bbox: tuple[float, float, float, float]
    type: str = "handwritten"
    text: str = ""
    language: str = "uk"
    legibility: str = "legible"
    baseline: list[list[float]] | None = None

    @classmethod
    def from_region(cls, region: Region) -> "Label":
        return cls(region.bbox, region.type, region.text)

    @property
    def is_fully_legible(self) -> bool:
        return self.legibility == "legible" and "[illegible]" not in self.text


@dataclass(frozen=True)
class LabeledPage:
    """An image and its labels.

    size: (width, height) in pixels, if known.
    group: pages of one group may share a writer or a text, so they stay in one split.
    source_location: the file and line that describe this page; unique within a dataset.
    page_number: within a multi-page TIFF or PDF.
    is_upright: whether coordinates apply after the EXIF rotation, and not to stored pixels.
    """

    path: Path
    size: tuple[int, int] | None
    source: str
    labels: list[Label]
    group: str | None = None
    source_location: str = ""
    page_number: int = 1
    is_upright: bool = False


def parse_labels(regions: Any, source_location: str, is_strict: bool = False) -> list[Label]:
    """Validate a JSON list of regions. Unless `is_strict`, keywords may have any letter case."""
    if not isinstance(regions, list):
        raise MalformedFileError(f"{source_location}: the regions must be a JSON list")
    return [
        _parse_label(region, f"{source_location}: region {region_number}", is_strict)
        for region_number, region in enumerate(regions, start=1)
    ]


def _parse_label(region: Any, source_location: str, is_strict: bool) -> Label:
    bbox = region.get("bbox") if isinstance(region, dict) else None
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise MalformedFileError(f"{source_location} needs a bbox of four numbers")
    if not all(isinstance(edge, int | float) and math.isfinite(edge) for edge in bbox):
        raise MalformedFileError(f"{source_location} has a non-numeric bbox: {bbox}")
    fields = {
        key: str(region[key])
        for key in ("type", "text", "language", "legibility")
        if region.get(key) is not None
    }
    if not is_strict:
        fields |= {key: value.strip().lower() for key, value in fields.items() if key != "text"}
    label = Label(tuple(bbox), baseline=region.get("baseline"), **fields)
    if label.type not in REGION_TYPES:
        raise MalformedFileError(f"{source_location} has the unknown type {label.type!r}")
    return label
