"""Rewriting a line's stacked fractions side by side, so that each part is read at full size.

Lengths are in pixels of a strip in which the line's x-height is `_X_HEIGHT`.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from rukopys.arrays import FloatArray, GrayImage, Mask
from rukopys.geometry.text_line import TextLine, measure_ink_band
from rukopys.lines.crops import CROP_END_MARGIN, CROP_HALF_HEIGHT, ImageLine, crop_line

_X_HEIGHT, _STRIP_HEIGHT = 24, 128
_INK_THRESHOLD = 90
_MIN_BAR_LENGTH, _MAX_BAR_OFFSET = 15, 24
_MIN_PART_HEIGHT = 10
_PART_OVERHANG = 72  # the most that a numerator or a denominator extends beyond its bar


class UnstackedLine(NamedTuple):
    """Positions are relative to a crop's width.

    spans: for each fraction, its start, its slash's start and end, and its end in the new crop.
    knots: rows of (new, original) positions, between which the mapping is linear.
    """

    item: ImageLine
    spans: FloatArray
    knots: FloatArray


class _Fraction(NamedTuple):
    left: int
    right: int
    numerator: Mask
    denominator: Mask


def unstack_fractions(item: ImageLine) -> UnstackedLine | None:
    """Return None if the line has no stacked fraction."""
    strip = _crop_tall_strip(item)
    fractions = _find_fractions(strip > _INK_THRESHOLD)
    if not fractions:
        return None
    pieces, original_xs, x = [], [0], 0
    for left, right, numerator, denominator in fractions:
        parts = [_center_part(strip, mask) for mask in (numerator, denominator)]
        pieces += [strip[:, x:left], parts[0], _draw_slash(), parts[1]]
        original_xs += [left, (left + right) // 2, (left + right) // 2, right]
        x = right
    ink = np.hstack([*pieces, strip[:, x:]])
    new_xs = np.cumsum([0, *(piece.shape[1] for piece in pieces)]) / ink.shape[1]
    band_height = np.clip(measure_ink_band(ink.sum(axis=1))[1], 0.55 * _X_HEIGHT, _X_HEIGHT)
    margin = CROP_END_MARGIN * band_height
    centerline = np.array([[margin, _STRIP_HEIGHT / 2], [ink.shape[1] - margin, _STRIP_HEIGHT / 2]])
    return UnstackedLine(
        ImageLine(255 - ink, TextLine(centerline, float(band_height))),
        new_xs[1:].reshape(-1, 4),
        np.c_[[*new_xs, 1], [*np.divide(original_xs, strip.shape[1]), 1]],
    )


def _crop_tall_strip(item: ImageLine) -> GrayImage:
    line, zoom = item.line, _STRIP_HEIGHT / (2 * CROP_HALF_HEIGHT * _X_HEIGHT)
    extents = line.mask_extents
    if extents is not None:  # where no neighbor limits it, a mask ends at the usual crop's edge
        extents = np.where(extents < 0.99 * CROP_HALF_HEIGHT * line.x_height, extents, 1e6)
    tall_line = replace(line, x_height=zoom * line.x_height, mask_extents=extents)
    strip = crop_line(item.gray, tall_line, _STRIP_HEIGHT)
    excess = int((zoom - 1) * CROP_END_MARGIN * _X_HEIGHT)
    return strip[:, excess : strip.shape[1] - excess]


def _find_fractions(is_ink: Mask) -> list[_Fraction]:
    """Return fractions that do not overlap, from the left. Longer bars take precedence."""
    thickened = cv2.dilate(is_ink.view(np.uint8), np.ones((2, 1), np.uint8))
    runs = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, np.ones((1, _MIN_BAR_LENGTH), np.uint8))
    _, label_map, statistics, centers = cv2.connectedComponentsWithStats(runs)
    fractions: list[_Fraction] = []
    for label in np.argsort(-statistics[1:, cv2.CC_STAT_WIDTH]) + 1:
        left, _, width, height, _ = statistics[label].tolist()
        is_free = all(left >= each.right or left + width <= each.left for each in fractions)
        is_central = abs(centers[label, 1] - _STRIP_HEIGHT / 2) < _MAX_BAR_OFFSET
        is_flat = height < 6 + 0.2 * width
        if is_free and is_central and is_flat:
            start = max(0, left - _PART_OVERHANG)
            window = np.s_[:, start : left + width + _PART_OVERHANG]
            is_bar = label_map[window] == label
            if parts := _split_at_bar(is_ink[window], is_bar, left - start, left - start + width):
                padding = (0, 0), (start, is_ink.shape[1] - start - is_bar.shape[1])
                numerator, denominator = (np.pad(part, padding) for part in parts)
                fractions.append(_Fraction(left, left + width, numerator, denominator))
    return sorted(fractions, key=lambda fraction: fraction.left)


def _split_at_bar(is_ink: Mask, is_bar: Mask, left: int, right: int) -> list[Mask] | None:
    """A fraction bar has separate symbols above and below it, unlike the bar of a 4, + or =."""
    rows = np.arange(len(is_ink))[:, None]
    bar_ys = (is_bar * rows).sum(axis=0)[left:right] / is_bar.sum(axis=0)[left:right]
    offsets = rows - np.interp(np.arange(is_ink.shape[1]), np.arange(left, right), bar_ys)
    is_near = np.abs(np.arange(is_ink.shape[1]) - (left + right) / 2) < (right - left) / 2 + 4
    remainder = is_ink & ~(cv2.dilate(is_bar.view(np.uint8), np.ones((3, 3), np.uint8)) > 0)
    touching_columns = [(remainder & (np.abs(offsets - dy) < 1.5)).any(axis=0) for dy in (-4, 4)]
    count, label_map, statistics, centers = cv2.connectedComponentsWithStats(
        remainder.view(np.uint8)
    )
    is_crossed = all((columns & is_near).any() for columns in touching_columns)
    if is_crossed and right - left < 2 * _X_HEIGHT:
        return None
    is_over_bar = is_near[centers[:, 0].astype(int)] & (np.arange(count) > 0)
    center_offsets = offsets[tuple(centers.astype(int).T[::-1])]
    parts = []
    for side in (-1, 1):
        is_part = is_over_bar & (side * center_offsets > 3)
        if statistics[is_part, cv2.CC_STAT_HEIGHT].max(initial=0) < _MIN_PART_HEIGHT:
            return None
        parts.append(is_part[label_map] & (side * offsets > 0))
    return parts


def _center_part(strip: GrayImage, is_part: Mask) -> GrayImage:
    """Return the part's ink, moved onto the centerline and cut to its width."""
    ink = strip * cv2.dilate(is_part.view(np.uint8), np.ones((3, 3), np.uint8))
    left, _, width, _ = cv2.boundingRect(ink)
    center_y, _ = measure_ink_band(ink.sum(axis=1))
    shift = np.array([[1, 0, 3 - left], [0, 1, _STRIP_HEIGHT / 2 - center_y]])
    return cv2.warpAffine(ink, shift, (width + 6, _STRIP_HEIGHT))


def _draw_slash() -> GrayImage:
    ends = (17, _STRIP_HEIGHT // 2 - 21), (2, _STRIP_HEIGHT // 2 + 21)
    return cv2.line(np.zeros((_STRIP_HEIGHT, 20), np.uint8), *ends, 220, 2, cv2.LINE_AA)
