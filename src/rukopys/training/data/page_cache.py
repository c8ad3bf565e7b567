"""Real page samples, annotated and downscaled once for the detector."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from rukopys.batch.processes import map_pages
from rukopys.datasets.labels import LabeledPage
from rukopys.datasets.line_geometry import estimate_page_lines
from rukopys.datasets.samples import PageSample, RegionAnnotation
from rukopys.document.regions import BLOCK_TYPES
from rukopys.geometry.boxes import OUTWARD_SIGNS, compute_bounding_box, get_box_corners
from rukopys.imaging.operations import compute_area_scale, resize_image
from rukopys.sampling import subsample_evenly
from rukopys.training.data.cache import describe_pages, get_cache_directory

PAGE_SAMPLES_NAME = "page-samples"  # of such a directory in a subdirectory of the materials


@dataclass(frozen=True)
class PageCache:
    """`paths` are WebP images, each beside a JSON list of its annotations."""

    paths: Sequence[Path]

    @classmethod
    def open(cls, directory: Path) -> "PageCache":
        return cls(sorted(directory.glob("*.webp")))

    @classmethod
    def load_or_build(cls, pages: Sequence[LabeledPage], root: Path, side: int) -> "PageCache":
        build = partial(write_page_samples, pages=pages, side=side, quality=90)
        return cls.open(get_cache_directory(root, f"pages-{side}", describe_pages(pages), build))

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> PageSample:
        rows = json.loads(self.paths[index].with_suffix(".json").read_bytes())
        with Image.open(self.paths[index]) as image:
            rgb = np.asarray(image.convert("RGB"))
        return PageSample(rgb, list(map(RegionAnnotation.from_dict, rows)))

    def load_subsample(self, max_count: int) -> list[PageSample]:
        return [self[index] for index in subsample_evenly(range(len(self)), max_count)]


def write_page_samples(
    directory: Path, pages: Sequence[LabeledPage], side: int, quality: int
) -> None:
    """Each page is scaled to `side` ** 2 pixels."""
    directory.mkdir(parents=True, exist_ok=True)
    write_sample = partial(_write_page_sample, directory, side, quality)
    list(map_pages(write_sample, list(enumerate(pages)), "Preparing pages"))


def _write_page_sample(
    directory: Path, side: int, quality: int, item: tuple[int, LabeledPage]
) -> None:
    index, page = item
    sample = _create_page_sample(page, side)
    rows = [annotation.to_dict() for annotation in sample.annotations]
    (directory / f"{index:05d}.json").write_text(json.dumps(rows), encoding="utf-8")
    Image.fromarray(sample.rgb).save(directory / f"{index:05d}.webp", quality=quality, method=0)


def _create_page_sample(page: LabeledPage, side: int) -> PageSample:
    page_lines = estimate_page_lines(page)
    image = page_lines.image
    annotations = [
        RegionAnnotation(label.type, "", get_box_corners(image.scale_boxes(label.bbox)))
        for label in page.labels
        if label.type in BLOCK_TYPES
    ]
    for label, item in zip(page_lines.labels, page_lines.lines, strict=True):
        centerline = item.line.centerline
        margins = (image.scale_boxes(label.bbox) - compute_bounding_box(centerline)) * OUTWARD_SIGNS
        annotations.append(
            RegionAnnotation(label.type, "", centerline, item.line.x_height, margins)
        )
    scale = compute_area_scale(image.rgb.shape, side)
    scaled = [each.transform(lambda points: (points + 0.5) * scale - 0.5) for each in annotations]
    return PageSample(resize_image(image.rgb, scale), scaled)
