"""Resizing, background estimation and encoding."""

import io

import cv2
import numpy as np
from PIL import Image

from rukopys.arrays import ByteArray, GrayImage, RgbImage


def compute_area_scale(image_shape: tuple[int, ...], side: float) -> float:
    """Return the scale factor that gives an image `side` ** 2 pixels."""
    return float(side / np.sqrt(image_shape[0] * image_shape[1]))


def resize_image(image: ByteArray, scale: float) -> ByteArray:
    # Halving by area and then interpolating is as smooth as one area pass, and much faster.
    while scale <= 0.55 and min(image.shape[:2]) > 1:
        even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        scale *= 2
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def shear_image(image: GrayImage, slant: float) -> GrayImage:
    """Remove `slant`, in x pixels per y pixel, about the middle row."""
    shear = np.array([[1, slant, -slant * len(image) / 2], [0, 1, 0]])
    return cv2.warpAffine(image, shear, image.shape[::-1])


def estimate_background_color(rgb: RgbImage, stride: int = 32) -> list[float]:
    """Return the median (red, green, blue) of every `stride`-th row and column."""
    return np.median(rgb[::stride, ::stride].reshape(-1, 3), axis=0).tolist()


def compute_darkness(gray: GrayImage, window_size: int) -> GrayImage:
    """Return each pixel's darkness relative to its local background, from 0 to 255.

    Independent of the illumination, provided that strokes are thinner than `window_size` pixels.
    """
    kernel = np.ones((window_size, window_size), np.uint8)
    background = cv2.blur(cv2.morphologyEx(gray, cv2.MORPH_CLOSE, kernel), kernel.shape)
    return 255 - cv2.divide(gray, np.maximum(background, 1), scale=255)


def encode_jpeg(rgb: RgbImage, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
