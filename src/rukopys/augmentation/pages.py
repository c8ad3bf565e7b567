"""Random windows, spreads, show-through and color variation of page samples, for the detector."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import RgbImage
from rukopys.augmentation.degradation import degrade_image, draw_ruling
from rukopys.datasets.samples import PageSample
from rukopys.imaging.operations import compute_darkness, estimate_background_color, resize_image

_TYPICAL_X_HEIGHT = 9  # pixels, at the detector's scale


def sample_window(
    page: PageSample, rng: Generator, size: tuple[int, int], log_zoom_sigma: float
) -> PageSample:
    """Return a zoomed and rotated (width, height) window, usually centered near an annotation."""
    page_size, half_size = np.array(page.rgb.shape[1::-1]), np.array(size) / 2
    center = rng.random(2) * page_size
    if page.annotations and rng.random() < 0.75:
        blocks = [each for each in page.annotations if not each.is_line]
        annotations = blocks if blocks and rng.random() < 0.6 else page.annotations
        points = annotations[rng.integers(len(annotations))].points
        center = (
            rng.dirichlet(np.full(len(points), 0.3)) @ points + rng.normal(0, 0.4, 2) * half_size
        )
    center = center.clip(0.8 * half_size, page_size - 0.8 * half_size)
    degrees = np.clip(rng.normal(0, rng.choice([1.5, 7, 25], p=[0.74, 0.19, 0.07])), -45, 45)
    linear = cv2.getRotationMatrix2D((0, 0), degrees, np.exp(rng.normal(0, log_zoom_sigma)))[:, :2]
    linear[0] *= np.exp(rng.normal(0, 0.1))
    offset = half_size - linear @ center
    background = estimate_background_color(page.rgb)
    rgb = cv2.warpAffine(page.rgb, np.c_[linear, offset], size, borderValue=background)
    if rng.random() < 0.08:  # a small photo, enlarged
        rgb = cv2.resize(resize_image(rgb, rng.uniform(0.45, 0.8)), size)
    window = page.transform(rgb, lambda points: points @ linear.T + offset)
    return _turn_upside_down(window) if rng.random() < 0.03 else window


def join_pages(left: PageSample, right: PageSample, rng: Generator) -> PageSample:
    """Return a spread whose pages are trimmed nearly to their text. The fold is a rule."""
    if not (left.annotations and right.annotations):
        return left
    height = min(len(left.rgb), len(right.rgb))
    left_gap, right_gap = _TYPICAL_X_HEIGHT * rng.exponential(1.2, 2)
    end = int(
        np.clip(max(each.box[2] for each in left.annotations) + left_gap, 1, left.rgb.shape[1])
    )
    start = int(max(0, min(each.box[0] for each in right.annotations) - right_gap))
    rgb = np.hstack((left.rgb[:height, :end], right.rgb[:height, start:]))
    if rng.random() < 0.5:
        distances = np.abs(np.arange(rgb.shape[1], dtype=np.float32) - end)
        shadow = rng.uniform(0.1, 0.6) * np.exp(-distances / rng.uniform(1, 20))
        rgb = (rgb * (1 - shadow[:, None])).astype(np.uint8)
    shifted = right.transform(rgb, lambda points: points + np.array([end - start, 0]))
    annotations = [each for each in left.annotations + shifted.annotations if each.box[1] < height]
    fold = np.linspace((end, 0), (end, height), 12)
    return PageSample(rgb, annotations, [*(left.rules or []), *(shifted.rules or []), fold])


def add_show_through(page: PageSample, rng: Generator) -> PageSample:
    """Add the page's own mirror image faintly. Sometimes the front is left blank."""
    darkness = compute_darkness(cv2.cvtColor(page.rgb, cv2.COLOR_RGB2GRAY), 15)
    verso = np.roll(darkness[:, ::-1], rng.integers(len(darkness)), axis=0)
    verso = cv2.GaussianBlur(verso, (0, 0), rng.uniform(0.3, 1.2))
    if rng.random() < 0.2:
        page = PageSample(
            cv2.medianBlur(cv2.dilate(page.rgb, np.ones((9, 9), np.uint8)), 9), [], []
        )
    transmittance = 1 - verso[..., None] * np.float32(rng.uniform(0.08, 0.35) / 255)
    return replace(page, rgb=(page.rgb * transmittance).astype(np.uint8))


def _turn_upside_down(page: PageSample) -> PageSample:
    """The search for a page's orientation relies on lines being found either way up."""
    last_pixel = np.array(page.rgb.shape[1::-1]) - 1
    turned = page.transform(page.rgb[::-1, ::-1].copy(), lambda points: last_pixel - points[::-1])
    annotations = [replace(each, margins=np.roll(each.margins, 2)) for each in turned.annotations]
    return replace(turned, annotations=annotations)


def recolor_page(rgb: RgbImage, rng: Generator) -> RgbImage:
    """Change a real page's ink, paper and lighting."""
    if rng.random() < 0.25:
        return rgb
    reflectance = rgb * np.float32(1 / 255)
    if rng.random() < 0.4:  # white paper and blue ink, as on most pages
        gray = cv2.cvtColor(reflectance, cv2.COLOR_RGB2GRAY)
        ink = (1 - gray / (np.percentile(gray[::8, ::8], 80) + 1e-3)).clip(0)
        reflectance = 1 - ink[..., None] * rng.uniform((1, 0.7, 0.35), 1).astype(np.float32)
    reflectance **= np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.06, 3)).astype(np.float32)
    if rng.random() < 0.35:
        ruling = draw_ruling(rgb.shape[:2], rng, rng.uniform(22, 45), 0, _TYPICAL_X_HEIGHT)
        absorption = np.array([1, 0.9, 0.6]) * rng.uniform(0.05, 0.35) / 255
        reflectance *= 1 - ruling[..., None] * absorption.astype(np.float32)
    return degrade_image(reflectance, rng, _TYPICAL_X_HEIGHT)
