"""The rules that separate cells, columns and pages, traced from the detector's maps."""

import math
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from rukopys.arrays import Boxes, ByteArray, FloatArray, Points
from rukopys.geometry.boxes import compute_bounding_box
from rukopys.geometry.components import label_components

_MIN_LOGIT = math.log(0.3 / 0.7)
# Map pixels: the longest gap within a rule, the shortest rule, and the spacing of its points.
_MAX_GAP, _MIN_LENGTH, _POINT_SPACING = 13, 13, 8
_MAX_LINK_OFFSET = 3  # map pixels between the pieces of a rule, across its direction
_MIN_GRID_RULE_COUNTS = 1, 1, 4  # horizontal, vertical, and in all


@dataclass(frozen=True)
class Rules:
    """Polylines. Horizontal ones are sorted by x, and vertical ones by y."""

    horizontal: tuple[Points, ...] = ()
    vertical: tuple[Points, ...] = ()

    @classmethod
    def trace(cls, logits: FloatArray) -> "Rules":
        """`logits` has the horizontal and the vertical map, or is empty."""
        if not len(logits):
            return cls()
        is_horizontal, is_vertical = (logits > _MIN_LOGIT).view(np.uint8)
        vertical = (rule[:, ::-1] for rule in _trace_horizontal(cv2.transpose(is_vertical)))
        return cls(tuple(_trace_horizontal(is_horizontal)), tuple(vertical))

    def scale(self, factor: float) -> "Rules":
        return Rules(
            tuple((rule + 0.5) * factor - 0.5 for rule in self.horizontal),
            tuple((rule + 0.5) * factor - 0.5 for rule in self.vertical),
        )

    def find_grids(self, tolerance: float) -> list[Boxes]:
        """Return the box of each group of rules that cross as a table's do, within `tolerance`."""
        if not (self.horizontal and self.vertical):
            return []
        is_crossing = np.array(
            [[_are_crossing(h, v, tolerance) for v in self.vertical] for h in self.horizontal]
        )
        labels, grids = label_components(is_crossing @ is_crossing.T), []
        for label in np.unique(labels):
            rows = labels == label
            columns = is_crossing[rows].any(axis=0)
            counts = rows.sum(), columns.sum(), rows.sum() + columns.sum()
            if np.greater_equal(counts, _MIN_GRID_RULE_COUNTS).all():
                horizontal, vertical = (
                    compress(self.horizontal, rows),
                    compress(self.vertical, columns),
                )
                grids.append(_bound_grid(list(horizontal), list(vertical)))
        return grids


def _trace_horizontal(is_rule: ByteArray) -> list[Points]:
    if not is_rule.any():
        return []
    closed = cv2.morphologyEx(is_rule, cv2.MORPH_CLOSE, np.ones((1, _MAX_GAP), np.uint8))
    count, label_map, statistics, _ = cv2.connectedComponentsWithStats(closed)
    rules = []
    for label in range(1, count):
        left, top, width, height, _ = statistics[label]
        if width >= _MIN_LENGTH:
            mask = label_map[top : top + height, left : left + width] == label
            ys = top + np.arange(height) @ mask / mask.sum(axis=0)
            columns = np.linspace(0, width - 1, 2 + width // _POINT_SPACING).astype(int)
            rules.append(np.c_[left + columns, ys[columns]])
    return _link_pieces(rules)


def _link_pieces(pieces: list[Points]) -> list[Points]:
    """Join the pieces of a faint rule: those in line, over a gap shorter than their sum."""
    rules: list[Points] = []
    for piece in sorted(pieces, key=lambda piece: piece[0, 0]):
        for index, rule in enumerate(rules):
            (gap, rise), (width, height) = (
                piece[0] - rule[-1],
                rule[-1] - rule[0] + piece[-1] - piece[0],
            )
            if 0 < gap < width and abs(rise - gap * height / width) < _MAX_LINK_OFFSET + 0.03 * gap:
                rules[index] = np.r_[rule, piece]
                break
        else:
            rules.append(piece)
    return rules


def _bound_grid(horizontal: list[Points], vertical: list[Points]) -> Boxes:
    """A margin line or a stray stroke may run on, so the box goes by the typical rule's ends."""
    rows, columns = (
        np.array(list(map(compute_bounding_box, rules))) for rules in (horizontal, vertical)
    )

    def get_span(along: FloatArray, across: FloatArray) -> tuple[float, float]:
        start = np.quantile(along[:, 0], 0.4, method="higher")
        end = np.quantile(along[:, 1], 0.6, method="lower")
        return float(min(start, across.min())), float(max(end, across.max()))

    left, right = get_span(rows[:, ::2], columns[:, ::2])
    top, bottom = get_span(columns[:, 1::2], rows[:, 1::2])
    return np.array([left, top, right, bottom])


def _are_crossing(horizontal: Points, vertical: Points, tolerance: float) -> bool:
    y = np.interp(vertical[:, 0].mean(), *horizontal.T)
    x = np.interp(y, vertical[:, 1], vertical[:, 0])
    is_within_x = horizontal[0, 0] - tolerance < x < horizontal[-1, 0] + tolerance
    return bool(is_within_x and vertical[0, 1] - tolerance < y < vertical[-1, 1] + tolerance)
