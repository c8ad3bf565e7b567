"""Smooth random fields."""

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import FloatArray, GrayImage


def sample_smooth_noise(
    rng: Generator, shape: tuple[int, ...], cell_size: float | tuple[float, float]
) -> FloatArray:
    """Return a unit-scale field of `shape`, with features of `cell_size` pixels as (y, x)."""
    row_count, column_count = (np.array(shape) / np.array(cell_size)).astype(int) + 2
    coarse = rng.standard_normal((row_count, column_count), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_LINEAR)


def distort_elastically(
    image: GrayImage, rng: Generator, x_height: float, strength: float
) -> GrayImage:
    """Displace pixels smoothly, at the scale of one letter."""
    height, width = image.shape
    xs, ys = (
        sample_smooth_noise(rng, image.shape, 0.9 * x_height)
        * np.float32(amplitude * strength * x_height)
        for amplitude in (0.11, 0.08)
    )
    xs += np.arange(width, dtype=np.float32)
    ys += np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(image, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
