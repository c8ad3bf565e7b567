"""Generating single lines, each between neighbors on its own strip of paper."""

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import FloatArray, GrayImage
from rukopys.augmentation.degradation import degrade_image, draw_ruling, vary_pen_pressure
from rukopys.datasets.samples import LineSample
from rukopys.geometry.text_line import TextLine, measure_ink_band
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.drawing import BITMAP_X_HEIGHT
from rukopys.synthesis.ink import RasterLine, overlay_coverage, rasterize_drawing
from rukopys.synthesis.texts import TextSampler
from rukopys.synthesis.typesetting import mark_structure, typeset_line

_UKRAINIAN_TYPES = {"handwritten": 0.62, "formula": 0.27, "printed": 0.08, "annotation": 0.03}
_OTHER_TYPES = {"handwritten": 0.6, "printed": 0.4}


class LineGenerator:
    def __init__(self, assets: SynthesisAssets) -> None:
        self.assets = assets
        self.text_sampler = TextSampler(assets)

    def generate_line(self, rng: Generator) -> LineSample:
        fractions = _UKRAINIAN_TYPES if self.assets.is_ukrainian else _OTHER_TYPES
        line_type = str(rng.choice(list(fractions), p=list(fractions.values())))
        if line_type == "printed" and not self.assets.has_print_font:
            line_type = "handwritten"
        is_printed = line_type == "printed" or (line_type == "formula" and rng.random() < 0.04)
        renderer = self.assets.sample_renderer(rng, is_printed)
        max_length = int(rng.integers(3, 12) if rng.random() < 0.12 else rng.integers(12, 46))
        markup = self.text_sampler.sample_markup(rng, line_type, max_length)
        text = self.assets.script.fold_text(markup, line_type)
        x_height = BITMAP_X_HEIGHT * rng.uniform(0.7, 1.0)
        drawing = typeset_line(self.assets.script.reorder_text(markup), line_type, renderer, rng)
        ink = rasterize_drawing(drawing, renderer.style, rng, x_height)
        spacing = max(x_height * rng.uniform(1.9, 2.9 if is_printed else 4.4), 1.9 * ink.x_height)
        if "/" in text:
            spacing = max(spacing, 0.9 * np.count_nonzero(ink.coverage.any(axis=1)))
        reflectance = _render_strip(ink, rng, x_height, spacing, 0.08 if is_printed else 0.5)
        xs = np.linspace(ink.left, ink.right, max(2, int(ink.width / (2 * ink.x_height))))
        extents = np.full((len(xs), 2), max(spacing - 0.6 * ink.x_height, 0.9 * ink.x_height))
        labeled_x_height = ink.x_height
        if line_type == "formula" and rng.random() < 0.3:  # as estimated from a labeled box
            labeled_x_height = max(ink.x_height, measure_ink_band(ink.coverage.sum(axis=1))[1])
        line = TextLine(np.c_[xs, np.full(len(xs), ink.center_y)], labeled_x_height, extents)
        gray = degrade_image(reflectance, rng, x_height)
        marked_text = mark_structure(markup) if line_type == "formula" else ""
        return LineSample(gray, line, text, line_type, marked_text)


def _render_strip(
    ink: RasterLine, rng: Generator, x_height: float, line_spacing: float, ruling_probability: float
) -> FloatArray:
    """Return the reflectance of `ink` with neighboring lines, ruling and show-through."""
    coverage = vary_pen_pressure(_add_neighbors(ink, line_spacing, rng), rng, x_height)
    reflectance = 1 - coverage * rng.uniform(0.4, 1)
    height, width = reflectance.shape
    if rng.random() < ruling_probability:
        baseline_y = ink.center_y + x_height * rng.normal(0.6, 0.25)
        ruling = draw_ruling(reflectance.shape, rng, line_spacing, baseline_y, x_height)
        skew = rng.normal(0, 0.012)
        rotation = np.array([[1, -skew, 0], [skew, 1, -skew * width / 2]])
        ruling = cv2.warpAffine(ruling, rotation, (width, height))
        reflectance *= 1 - ruling * np.float32((0.04 + 0.33 * rng.random() ** 2) / 255)
    if rng.random() < 0.2:
        verso = cv2.blur(np.roll(ink.coverage[:, ::-1], rng.integers(height), axis=0), (4, 4))
        reflectance *= 1 - verso * np.float32(rng.uniform(0.03, 0.2) / 255)
    return reflectance


def _add_neighbors(ink: RasterLine, line_spacing: float, rng: Generator) -> GrayImage:
    """Horizontally shifted copies of the line stand for the lines above and below."""
    coverage = ink.coverage.copy()
    for direction in (-1, 1):
        if rng.random() < 0.7:
            neighbor = np.roll(ink.coverage, rng.integers(coverage.shape[1]), axis=1)
            y = round(direction * line_spacing * rng.uniform(0.95, 1.1))
            overlay_coverage(coverage, neighbor, 0, y)
    return coverage
