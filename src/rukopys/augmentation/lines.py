"""Varying a line's geometry as an imperfect detector would."""

import numpy as np
from numpy.random import Generator

from rukopys.geometry.text_line import TextLine


def jitter_line(line: TextLine, rng: Generator) -> TextLine:
    """Add random errors to the length, the x-height and the mask."""
    points = line.centerline.astype(float)
    points[0, 0] = min(points[0, 0] - rng.uniform(-0.2, 0.8) * line.x_height, points[1, 0] - 1)
    points[-1, 0] = max(points[-1, 0] + rng.uniform(-0.2, 0.8) * line.x_height, points[-2, 0] + 1)
    extents = line.mask_extents
    if extents is not None:
        extents = extents * rng.uniform(0.9, 1.15, 2) if rng.random() < 0.85 else None
    return TextLine(points, line.x_height * float(np.exp(rng.normal(0, 0.06))), extents)
