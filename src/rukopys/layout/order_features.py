"""What the reading order network knows about each pair of a page's regions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rukopys.arrays import FloatArray
from rukopys.document.regions import BLOCK_TYPES
from rukopys.geometry.text_line import TextLine
from rukopys.layout.rows import normalize_direction

FEATURE_COUNT = 31
_LINE_HEIGHT = 3.0  # x-heights; the unit of all lengths
_LEADING_NUMBER = re.compile(r"\W{0,2}([0-9]{1,4})(?![0-9])")


class OrderItem(NamedTuple):
    """A block's `line` is its first line, and it extends `depth` pixels below that."""

    line: TextLine
    type: str = "handwritten"
    text: str = ""
    depth: float = 0.0


def compute_pair_features(items: Sequence[OrderItem], is_right_to_left: bool) -> FloatArray:
    """Return (n, n, FEATURE_COUNT). Mirroring lets one network serve both directions."""
    lines = normalize_direction([item.line for item in items], is_right_to_left)
    unit = _LINE_HEIGHT * float(np.median([line.x_height for line in lines]))
    ends = np.array([line.centerline[[0, -1]].ravel() for line in lines]) / unit
    lefts, left_ys, rights, right_ys = ends.T
    widths = np.maximum(rights - lefts, 0.1)
    overlap_lefts, overlap_rights = np.maximum.outer(lefts, lefts), np.minimum.outer(rights, rights)
    overlaps = overlap_rights - overlap_lefts
    # Lines slope, so two are compared where they overlap or come nearest.
    positions = (((overlap_lefts + overlap_rights) / 2 - lefts) / widths).clip(0, 1)
    ys = left_ys + positions * (right_ys - left_ys)
    dy, depths = ys - ys.T, np.array([item.depth for item in items]) / unit
    matches = [_LEADING_NUMBER.match(item.text) for item in items]
    numbers = np.array([float(match[1]) if match else np.nan for match in matches])
    number_steps = numbers - numbers[:, None]
    pair_features = [
        *map(np.arcsinh, (lefts - lefts[:, None], rights - rights[:, None], overlaps, 2 * dy)),
        *map(np.arcsinh, (lefts - rights[:, None], lefts[:, None] - rights)),
        *map(np.arcsinh, (dy - depths[:, None], dy + depths)),
        np.tanh(np.abs(1.5 * dy)),
        (overlaps / widths).clip(0),
        (overlaps / widths[:, None]).clip(0),
        number_steps == 1,
        number_steps == -1,
        np.nan_to_num(np.sign(number_steps)),
        np.eye(len(items)),
    ]
    item_features = [
        np.log1p(widths),
        (lefts - lefts.min()) / (rights.max() - lefts.min() + 1),
        (rights.max() - rights) / (rights.max() - lefts.min() + 1),
        np.arcsinh(left_ys - left_ys.min()) / 2,
        np.arcsinh(left_ys.max() - left_ys) / 2,
        ~np.isnan(numbers),
        np.array([item.type in BLOCK_TYPES for item in items]),
        np.array([item.type == "annotation" for item in items]),
    ]
    features = [*pair_features, *item_features, *(values[:, None] for values in item_features)]
    return np.stack(np.broadcast_arrays(*features), axis=-1, dtype=np.float32)
