"""Estimating a `TextLine` for each labeled box of a page."""

from dataclasses import dataclass

import numpy as np

from rukopys.arrays import Boxes
from rukopys.datasets.labels import LINE_IMAGE_SOURCE, Label, LabeledPage
from rukopys.document.regions import TEXT_TYPES
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.loading import load_image
from rukopys.imaging.page_image import PageImage
from rukopys.lines.centerline import estimate_line_candidates, estimate_text_line, extract_ink
from rukopys.lines.crops import ImageLine
from rukopys.lines.masks import mask_neighbors

_MIN_BOX_SIZE = 4  # pixels


@dataclass(frozen=True)
class PageLines:
    """The text labels of a page, and a line for each, in pixels of `image.rgb`."""

    image: PageImage
    labels: list[Label]
    lines: list[ImageLine]


def estimate_page_lines(page: LabeledPage) -> PageLines:
    is_line_image = page.source == LINE_IMAGE_SOURCE
    image = load_image(page.path, page.page_number, page.is_upright)
    image = image.normalize_polarity(is_line_image)
    if is_line_image:
        labels, lines = page.labels, [next(estimate_line_candidates(image.gray))]
    else:
        labels = [label for label in page.labels if _is_line_label(label, image)]
        lines = _smooth_x_heights(_estimate_lines(labels, image))
    return PageLines(image, labels, [ImageLine(image.gray, line) for line in mask_neighbors(lines)])


def _is_line_label(label: Label, image: PageImage) -> bool:
    box = image.scale_boxes(label.bbox)
    return label.type in TEXT_TYPES and bool((box[2:] - box[:2]).min() >= _MIN_BOX_SIZE)


def _estimate_lines(labels: list[Label], image: PageImage) -> list[TextLine]:
    ink = extract_ink(image.gray, max(image.gray.shape) // 100 | 1)
    boxes = image.scale_boxes(np.reshape([label.bbox for label in labels], (-1, 4)))
    lines = []
    for label, box in zip(labels, boxes, strict=True):
        baseline = np.reshape(sorted(label.baseline or []), (-1, 2)) * image.scale
        lines.append(estimate_text_line(ink, box, _estimate_half_height(box, boxes), baseline))
    return lines


def _estimate_half_height(box: Boxes, boxes: Boxes) -> float:
    """Half the box's height, limited by the line spacing: the boxes of skewed lines overlap."""
    is_in_column = (boxes[:, 0] < box[2]) & (boxes[:, 2] > box[0])
    distances = np.abs(boxes[is_in_column, 1::2].mean(axis=1) - box[1::2].mean())
    height = box[3] - box[1]
    nearest = np.sort(distances[distances > 0.15 * height])[:2]
    return float(min(height / 2, 0.65 * nearest.mean() if len(nearest) else np.inf))


def _smooth_x_heights(lines: list[TextLine]) -> list[TextLine]:
    """Shrink each x-height toward the page's median, because a single measurement is noisy."""
    median = np.median([line.x_height for line in lines]) if lines else 0
    factors = (np.clip(median / line.x_height, 0.8, 1.25) ** 0.6 for line in lines)
    pairs = zip(lines, factors, strict=True)
    return [TextLine(line.centerline, float(line.x_height * factor)) for line, factor in pairs]
