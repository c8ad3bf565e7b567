"""Estimating a line's centerline from its ink, given only its box or its baseline."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from rukopys.arrays import Boxes, FloatArray, GrayImage, Points
from rukopys.geometry.text_line import TextLine, measure_ink_band
from rukopys.imaging.operations import compute_darkness

_STRIP_ROW_COUNT = 41  # the search strip spans 1.5 line heights


def extract_ink(gray: GrayImage, window_size: int) -> FloatArray:
    """Return the darkness above the level of the paper's grain and ruling."""
    darkness = compute_darkness(gray, window_size)
    noise_level = max(12.0, 0.2 * float(np.percentile(darkness[::2, ::2], 99.5)))
    return cv2.LUT(darkness, (np.arange(256, dtype=np.float32) - noise_level).clip(0))


def estimate_line_candidates(gray: GrayImage) -> Iterator[TextLine]:
    """Yield hypotheses for an image of one line or word, the most likely first.

    The image's height says little: it may be tight, or include skew, loops or a fraction.
    """
    height, width = gray.shape
    ink = extract_ink(gray, max(5, min(height, width) // 4) | 1)
    ink_rows = np.flatnonzero(ink.max(axis=1) > 0.3 * ink.max())
    top, bottom = (ink_rows[0], ink_rows[-1]) if len(ink_rows) > 1 else (0, height)
    box, ink_height = np.array([0, top, max(width - 1, 3), bottom]), max(4, bottom - top)
    yield (first := estimate_text_line(ink, box, ink_height / 2))
    yield from (estimate_text_line(ink, box, ink_height / divisor) for divisor in (3.2, 5))
    horizontal = np.array([[x, (top + bottom) / 2] for x in first.centerline[[0, -1], 0]])
    yield from (TextLine(horizontal, ink_height / divisor) for divisor in (2, 3))


def estimate_text_line(
    ink: FloatArray, box: Boxes, half_height: float, baseline: Points | None = None
) -> TextLine:
    """Follow the line in `box`. `half_height` is the line's own; a skewed line's box is taller."""
    xs = np.linspace(box[0], box[2], int(np.clip((box[2] - box[0]) / half_height * 8, 4, 4000)))
    offsets = np.linspace(-1.5 * half_height, 1.5 * half_height, _STRIP_ROW_COUNT)
    row_height = offsets[1] - offsets[0]
    grid_xs = np.tile(xs.astype(np.float32), (len(offsets), 1))

    def sample_strip(ys: FloatArray) -> FloatArray:
        grid_ys = (offsets[:, None] + ys).astype(np.float32)
        return cv2.remap(ink, grid_xs, grid_ys, cv2.INTER_LINEAR)

    ys: FloatArray
    if baseline is not None and len(baseline) > 1:
        ys = np.interp(xs, baseline[:, 0], baseline[:, 1]) - 0.3 * half_height
    else:
        # A skewed line runs along a diagonal of its box: take the one with the sharpest profile.
        max_rise = max(box[3] - box[1] - 1.2 * half_height, 0) * min(1, len(xs) / 60)
        diagonals = [
            box[1::2].mean() + np.linspace(-rise, rise, len(xs)) / 2
            for rise in np.linspace(-max_rise, max_rise, 15)
        ]
        row_weights = np.exp(-0.5 * (offsets / (0.6 * half_height)) ** 2)
        ys = max(diagonals, key=lambda ys: float(sample_strip(ys).sum(axis=1) ** 2 @ row_weights))
    ys = ys + offsets[0] + _find_ridge(sample_strip(ys)) * row_height
    strip = sample_strip(ys)
    profile = gaussian_filter1d(strip.sum(axis=1), 1.0)
    third = _STRIP_ROW_COUNT // 3
    top, bottom = profile[:third].argmin(), _STRIP_ROW_COUNT - profile[::-1][:third].argmin()
    band_center, band_height = measure_ink_band(strip[top:bottom].sum(axis=1))
    ys = ys + offsets[0] + (top + band_center) * row_height
    ink_columns = np.flatnonzero(strip[third:-third].max(axis=0) > 0.15 * strip.max())
    first, last = (ink_columns[0], ink_columns[-1]) if len(ink_columns) > 1 else (0, len(xs) - 1)
    knots = np.linspace(first, last, max(2, (last - first) // 8)).round().astype(int)
    x_height = max(band_height * row_height, 0.3 * half_height, 3.0)
    return TextLine(np.c_[xs[knots], ys[knots]], x_height)


def _find_ridge(strip: FloatArray) -> FloatArray:
    """Return, for each column, the row of the densest smooth path, by dynamic programming."""
    density = gaussian_filter(strip, (2.5, 10), mode="nearest")[:, ::4]
    density /= density.max() + 1e-6
    rows = np.arange(_STRIP_ROW_COUNT)
    density -= 0.6 * (2 * rows[:, None] / _STRIP_ROW_COUNT - 1) ** 2
    transition_scores = -0.12 * (rows[:, None] - rows) ** 2
    scores, backpointers = density[:, 0], []
    for column in density.T[1:]:
        candidates = scores + transition_scores
        backpointers.append(candidates.argmax(axis=1))
        scores = candidates.max(axis=1) + column
    path = [int(scores.argmax())]
    for pointers in reversed(backpointers):
        path.append(pointers[path[-1]])
    smooth_path = gaussian_filter1d(np.array(path[::-1], float), 3, mode="nearest")
    return np.interp(np.arange(strip.shape[1]) / 4, np.arange(len(path)), smooth_path)
