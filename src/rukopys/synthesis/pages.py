"""Generating whole pages, by writing into the boxes of real or procedural layouts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from rukopys.arrays import Boxes
from rukopys.datasets.labels import Label, LabeledPage
from rukopys.datasets.samples import PageSample
from rukopys.document.regions import BLOCK_TYPES, TEXT_TYPES
from rukopys.geometry.boxes import compute_iou_matrix
from rukopys.imaging.operations import compute_area_scale
from rukopys.synthesis import blocks, layouts
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.canvas import Canvas
from rukopys.synthesis.drawing import GlyphRenderer
from rukopys.synthesis.figures import draw_figure
from rukopys.synthesis.ink import rasterize_drawing
from rukopys.synthesis.scene import render_page, simulate_capture
from rukopys.synthesis.tables import TableWriter
from rukopys.synthesis.texts import TextSampler
from rukopys.synthesis.typesetting import stack_fractions, typeset_line
from rukopys.text.homoglyphs import restore_latin
from rukopys.text.normalization import normalize_text
from rukopys.text.script_profile import UKRAINIAN

_LAYOUT_WEIGHTS: dict[Callable[[Generator], LabeledPage], int] = {
    layouts.build_two_columns: 2,
    layouts.build_register: 4,
    layouts.build_worked_problems: 4,
    layouts.build_answer_grid: 3,
    layouts.build_block_page: 7,
    layouts.build_prose_page: 1,
}
_RULED_PROBABILITIES = {"school": 0.95, "dictation": 0.6, "university": 0.25}
_HANDHELD_PROBABILITIES = {"school": 0.95, "dictation": 0.8}
_LAYERS_BY_TYPE = {"annotation": "teacher", "printed": "print"}


@dataclass(frozen=True)
class _PageStyle:
    """`renderers` is keyed by canvas layer. `slopes` are those at the top and at the bottom."""

    renderers: dict[str, GlyphRenderer]
    x_height: float
    slopes: tuple[float, float]
    waviness: float
    has_teacher_ink: bool


class PageGenerator:
    """`is_verbatim` keeps a layout's texts unpadded and uncut. `writer` fixes the handwriting."""

    def __init__(
        self,
        assets: SynthesisAssets,
        is_verbatim: bool = False,
        writer: GlyphRenderer | None = None,
    ) -> None:
        self.assets = assets
        self.text_sampler = TextSampler(assets)
        self.is_verbatim, self.writer = is_verbatim, writer
        self.layouts = [page for page in assets.layouts if page.size and page.labels]
        weights = np.array([_compute_sampling_weight(page) for page in self.layouts])
        self.layout_probabilities = weights / weights.sum()

    def generate_page(
        self, rng: Generator, side: float, layout: LabeledPage | None = None
    ) -> PageSample:
        """Return a page of about `side` ** 2 pixels."""
        blank_probability = 0.0 if layout else 0.025
        layout = layout or self._sample_layout(rng)
        assert layout.size
        scale = compute_area_scale(layout.size, side)
        canvas = Canvas((int(layout.size[1] * scale), int(layout.size[0] * scale)), rng)
        boxes = np.array([label.bbox for label in layout.labels]) * scale
        if self.assets.script.is_right_to_left:
            boxes[:, [0, 2]] = canvas.shape[1] - boxes[:, [2, 0]]
        line_boxes = boxes[[label.type in TEXT_TYPES for label in layout.labels]]
        line_spacing = _estimate_line_spacing(line_boxes, side)
        is_ruled = rng.random() < _RULED_PROBABILITIES.get(layout.source, 0.2)
        style = self._sample_style(rng, side, line_spacing, is_ruled, layout.source)
        typewriter_probability = 0.25 if layout.source == "archive" else 0.05
        is_typewritten = not self.writer and rng.random() < typewriter_probability
        # Drawn from the top, because a line moves down to avoid another; listed in layout order.
        label_indices: list[int] = []
        for index in np.argsort(boxes[:, 1] + boxes[:, 3]).tolist():
            label, box = layout.labels[index], boxes[index]
            if label.type == "printed" or (is_typewritten and label.type == "handwritten"):
                label = replace(
                    label, type="printed" if self.assets.has_print_font else "handwritten"
                )
            if (box[2:] - box[:2]).min() >= 4:
                self._draw_region(canvas, label, box.copy(), style)
            label_indices += [index] * (len(canvas.annotations) - len(label_indices))
        order = np.argsort(label_indices, kind="stable").tolist()
        canvas.annotations = [canvas.annotations[index] for index in order]
        if (
            layout.source in ("school", "university")
            and not self.is_verbatim
            and rng.random() < 0.3
        ):
            blocks.draw_marks(canvas, style.renderers["teacher"], style.x_height)
        if layout.source == "register":
            blocks.draw_column_rules(canvas, boxes, style.x_height)
        if (
            rng.random() < (0.5 if layout.source in ("archive", "university") else 0.1)
            and not self.is_verbatim
        ):
            self._draw_stray_stamp(canvas, boxes, side, style.renderers["print"])
        if rng.random() < (0.3 if layout.source == "school" else 0.08):
            for annotation in canvas.annotations * 2:
                if annotation.is_line and rng.random() < 0.3:
                    layer = "writer" if rng.random() < 0.7 else "teacher"
                    blocks.draw_underline(canvas, annotation, layer)
        is_aged = layout.source in ("archive", "register")
        page = render_page(
            canvas, style.x_height, line_spacing, is_ruled, is_aged, blank_probability
        )
        is_handheld = rng.random() < _HANDHELD_PROBABILITIES.get(layout.source, 0.15)
        return simulate_capture(page, canvas, style.x_height, is_handheld)

    def _sample_layout(self, rng: Generator) -> LabeledPage:
        if rng.random() < 0.42 or not self.layouts:
            builders = [key for key, weight in _LAYOUT_WEIGHTS.items() for _ in range(weight)]
            return builders[rng.integers(len(builders))](rng)
        return self.layouts[rng.choice(len(self.layouts), p=self.layout_probabilities)]

    def _sample_style(
        self, rng: Generator, side: float, line_spacing: float, is_ruled: bool, source: str
    ) -> _PageStyle:
        slope_sigma = 0.004 if is_ruled else 0.025
        top_slope = rng.normal(0, slope_sigma)
        return _PageStyle(
            {
                "writer": self.writer or self.assets.sample_renderer(rng),
                "teacher": self.assets.sample_renderer(rng),
                "print": self.assets.sample_renderer(rng, is_printed=True),
            },
            x_height=float(np.clip(line_spacing / rng.uniform(2.3, 4.6), side / 190, side / 35)),
            slopes=(top_slope, top_slope + rng.normal(0, slope_sigma)),
            waviness=rng.uniform(0, 0.12 if is_ruled else 0.35),
            has_teacher_ink=rng.random() < (0.3 if source == "archive" else 0.95),
        )

    def _draw_stray_stamp(
        self, canvas: Canvas, boxes: Boxes, side: float, renderer: GlyphRenderer
    ) -> None:
        """Draw a stamp clear of `boxes`, if one of 20 random positions is."""
        rng = canvas.rng
        size = side * rng.uniform(0.13, 0.3) * np.array([1, rng.choice([1, 0.3, 0.4, 0.55])])
        for corner in rng.random((20, 2)) * (np.array(canvas.shape[::-1]) - size):
            box = np.r_[corner, corner + size]
            if compute_iou_matrix(box, boxes).max() < 0.02:
                blocks.draw_stamp(canvas, box, renderer, self.text_sampler)
                return

    def _draw_region(self, canvas: Canvas, label: Label, box: Boxes, style: _PageStyle) -> None:
        writer, (width, height) = style.renderers["writer"], box[2:] - box[:2]
        if label.type in TEXT_TYPES:
            self._draw_text(canvas, label, box, style)
        elif label.type == "table":
            is_printed = (
                not self.writer and width > 25 * style.x_height and canvas.rng.random() < 0.25
            )
            renderer = style.renderers["print"] if is_printed else writer
            TableWriter(canvas, renderer, style.x_height, self.text_sampler).draw_table(box)
        elif label.type == "image" and width > height * 0.9 and canvas.rng.random() < 0.6:
            blocks.draw_stamp(canvas, box, style.renderers["print"], self.text_sampler)
        else:
            draw_figure(canvas, box, label.type, writer, style.x_height, self.text_sampler)

    def _draw_text(self, canvas: Canvas, label: Label, box: Boxes, style: _PageStyle) -> None:
        """Fit a line into `box`. It is skipped if it is too long, or finds no free row."""
        rng, (width, height) = canvas.rng, box[2:] - box[:2]
        layer = _LAYERS_BY_TYPE.get(label.type, "writer")
        renderer = style.renderers[layer]
        x_height = style.x_height * float(np.exp(rng.normal(0, 0.05)))
        if layer == "teacher":
            x_height = min(2.2 * x_height, height / 2.6)
            layer = layer if style.has_teacher_ink else "writer"
        x_height = max(3.5, min(x_height, height / 2.2))
        max_width = max(width - x_height, x_height) / x_height / renderer.style.stretch
        is_resizable = label.type != "formula" and not self.is_verbatim
        markup = self._choose_markup(rng, label, max_width, height > 5 * x_height, is_resizable)
        script = UKRAINIAN if label.type == "formula" else self.assets.script
        drawing = typeset_line(script.reorder_text(markup), label.type, renderer, rng)
        while drawing.width > 1.15 * max_width and is_resizable and " " in markup:
            length = max(int(len(markup) * max_width / drawing.width) + 2, 2)
            markup = markup[:length].rsplit(" ", 1)[0]
            drawing = typeset_line(script.reorder_text(markup), label.type, renderer, rng)
        fit_scale = min(max_width / max(drawing.width, 0.1), 1.15)
        text = normalize_text(markup, label.type)
        if fit_scale < 0.45 or not text:
            return
        x_height *= min(1.0, fit_scale / 0.8)
        fitted_style = replace(renderer.style, stretch=renderer.style.stretch * max(fit_scale, 0.8))
        ink = rasterize_drawing(drawing, fitted_style, rng, x_height)
        left = (
            box[2] - ink.width - x_height / 2 if script.is_right_to_left else box[0] + x_height / 2
        )
        y = canvas.find_free_y(left, left + ink.width, float(box[1::2].mean()), ink.x_height)
        if y > min(box[3] + x_height, canvas.shape[0] - x_height):
            return
        slope = np.interp(y, (0, canvas.shape[0]), style.slopes)
        slope += rng.normal(0, 0.12 if label.type == "annotation" else 0.003)
        if label.type == "printed":
            line = canvas.draw_line(ink, layer, left, y)
        else:
            line = canvas.draw_line(ink, layer, left, y, slope, style.waviness)
        is_folded = script.is_cyrillic or label.type == "annotation"
        canvas.annotations.append(
            replace(line, type=label.type, text=text if is_folded else restore_latin(text))
        )

    def _choose_markup(
        self, rng: Generator, label: Label, max_width: float, is_tall: bool, is_resizable: bool
    ) -> str:
        """Return the label's text, padded or replaced to suit a box of `max_width` x-heights."""
        sampler = self.text_sampler
        markup = sampler.convert_to_markup(label.text, label.type)
        if label.type == "formula" and is_tall:
            markup = stack_fractions(markup)
        if label.type == "formula" and is_tall and "frac" not in markup:
            for _ in range(6):  # a tall box held a fraction
                if "frac" in (markup := sampler.sample_markup(rng, "formula", 30)):
                    break
        if is_resizable and max_width > 10 and len(markup) < max_width / 1.7:
            padding = sampler.sample_prose(rng, int(max_width / 1.1) - len(markup))
            markup = f"{markup} {padding}".strip()
        if not normalize_text(markup, label.type):
            markup = sampler.sample_markup(rng, label.type, max(4, int(max_width)))
        return markup


def _compute_sampling_weight(page: LabeledPage) -> float:
    """Oversample the layouts that have rare region types."""
    types = {label.type for label in page.labels}
    has_block = bool(types & set(BLOCK_TYPES))
    return 1 + 2 * has_block + ("formula" in types) + 1.5 * ("annotation" in types)


def _estimate_line_spacing(boxes: Boxes, side: float) -> float:
    """Return the median distance to the next line, which is about a box's height."""
    if not len(boxes):
        return side / 25
    center_ys, heights = boxes[:, 1::2].mean(axis=1), boxes[:, 3] - boxes[:, 1]
    distances = center_ys - center_ys[:, None]
    overlaps_horizontally = (boxes[:, 0] < boxes[:, 2:3]) & (boxes[:, 2] > boxes[:, :1])
    is_below = overlaps_horizontally & (distances > 0.3 * heights)
    nearest = np.where(is_below, distances, np.inf).min(axis=1)
    return max(side / 80, float(np.median(np.minimum(nearest, 1.1 * heights))))
