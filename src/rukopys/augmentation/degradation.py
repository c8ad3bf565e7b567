"""Paper ruling, pen pressure, and the effects of a scanner or a camera. Lengths are in pixels."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import ByteArray, FloatArray, GrayImage
from rukopys.augmentation.noise import sample_smooth_noise

_GRAIN_SIDE = 2560


def draw_ruling(
    shape: tuple[int, ...], rng: Generator, line_spacing: float, baseline_y: float, x_height: float
) -> GrayImage:
    """Return the coverage, from 0 to 255, of ruled, squared or slant-ruled paper."""
    height, width = shape
    coverage = np.zeros(shape, np.uint8)
    kind = rng.choice(["ruled", "squared", "slanted"], p=[0.42, 0.52, 0.06])
    is_half_step = kind == "squared" and line_spacing > 2.4 * x_height
    step = line_spacing / 2 if is_half_step else line_spacing
    thickness = max(1, round(x_height * rng.uniform(0.03, 0.11)))
    for y in np.arange(baseline_y % step, height, step).astype(int):
        coverage[y : y + thickness] = 255
        if kind == "slanted" and y > x_height:
            coverage[y - round(x_height)] = 200
    if kind == "squared":
        for x in np.arange(rng.uniform(0, step), width, step).astype(int):
            coverage[:, x : x + thickness] = 255
    elif kind == "slanted":
        for x in np.arange(0, width + height, rng.uniform(2, 9) * x_height).astype(int):
            cv2.line(coverage, (x, 0), (x - height // 2, height), 200, 1, cv2.LINE_AA)
    return coverage


def vary_pen_pressure(coverage: GrayImage, rng: Generator, x_height: float) -> FloatArray:
    """Return coverage from 0 to 1 that fades and darkens along the strokes, as a ballpoint's."""
    noise = sample_smooth_noise(rng, coverage.shape[:2], x_height * rng.uniform(0.25, 1.5))
    pressure = (noise * rng.uniform(0.03, 0.25) + 0.85).clip(0.3, 1) / 255
    return np.asarray(pressure * coverage, np.float32)


def degrade_image(reflectance: FloatArray, rng: Generator, x_height: float) -> ByteArray:
    """Light a gray or RGB image in [0, 1] unevenly, then blur it, add noise and compress it."""
    shape = height, width = reflectance.shape[:2]
    light = sample_smooth_noise(rng, shape, x_height * rng.uniform(4, 40)) * rng.uniform(0, 0.09)
    light += rng.uniform(0.6, 1.0) if rng.random() < 0.6 else 1.0
    if rng.random() < 0.2:
        shadow = sample_smooth_noise(rng, shape, x_height * rng.uniform(15, 50)) * rng.uniform(
            3, 25
        )
        light *= 1 - shadow.clip(0, 1) * rng.uniform(0.1, 0.45)
    light *= 255
    image = reflectance * (light if reflectance.ndim == 2 else light[..., None])
    sigma = x_height * 0.075 * rng.random() ** 2
    if sigma > 0.35:
        image = cv2.GaussianBlur(image, (0, 0), sigma, sigmaY=sigma * rng.uniform(0.6, 1.3))
    top, left = rng.integers(64, size=2)
    grain = _create_grain()[top : top + height, left : left + width]
    grain = grain * np.float32(6 * rng.random() ** 3)
    padding = 0, height - len(grain), 0, width - grain.shape[1]
    grain = cv2.copyMakeBorder(grain, *padding, cv2.BORDER_WRAP)
    image += grain if reflectance.ndim == 2 else grain[..., None]
    result = cv2.convertScaleAbs(image)
    if rng.random() < 0.3:
        options = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 85))]
        return cv2.imdecode(cv2.imencode(".jpg", result, options)[1], cv2.IMREAD_UNCHANGED)
    return result


@cache
def _create_grain() -> FloatArray:
    noise = np.random.default_rng(0).standard_normal((_GRAIN_SIDE, _GRAIN_SIDE), np.float32)
    return cv2.GaussianBlur(noise, (3, 3), 0.6) * 1.8
