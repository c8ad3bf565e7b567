"""Pages for the reading order network: labeled layouts, varied as detections would be."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from rukopys.datasets.labels import Label, LabeledPage
from rukopys.document.regions import BLOCK_TYPES
from rukopys.geometry.text_line import TextLine
from rukopys.layout.order_features import OrderItem
from rukopys.synthesis import layouts

_BUILDERS: Sequence[Callable[[Generator], LabeledPage]] = (
    *[layouts.build_two_columns, layouts.build_register, layouts.build_answer_grid] * 2,
    *[layouts.build_list_page] * 2,
    layouts.build_worked_problems,
    layouts.build_block_page,
    layouts.build_prose_page,
    layouts.build_margin_notes,
)
_MAX_ITEM_COUNT = 110


def convert_labels(labels: Sequence[Label]) -> list[OrderItem]:
    """A label's box stands for its line, unless it has a baseline."""
    heights = [label.bbox[3] - label.bbox[1] for label in labels if label.type not in BLOCK_TYPES]
    x_height, items = float(np.median(heights or [30])) / 3 + 1e-3, []
    for label in labels:
        left, top, right, bottom = label.bbox
        y = top + 1.5 * x_height if label.type in BLOCK_TYPES else (top + bottom) / 2
        points = np.array([[left, y], [right + 1, y]], float)
        if label.baseline and np.ptp(np.array(label.baseline)[:, 0]):
            points = np.array(sorted(label.baseline), float)
        depth = bottom - y if label.type in BLOCK_TYPES else 0.0
        items.append(OrderItem(TextLine(points, x_height), label.type, label.text, depth))
    return items


def sample_page(real_pages: Sequence[list[OrderItem]], rng: Generator) -> list[OrderItem]:
    """Return the items of a page or a spread, in reading order."""

    def sample_side() -> list[OrderItem]:
        if real_pages and rng.random() < 0.35:
            return real_pages[int(rng.integers(len(real_pages)))]
        items = convert_labels(_BUILDERS[int(rng.integers(len(_BUILDERS)))](rng).labels)
        return _vary_items(items, rng) if items else sample_side()

    items = sample_side()
    if rng.random() < 0.15:
        items = _join_sides(items, sample_side(), rng)
    length = _MAX_ITEM_COUNT if rng.random() < 0.85 else int(rng.integers(2, 12))
    start = int(rng.integers(max(1, len(items) - length)))
    zoom, slope = float(np.exp(rng.normal(0, 0.2))), rng.normal(0, 0.01)
    shear = np.array([[1, slope], [0, 1]])
    return [
        item._replace(line=TextLine(item.line.centerline @ shear, item.line.x_height * zoom))
        for item in items[start : start + length]
    ]


def _vary_items(items: list[OrderItem], rng: Generator) -> list[OrderItem]:
    """Shift, shorten, drop and break lines, misread some numbers, and add marks."""
    noise, break_probability, mark_probability = rng.random(3) ** (1, 3, 6) * (0.7, 0.2, 0.5)
    slope, varied = rng.normal(0, 0.012), list[OrderItem]()
    for item in items:
        x_height, (left, y), (right, _) = item.line.x_height, *item.line.centerline
        left, y = np.array([left, y]) + rng.normal(0, noise * x_height, 2) * (1, 0.6)
        right = max(left + x_height, right - (right - left) * 0.3 * noise * rng.random())
        spans = [(left, right, item.type, item.text if rng.random() > 0.1 else "")]
        if (
            item.type not in BLOCK_TYPES
            and right - left > 12 * x_height
            and rng.random() < break_probability
        ):
            x = rng.uniform(left + x_height, right - 6 * x_height)
            spans = [
                (left, x, *spans[0][2:]),
                (x + x_height * rng.uniform(1, 5), right, item.type, ""),
            ]
        if rng.random() < mark_probability:
            x, mark_type = (
                right + x_height * rng.uniform(0.5, 2),
                rng.choice(["annotation", "handwritten"]),
            )
            spans.append((x, x + 1.5 * x_height, str(mark_type), str(rng.choice(["+", "5б", "1"]))))
        for start, end, item_type, text in spans if rng.random() > 0.03 or not varied else []:
            ys = y + slope * np.array([start, end]) + rng.normal(0, 0.3 * noise * x_height, 2)
            line = replace(item.line, centerline=np.c_[[start, end], ys])
            varied.append(OrderItem(line, item_type, text, item.depth))
    return varied


def _join_sides(left: list[OrderItem], right: list[OrderItem], rng: Generator) -> list[OrderItem]:
    x_height = left[0].line.x_height
    scale = x_height / right[0].line.x_height * np.exp(rng.normal(0, 0.12))
    left_points, right_points = (
        np.concatenate([i.line.centerline for i in side]) for side in (left, right)
    )
    corner = np.array([left_points[:, 0].max(), left_points[:, 1].min()])
    offset = corner + x_height * np.array([1 + rng.exponential(4), rng.normal(0, 5)])
    offset -= scale * right_points.min(axis=0)
    return left + [
        item._replace(
            line=TextLine(item.line.centerline * scale + offset, x_height), depth=item.depth * scale
        )
        for item in right
    ]
