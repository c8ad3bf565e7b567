"""Finding column arithmetic: numbers stacked around a short rule, which RUKOPYS calls a table."""

import re
from collections.abc import Sequence

import numpy as np

from rukopys.arrays import Boxes
from rukopys.detection.detector import LineDetection
from rukopys.detection.rules import Rules
from rukopys.geometry.boxes import OUTWARD_SIGNS, compute_bounding_box, compute_coverage
from rukopys.geometry.components import label_components

_MAX_LENGTH = 16  # characters
_EQUATION_OR_LIST_ITEM = re.compile(r"=|\d[.)](\s|$)")
_MAX_ROW_STEP, _MAX_GAP, _RULE_MARGIN = 5.5, 2.5, 3.0  # x-heights
_MIN_LINE_COUNT = 3


def find_arithmetic(
    lines: Sequence[LineDetection], texts: Sequence[str], rules: Rules
) -> list[Boxes]:
    """Return the box of each calculation."""
    numbers = [line for line, text in zip(lines, texts, strict=True) if _is_operand(text)]
    if len(numbers) < _MIN_LINE_COUNT:
        return []
    x_height = float(np.median([each.line.x_height for each in numbers]))
    extents = np.array([(each.line.left, each.line.right, each.line.mean_y) for each in numbers])
    lefts, rights, ys = extents.T / x_height
    gaps = np.maximum.outer(lefts, lefts) - np.minimum.outer(rights, rights)
    steps = np.abs(ys - ys[:, None])
    labels = label_components(
        ((gaps < 1) & (steps < _MAX_ROW_STEP)) | ((gaps < _MAX_GAP) & (steps < 1.5))
    )
    rule_boxes = np.reshape(
        [compute_bounding_box(rule) for rule in rules.horizontal + rules.vertical], (-1, 4)
    )
    boxes = []
    for label in np.flatnonzero(np.bincount(labels) >= _MIN_LINE_COUNT):
        box = compute_bounding_box(
            [numbers[index].box for index in np.flatnonzero(labels == label).tolist()]
        )
        surroundings = box + _RULE_MARGIN * x_height * OUTWARD_SIGNS
        has_rule = (compute_coverage(rule_boxes + OUTWARD_SIGNS, surroundings) > 0.8).any()
        if has_rule and np.ptp(ys[labels == label]) > 2:
            boxes.append(box + 0.4 * x_height * OUTWARD_SIGNS)
    return boxes


def _is_operand(text: str) -> bool:
    """A misread digit or a sign may be among its characters."""
    is_numeric = sum(map(str.isdigit, text)) >= max(1, sum(map(str.isalpha, text)))
    return is_numeric and len(text) <= _MAX_LENGTH and not _EQUATION_OR_LIST_ITEM.search(text)
