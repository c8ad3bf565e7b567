"""Choosing the resolution that a page's writing needs."""

import numpy as np

from rukopys.reader.orientation import OrientationCandidate

_MIN_X_HEIGHT, _TARGET_X_HEIGHT = 8.0, 14.0  # pixels
_MIN_ZOOM, _MAX_ZOOM = 1.3, 2.0  # less gains nothing, and more takes gigabytes
_SUFFICIENT_CONFIDENT_FRACTION = 0.9  # of letters; more pixels would gain nothing


def choose_zoom(candidate: OrientationCandidate, max_zoom: float) -> float:
    """Return 1 unless the letters may be too small, and the source is `max_zoom` times finer."""
    x_heights = [line.x_height for line in candidate.detections.text_lines]
    if not x_heights or max_zoom < _MIN_ZOOM:
        return 1
    if not candidate.is_legible:  # tiny lines merge, and so are measured too large
        return min(max_zoom, _MAX_ZOOM)
    x_height = float(np.median(x_heights))
    if x_height >= _MIN_X_HEIGHT or candidate.confident_fraction >= _SUFFICIENT_CONFIDENT_FRACTION:
        return 1
    return min(_TARGET_X_HEIGHT / x_height, max_zoom, _MAX_ZOOM)
