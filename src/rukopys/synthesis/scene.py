"""From ink layers to a photo or a scan: paper, colors, a desk, and a camera."""

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import FloatArray, Points
from rukopys.augmentation.degradation import degrade_image, draw_ruling, vary_pen_pressure
from rukopys.augmentation.noise import sample_smooth_noise
from rukopys.datasets.samples import PageSample
from rukopys.geometry.boxes import get_box_corners
from rukopys.synthesis.canvas import Canvas

_BLUES = [(25, 40, 150), (40, 50, 110), (60, 50, 170), (20, 100, 190)]
_INK_COLORS = {
    "writer": [*_BLUES, *_BLUES, (15, 15, 20), (30, 30, 40), (70, 45, 30), (100, 100, 105)],
    "teacher": [(215, 30, 40), (225, 50, 90), (190, 40, 30), (210, 40, 60), (30, 140, 70)],
    "pencil": [(100, 100, 105), (130, 130, 135), (70, 70, 75)],
    "print": [(10, 10, 10), (30, 30, 35), (20, 20, 20), (70, 50, 120)],
    "stamp": [(60, 70, 190), (110, 70, 170), (70, 160, 190), (40, 40, 40)],
    "ruling": [(90, 120, 200), (110, 110, 130), (130, 110, 190), (80, 150, 180)],
}


def render_page(
    canvas: Canvas,
    x_height: float,
    line_spacing: float,
    is_ruled: bool,
    is_aged: bool,
    blank_probability: float,
) -> FloatArray:
    """Return the flat page's (height, width, 3) reflectance, from 0 to 1.

    With `blank_probability`, the ink only shows through from the back, and `canvas` is emptied.
    """
    rng, shape = canvas.rng, canvas.shape
    yellowing = rng.uniform(0.2, 1.6) if is_aged else rng.normal(0, 0.2)
    tint = np.array([1, 0.92, 0.74]) ** yellowing
    page = np.empty((*shape, 3), np.float32)
    page[:] = tint / tint.max()

    def apply_ink(coverage: FloatArray, layer: str, opacity: float) -> None:
        colors = _INK_COLORS[layer]
        color = np.array(colors[rng.integers(len(colors))]) + rng.normal(0, 10, 3)
        absorption = (1 - color.clip(0, 255) / 255) * opacity
        transmittance = [1 - coverage * np.float32(channel) for channel in absorption]
        cv2.multiply(page, cv2.merge(transmittance), dst=page)

    if is_ruled:
        ruling = draw_ruling(shape, rng, line_spacing, rng.uniform(0, line_spacing), x_height)
        apply_ink(ruling * np.float32(1 / 255), "ruling", rng.uniform(0.12, 0.75))
    if is_ruled and rng.random() < 0.6:
        margin_rule = np.zeros(shape, np.float32)
        margin_rule[:, int(shape[1] * rng.choice([0.1, 0.88]) * rng.uniform(0.9, 1.1))] = 1
        apply_ink(margin_rule, "teacher", rng.uniform(0.3, 0.9))
    is_blank = rng.random() < blank_probability
    if is_blank or rng.random() < 0.45:
        verso = np.roll(canvas.layers["writer"][:, ::-1], rng.integers(shape[0]), axis=0)
        verso = cv2.GaussianBlur(verso, (0, 0), x_height * rng.uniform(0.02, 0.16))
        apply_ink(verso * np.float32(1 / 255), "writer", rng.uniform(0.05, 0.4))
    if is_blank:
        canvas.layers.clear()
        canvas.annotations, canvas.rules = [], []
    if is_aged:
        stains = sample_smooth_noise(rng, shape, x_height * rng.uniform(0.5, 8)) - rng.uniform(
            0.5, 2
        )
        page *= 1 - stains.clip(0, 1)[..., None] * np.array([0.1, 0.17, 0.27], np.float32)
    for layer, coverage in canvas.layers.items():
        density = rng.uniform(0.3, 1.2) if layer == "stamp" else rng.uniform(0.7, 2.0)
        apply_ink((vary_pen_pressure(coverage, rng, x_height) * density).clip(0, 1), layer, 1)
    return page


def simulate_capture(
    page: FloatArray, canvas: Canvas, x_height: float, is_handheld: bool
) -> PageSample:
    """Scan `page`, or photograph it curled on a desk. The annotations are warped with it."""
    rng = canvas.rng
    height, width = canvas.shape
    homography = _sample_homography(rng, width, height, is_handheld)
    xs, ys = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    coarse_curl = rng.standard_normal((3, 4), np.float32)
    curl = cv2.resize(coarse_curl, (width, height), interpolation=cv2.INTER_CUBIC)
    curl *= np.float32(x_height * rng.uniform(0, 1.1 if is_handheld else 0.2))
    page = cv2.remap(page, xs, ys + curl, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if is_handheld and width > height and rng.random() < 0.7:  # the fold of an open notebook
        distances = np.abs(xs[0] - width * rng.normal(0.5, 0.02))
        shadow = np.exp(-distances / (x_height * rng.uniform(0.3, 3)))
        page *= 1 - (rng.uniform(0.2, 0.6) * shadow[:, None]).astype(np.float32)
    scene = _render_desk(canvas.shape, rng, x_height)
    cv2.warpPerspective(page, homography, (width, height), scene, borderMode=cv2.BORDER_TRANSPARENT)

    def map_points(points: Points) -> Points:
        columns, rows = points.clip(0, (width - 1, height - 1)).astype(int).T
        curled = np.c_[points[:, 0], points[:, 1] - curl[rows, columns]]
        return cv2.perspectiveTransform(curled[None], homography)[0]

    rgb = degrade_image(scene, rng, x_height)
    return PageSample(rgb, canvas.annotations, canvas.rules).transform(rgb, map_points)


def _sample_homography(rng: Generator, width: int, height: int, is_handheld: bool) -> FloatArray:
    corners = get_box_corners([0, 0, width, height])
    center = corners.mean(axis=0)
    angle = rng.normal(0, 0.035 if is_handheld else 0.008) * (3 if rng.random() < 0.08 else 1)
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    zoom = rng.uniform(0.86, 1.08) if is_handheld else rng.uniform(0.98, 1.05)
    projected = (corners - center) @ rotation * zoom
    corner_noise = rng.normal(0, 0.018 if is_handheld else 0, (4, 2))
    projected += center + corner_noise * np.array([width, height])
    return cv2.getPerspectiveTransform(corners.astype(np.float32), projected.astype(np.float32))


def _render_desk(shape: tuple[int, int], rng: Generator, x_height: float) -> FloatArray:
    """Return wood grain, cloth or a plain surface, crossed by the edges of other objects."""
    cell_height, cell_width = x_height * np.exp(rng.uniform(-1.5, 3, 2))
    texture = sample_smooth_noise(rng, shape, (cell_height, cell_width))
    if rng.random() < 0.3:
        texture = np.sign(texture - rng.uniform(0, 1.2)).astype(np.float32)
    color = rng.uniform(0.08, 0.95) * np.array([1, 0.8, 0.6]) ** rng.normal(0.5, 0.7)
    desk = (1 + texture * np.float32(rng.uniform(0, 0.25)))[..., None] * color.astype(np.float32)
    for _ in range(rng.integers(4)):
        ends = rng.random((2, 2)) * np.array(shape[::-1]) * 1.4 - 0.2 * shape[0]
        line_color, thickness = rng.random(3).tolist(), max(1, int(x_height * rng.exponential(2)))
        cv2.line(desk, *ends.astype(int).tolist(), line_color, thickness)
    return desk.clip(0, 1)
