"""Normalizing ink polarity: the networks expect dark ink on a light background."""

import cv2
import numpy as np

from rukopys.arrays import ByteArray, GrayImage, IntArray, Mask
from rukopys.imaging.operations import resize_image

# The shorter side of the analyzed image, in pixels. Strokes must be much thinner than a tile.
PAGE_ANALYSIS_SIZE, LINE_ANALYSIS_SIZE = 480, 40
_TILE_SIZE = 15  # pixels; also the window of the background's median filter
_MIN_STROKE_CONTRAST = 16  # gray levels
_MIN_BACKGROUND_STEP = 60  # gray levels between backgrounds that are judged separately
_MIN_VOTE_RATIO = 4
# A light-ink area on a page with more dark ink elsewhere must look like a block of text.
_MIN_INKED_TILE_FRACTION, _MIN_SOLIDITY, _MIN_TILE_COUNT = 0.25, 0.85, 12


def find_light_ink(gray: GrayImage, analysis_size: int) -> ByteArray | None:
    """Mask the areas that have light ink on a dark background, such as negatives, if any do."""
    scale = min(1.0, analysis_size / min(gray.shape))
    mask = _find_light_ink_mask(resize_image(gray, scale))
    if not mask.any():
        return None
    return cv2.resize(mask.view(np.uint8), gray.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _find_light_ink_mask(gray: GrayImage) -> Mask:
    # OpenCV's median is many times faster with a window of five, so it gets every third pixel.
    background = cv2.resize(cv2.medianBlur(gray[::3, ::3], _TILE_SIZE // 3), gray.shape[::-1])
    is_light, is_dark = _vote_on_polarity(gray, background)
    # Pixels near a border between two backgrounds differ from the median without being ink.
    kernel = np.ones((_TILE_SIZE, _TILE_SIZE), np.uint8)
    is_interior = cv2.morphologyEx(background, cv2.MORPH_GRADIENT, kernel) < _MIN_BACKGROUND_STEP
    is_light, is_dark = is_light & is_interior, is_dark & is_interior
    if np.count_nonzero(is_light) <= _TILE_SIZE**2:
        return np.zeros(gray.shape, bool)
    area_labels = _segment_background(background)
    light_votes, dark_votes = (
        np.bincount(area_labels[votes], minlength=area_labels.max() + 1)
        for votes in (is_light, is_dark)
    )
    has_light_ink = light_votes > _MIN_VOTE_RATIO * dark_votes + _TILE_SIZE**2
    other_ink_votes = dark_votes[~has_light_ink].sum()
    if has_light_ink.any() and other_ink_votes <= _TILE_SIZE**2:
        return np.ones(gray.shape, bool)
    mask = np.zeros(gray.shape, bool)
    for label in np.flatnonzero(has_light_ink):
        area = area_labels == label
        if light_votes[label] > other_ink_votes or _is_text_block(area, int(light_votes[label])):
            mask |= area
    return mask


def _segment_background(background: GrayImage) -> IntArray:
    """Label the connected dark and light areas of `background`. A uniform one has one label."""
    is_light = cv2.threshold(background, 0, 1, cv2.THRESH_OTSU)[1]
    step = cv2.mean(background, is_light)[0] - cv2.mean(background, 1 - is_light)[0]
    if step < _MIN_BACKGROUND_STEP:
        return np.zeros(background.shape, np.int32)
    # Dense ink shifts the median. A wider one removes the islands that this leaves.
    is_light = cv2.medianBlur(is_light, 3 * _TILE_SIZE)
    is_dark = 1 - is_light
    light_count, light_labels = cv2.connectedComponents(is_light)
    return np.where(is_light, light_labels, cv2.connectedComponents(is_dark)[1] + light_count)


def _vote_on_polarity(gray: GrayImage, background: GrayImage) -> tuple[Mask, Mask]:
    """Mask the pixels whose surrounding tile has mostly light strokes, and mostly dark strokes."""
    light, dark = (
        cv2.blur(cv2.subtract(contrast, _MIN_STROKE_CONTRAST).astype(np.float32), (_TILE_SIZE,) * 2)
        for contrast in (cv2.subtract(gray, background), cv2.subtract(background, gray))
    )
    return light > 2 * dark + 0.2, dark > 2 * light + 0.2


def _is_text_block(area: Mask, vote_count: int) -> bool:
    """Tell an inverted band from the desk around a page, which is concave or sparsely marked."""
    pixel_count = np.count_nonzero(area)
    hull_area = cv2.contourArea(cv2.convexHull(cv2.findNonZero(area.view(np.uint8))))
    return bool(
        vote_count > max(_MIN_INKED_TILE_FRACTION * pixel_count, _MIN_TILE_COUNT * _TILE_SIZE**2)
        and pixel_count > _MIN_SOLIDITY * hull_area
    )
