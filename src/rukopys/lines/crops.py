"""Dewarping a line into a crop. Training and reading both call `crop_line`."""

from dataclasses import dataclass

import cv2
import numpy as np

from rukopys.arrays import FloatArray, GrayImage, Points
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.operations import compute_darkness

CROP_HALF_HEIGHT = 1.8  # x-heights above and below the centerline
CROP_END_MARGIN = 0.9  # x-heights beyond each end of the centerline
_OVERSAMPLING = 2
_MAX_CROP_WIDTH = 12_000  # pixels, or about 1,000 characters; only a ruled line is longer
_MIN_INK_CONTRAST = 0.12  # limits the contrast stretch, which would turn blank paper into noise


@dataclass(frozen=True)
class ImageLine:
    """A line, and the image whose pixels its coordinates refer to."""

    gray: GrayImage
    line: TextLine


def crop_line(gray: GrayImage, line: TextLine, height: int, stretch: float = 1.0) -> GrayImage:
    """Return `line` straightened to `height` pixels, with paper at 0 and ink near 255.

    The aspect ratio is kept, except that `stretch` multiplies the width.
    """
    pixel_size = 2 * CROP_HALF_HEIGHT * line.x_height / height  # page pixels per crop pixel
    points, normals = _sample_centerline(line, pixel_size / stretch / _OVERSAMPLING)
    rows = (np.arange(height * _OVERSAMPLING, dtype=np.float32) + 0.5) / _OVERSAMPLING
    offsets = (rows - height / 2) * np.float32(pixel_size)
    reduction = int(pixel_size / _OVERSAMPLING + 0.5)
    strip = _sample_along_normals(gray, points, normals, offsets, reduction)
    strip = cv2.resize(strip, (len(points) // _OVERSAMPLING, height), interpolation=cv2.INTER_AREA)
    ink = compute_darkness(strip, window_size=height // 4 | 1)
    if line.mask_extents is not None:
        xs = points[::_OVERSAMPLING, 0]
        above, below = (np.interp(xs, line.centerline[:, 0], side) for side in line.mask_extents.T)
        row_offsets = offsets[::_OVERSAMPLING, None]
        ink[(row_offsets < -above) | (row_offsets > below)] = 0
    central_pixels = ink[height // 4 : -height // 4].ravel()
    rank = int(0.985 * len(central_pixels))
    ink_level = max(float(np.partition(central_pixels, rank)[rank]), 255 * _MIN_INK_CONTRAST)
    return cv2.convertScaleAbs(ink, alpha=230 / ink_level)


def _sample_centerline(line: TextLine, spacing: float) -> tuple[Points, Points]:
    """Return points about `spacing` pixels apart, end margins included, and their unit normals."""
    centerline = line.centerline
    segment_lengths = np.hypot(*np.diff(centerline, axis=0).T)
    arc_lengths = np.concatenate(([0], np.cumsum(segment_lengths)))
    length, margin = arc_lengths[-1], CROP_END_MARGIN * line.x_height
    multiple = 4 * _OVERSAMPLING  # a crop's width is a multiple of 4
    group_count = round((length + 2 * margin) / spacing / multiple)
    point_count = multiple * min(max(2, group_count), _MAX_CROP_WIDTH // 4)
    distances = np.linspace(-margin, length + margin, point_count)

    # As complex numbers, both coordinates are interpolated at once.
    knots = centerline[:, 0] + 1j * centerline[:, 1]
    # The tangent spans several letters: a local one would tilt each letter with the noise.
    offsets = np.array([[-6], [0], [6]]) * line.x_height
    before, points, after = np.interp(distances + offsets, arc_lengths, knots)
    tangents = after - before + (0.5 * line.x_height if length < 3 * line.x_height else 0)
    tangents /= np.abs(tangents)
    points += tangents * (distances - distances.clip(0, length))  # the margins continue straight
    pairs = np.array([points, 1j * tangents], np.complex64).view(np.float32).reshape(2, -1, 2)
    return pairs[0], pairs[1]


def _sample_along_normals(
    gray: GrayImage, points: Points, normals: Points, offsets: FloatArray, reduction: int
) -> GrayImage:
    """Return (len(offsets), len(points)) samples of `gray`.

    Large writing is first averaged down by `reduction`, so that thin strokes are not skipped.
    """
    image_size = np.array(gray.shape[::-1])
    coordinates = points.T.copy()  # reductions are many times faster along the last axis
    low = (coordinates.min(axis=1) - offsets[-1] - 1).astype(int).clip(0, image_size - 1)
    high = (coordinates.max(axis=1) + offsets[-1] + 2).astype(int).clip(low + 1, image_size)
    patch = gray[low[1] : high[1], low[0] : high[0]]
    if 1 < reduction <= min(patch.shape):
        scale = 1 / reduction
        patch = cv2.resize(patch, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    else:
        reduction = 1
    origins = ((coordinates - low[:, None] + 0.5) / reduction - 0.5).astype(np.float32)
    steps = np.stack((offsets / reduction, np.ones_like(offsets)), axis=1)
    xs, ys = (steps @ np.stack((normals[:, axis], origins[axis])) for axis in (0, 1))
    # Pad with the background: replicating the border would smear clipped letters into bars.
    samples = patch[::8, ::16].ravel()
    background = float(np.partition(samples, len(samples) // 2)[len(samples) // 2])
    return cv2.remap(patch, xs, ys, cv2.INTER_LINEAR, borderValue=background)
