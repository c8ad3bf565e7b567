"""Masking the ink of neighboring lines out of a crop."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rukopys.geometry.text_line import TextLine
from rukopys.lines.crops import CROP_HALF_HEIGHT


def mask_neighbors(lines: Sequence[TextLine]) -> list[TextLine]:
    """Set each line's `mask_extents` to end where a neighbor's lowercase letters begin.

    Ascenders and descenders interleave, so a border halfway between lines would clip them.
    """
    if not lines:
        return []
    lows = np.array([line.centerline.min(axis=0) - line.x_height for line in lines])
    highs = np.array([line.centerline.max(axis=0) + line.x_height for line in lines])
    masked_lines = []
    for line, low, high in zip(lines, lows, highs, strict=True):
        xs, ys = line.centerline.T
        half_height = CROP_HALF_HEIGHT * line.x_height
        extents = np.full((len(xs), 2), half_height)
        padding = np.array([0, half_height])
        is_near = ((lows < high + padding) & (highs > low - padding)).all(axis=1)
        for index in np.flatnonzero(is_near).tolist():
            other = lines[index]
            other_xs, other_ys = other.centerline.T
            dy = np.interp(xs, other_xs, other_ys, np.inf, np.inf) - ys
            clearance = (np.abs(dy) - 0.6 * other.x_height).clip(0.9 * line.x_height)
            for side, distance in enumerate((-dy, dy)):
                limit = np.where(distance > 0.5 * line.x_height, clearance, np.inf)
                extents[:, side] = extents[:, side].clip(max=limit)
        masked_lines.append(replace(line, mask_extents=extents))
    return masked_lines
