"""The direction of a page's lines, from the image alone."""

import cv2
import numpy as np

from rukopys.arrays import GrayImage
from rukopys.imaging.operations import compute_area_scale, compute_darkness, resize_image

_SIDE, _SPECTRUM_SIZE = 320, 512  # pixels
_MIN_PERIOD, _MAX_PERIOD = 5, 45  # of the line spacing, in those pixels


def estimate_line_angle(gray: GrayImage) -> float:
    """Return the counterclockwise degrees, from -90 to 90, that would level the lines.

    Parallel lines concentrate the spectrum's power along their normal.
    """
    scale = min(compute_area_scale(gray.shape, _SIDE), _SPECTRUM_SIZE / max(gray.shape))
    ink = resize_image(compute_darkness(resize_image(gray, 2 * scale), 9), 0.5).astype(np.float32)
    window = np.outer(*map(np.hanning, ink.shape))  # suppresses the image's own edges
    power = np.abs(np.fft.rfft2((ink - ink.mean()) * window, (_SPECTRUM_SIZE,) * 2)) ** 2
    vertical, horizontal = np.fft.fftfreq(_SPECTRUM_SIZE)[:, None], np.fft.rfftfreq(_SPECTRUM_SIZE)
    frequencies = np.hypot(vertical, horizontal)
    is_in_band = (frequencies > 1 / _MAX_PERIOD) & (frequencies < 1 / _MIN_PERIOD)
    degrees = np.rint(np.degrees(np.arctan2(-horizontal, vertical))).astype(int) % 180
    totals = np.bincount(degrees[is_in_band], power[is_in_band], 180)
    smoothed = cv2.GaussianBlur(np.tile(totals, 3)[None], (0, 0), 1.5)[0, 180:360]
    return float((smoothed.argmax() + 90) % 180 - 90)
