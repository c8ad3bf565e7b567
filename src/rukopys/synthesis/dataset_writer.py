"""Saving generated pages in the RUKOPYS layout."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rukopys.datasets.jsonl import METADATA_NAME
from rukopys.datasets.labels import GENERATED_SOURCE
from rukopys.datasets.samples import PageSample
from rukopys.files import JsonObject, write_file, write_json_lines
from rukopys.imaging.operations import encode_jpeg
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.layouts import build_prose_page
from rukopys.synthesis.pages import PageGenerator

_PAGE_SIDE = 1400


def write_generated_dataset(directory: Path, assets: SynthesisAssets, page_count: int) -> None:
    """Write pages of prose, a quarter of them as `val`, for a language with no labeled pages."""
    generator, rng = PageGenerator(assets), np.random.default_rng(0)
    validation_count = max(1, page_count // 4)
    for name, count in {"train": page_count - validation_count, "val": validation_count}.items():
        pages = (
            generator.generate_page(rng, _PAGE_SIDE, build_prose_page(rng)) for _ in range(count)
        )
        write_split(directory / name, pages)


def write_split(directory: Path, pages: Iterable[PageSample]) -> None:
    rows = []
    for page_number, page in enumerate(pages, start=1):
        file_name = f"images/page-{page_number}.jpg"
        write_file(directory / file_name, encode_jpeg(page.rgb))
        rows.append(
            {
                "file_name": file_name,
                "image_width": page.rgb.shape[1],
                "image_height": page.rgb.shape[0],
                "source": GENERATED_SOURCE,
                "regions": serialize_regions(page),
            }
        )
    write_json_lines(directory / METADATA_NAME, rows)


def serialize_regions(page: PageSample) -> list[JsonObject]:
    box_limits = np.tile(page.rgb.shape[1::-1], 2)
    return [
        {
            "bbox": annotation.box.clip(0, box_limits).round().astype(int).tolist(),
            "type": annotation.type,
            "text": annotation.text,
        }
        for annotation in page.annotations
        if not annotation.is_cell
    ]
