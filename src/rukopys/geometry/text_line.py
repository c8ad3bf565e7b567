"""The geometry of a text line, shared by detection, cropping and synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rukopys.arrays import FloatArray, Points


@dataclass(frozen=True)
class TextLine:
    """A curved line of text.

    centerline: (points, 2) through the middle of the lowercase letters, sorted by x. The order is
        geometric, and says nothing about the writing direction.
    x_height: the height in pixels of the band that holds most of the ink.
    mask_extents: (points, 2) pixels above and below each point that belong to this line and not
        to a neighbor. None means the whole crop.
    """

    centerline: Points
    x_height: float
    mask_extents: FloatArray | None = None

    @property
    def left(self) -> float:
        return float(self.centerline[0, 0])

    @property
    def right(self) -> float:
        return float(self.centerline[-1, 0])

    @property
    def mean_y(self) -> float:
        return float(self.centerline[:, 1].mean())

    def interpolate_y(self, xs: ArrayLike) -> FloatArray:
        """Return the centerline's y at each of `xs`; constant beyond its ends."""
        line_xs, line_ys = self.centerline.T
        return np.interp(np.asarray(xs, np.float64), line_xs, line_ys)

    def scale(self, factor: float) -> "TextLine":
        extents = None if self.mask_extents is None else self.mask_extents * factor
        return TextLine(self.centerline * factor, self.x_height * factor, extents)

    def rotate_180(self, image_shape: tuple[int, ...]) -> "TextLine":
        """Return this line in an image of `image_shape` that was rotated by 180 degrees."""
        extents = None if self.mask_extents is None else self.mask_extents[::-1, ::-1]
        last_pixel = np.subtract(image_shape[1::-1], 1)
        return TextLine(last_pixel - self.centerline[::-1], self.x_height, extents)

    def mirror(self) -> "TextLine":
        """Reflect the centerline in the y axis."""
        return TextLine(self.centerline[::-1] * np.array([-1.0, 1.0]), self.x_height)


def measure_ink_band(row_profile: ArrayLike) -> tuple[float, float]:
    """Return the center row and the height of the rows that hold the central 70% of the ink."""
    cumulative = np.concatenate(([0], np.cumsum(row_profile, dtype=np.float64) + 1e-9))
    top, bottom = np.interp([0.15, 0.85], cumulative / cumulative[-1], np.arange(len(cumulative)))
    return float(top + bottom - 1) / 2, float(bottom - top)


def estimate_skew(lines: Sequence[TextLine]) -> float:
    """Return the median angle of `lines` in radians, weighted by their widths."""
    dx, dy = np.array([line.centerline[-1] - line.centerline[0] for line in lines]).T
    return float(np.quantile(np.arctan2(dy, dx), 0.5, weights=dx + 1e-6, method="inverted_cdf"))


def deskew_lines(lines: Sequence[TextLine]) -> list[TextLine]:
    """Rotate `lines` about the origin so that their median angle is 0."""
    angle = estimate_skew(lines)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return [TextLine(line.centerline @ rotation, line.x_height) for line in lines]
