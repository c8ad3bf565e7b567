"""A decoded page, and rotated views of it that map back to the original's pixels."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rukopys.arrays import Boxes, FloatArray, GrayImage, IntArray, Points, RgbImage
from rukopys.imaging.operations import estimate_background_color
from rukopys.imaging.polarity import LINE_ANALYSIS_SIZE, PAGE_ANALYSIS_SIZE, find_light_ink

_MAX_SMALL_SIDE = 700  # pixels
_MAX_DOT_FRACTION = 0.01  # of pixels that are dark among light neighbors
_RIGHT_ANGLE_ROTATIONS = {
    90: cv2.ROTATE_90_COUNTERCLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_CLOCKWISE,
}


@dataclass(frozen=True)
class PageImage:
    """`rgb` may be resampled; `size` is the (width, height) that coordinates refer to."""

    rgb: RgbImage
    size: tuple[int, int]

    @property
    def scale(self) -> FloatArray:
        """(x, y) pixels of `rgb` per pixel of the original."""
        return np.divide(self.rgb.shape[1::-1], self.size)

    @cached_property
    def gray(self) -> GrayImage:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    def scale_boxes(self, boxes: ArrayLike) -> Boxes:
        """Convert (..., 4) boxes from pixels of the original to pixels of `rgb`."""
        return np.tile(self.scale, 2) * np.asarray(boxes, np.float64)

    def crop_box(self, box: ArrayLike) -> RgbImage:
        """Return the part of `rgb` inside `box`, which is in pixels of the original."""
        last_pixel = np.tile(self.rgb.shape[1::-1], 2) - 1
        left, top, right, bottom = self.scale_boxes(box).clip(0, last_pixel).astype(int)
        return self.rgb[top : bottom + 1, left : right + 1]

    def enlarge_if_small(self) -> "PageImage":
        """Crops interpolate linearly, which blurs letters that are only a few pixels high."""
        if max(self.rgb.shape) > _MAX_SMALL_SIDE:
            return self
        rgb = cv2.resize(self.rgb, None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4)
        return PageImage(rgb, self.size)

    def smooth_dithering(self) -> "PageImage":
        """Turn a dithered gray, whose dots would pass for thousands of lines, back into gray."""
        rows, below = self.gray[:-1:16].astype(np.int16), self.gray[1::16]
        neighbors = np.minimum(np.minimum(rows[:, :-2], rows[:, 2:]), below[:, 1:-1])
        if (neighbors - rows[:, 1:-1] > 127).sum() <= _MAX_DOT_FRACTION * rows.size:
            return self
        return PageImage(cv2.GaussianBlur(self.rgb, (0, 0), 1.6), self.size)

    def normalize_polarity(self, is_line: bool = False) -> "PageImage":
        """Make the ink dark. `is_line` says that the image holds a single line or word."""
        analysis_size = LINE_ANALYSIS_SIZE if is_line else PAGE_ANALYSIS_SIZE
        if (mask := find_light_ink(self.gray, analysis_size)) is None:
            return self
        return PageImage(cv2.bitwise_not(self.rgb, self.rgb.copy(), mask), self.size)


@dataclass(frozen=True)
class RotatedImage:
    """`to_original` is the (3, 3) affine transform from `rgb` to an image of `original_size`."""

    rgb: RgbImage
    gray: GrayImage
    to_original: FloatArray
    original_size: tuple[int, int]

    @classmethod
    def from_page_image(cls, image: PageImage) -> "RotatedImage":
        return cls(image.rgb, image.gray, np.diag([*1 / image.scale, 1]), image.size)

    def rotate(self, degrees: float) -> "RotatedImage":
        """Rotate counterclockwise, on a canvas that holds the whole image."""
        size = np.array(self.rgb.shape[1::-1])
        rotation = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
        canvas_size = np.rint(np.abs(rotation) @ size).astype(int)
        transform = np.c_[rotation, (canvas_size - 1) / 2 - rotation @ (size - 1) / 2]
        if degrees in _RIGHT_ANGLE_ROTATIONS:
            rgb = cv2.rotate(self.rgb, _RIGHT_ANGLE_ROTATIONS[int(degrees)])
        else:
            background = estimate_background_color(self.rgb)
            rgb = cv2.warpAffine(self.rgb, transform, canvas_size.tolist(), borderValue=background)
        inverse = np.linalg.inv(np.r_[transform, [[0, 0, 1]]])
        gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        return RotatedImage(rgb, gray, self.to_original @ inverse, self.original_size)

    def map_to_original(self, points: Points) -> IntArray:
        """Return the nearest pixels of the original to (..., 2) `points` of `rgb`."""
        mapped = points @ self.to_original[:2, :2].T + self.to_original[:2, 2]
        return np.rint(mapped).clip(0, self.original_size).astype(int)
