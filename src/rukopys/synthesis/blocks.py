"""Drawing what is not a text line: stamps, marks, column rules and underlines."""

from dataclasses import replace

import numpy as np

from rukopys.arrays import Boxes
from rukopys.datasets.samples import RegionAnnotation
from rukopys.geometry.boxes import compute_iou_matrix, get_box_corners
from rukopys.synthesis.canvas import Canvas
from rukopys.synthesis.drawing import GlyphRenderer
from rukopys.synthesis.formulas import choose_text
from rukopys.synthesis.ink import rasterize_drawing
from rukopys.synthesis.texts import TextSampler
from rukopys.synthesis.typesetting import typeset_prose
from rukopys.text.normalization import normalize_text

_MARKS = ("+", "+", "+", "+", "-", "-", "±", "?", "V", "5б", "2 б", "+10б.", "0,5", "1", "8", "12")


def draw_stamp(
    canvas: Canvas, box: Boxes, renderer: GlyphRenderer, text_sampler: TextSampler
) -> None:
    rng = canvas.rng
    center, size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    row_count = int(rng.integers(3, 6))
    is_round = bool(size[0] < 1.4 * size[1])
    text_width, text_height = size * (0.55 if is_round else 0.85)
    x_height = max(2.0, text_height / row_count / 2.2)
    for row in range(row_count):
        max_length = max(3, int(text_width / x_height / 1.5))
        text = text_sampler.sample_prose(rng, max_length, caps_probability=0.8) or "№"
        ink = rasterize_drawing(typeset_prose(text, renderer, rng), renderer.style, rng, x_height)
        if ink.width < size[0]:
            y = center[1] + text_height * ((row + 0.5) / row_count - 0.5)
            canvas.draw_line(ink, "stamp", center[0] - ink.width / 2, y)
    angles = np.linspace(0, 2 * np.pi, 40)
    border = np.c_[np.cos(angles), np.sin(angles)] if is_round else get_box_corners([-1, -1, 1, 1])
    for radius in (0.48, 0.36 if is_round else 0.45)[: rng.integers(is_round, 3)]:
        canvas.draw_path(
            "stamp", center + np.r_[border, border[:1]] * size * radius, 2 * x_height, 0
        )
    canvas.annotations.append(RegionAnnotation("image", "", get_box_corners(box)))


def draw_marks(canvas: Canvas, renderer: GlyphRenderer, x_height: float) -> None:
    """Write a teacher's marks after some lines, and more often after short answers."""
    rng = canvas.rng
    short_probability, long_probability = rng.uniform(0.1, 0.9), rng.uniform(0, 0.25)
    for line in [each for each in canvas.annotations if each.is_line and not each.is_cell]:
        probability = short_probability if len(line.text) < 8 else long_probability
        if line.type == "annotation" or rng.random() > probability:
            continue
        text = choose_text(_MARKS, rng)
        drawing = typeset_prose(text, renderer, rng)
        ink = rasterize_drawing(drawing, renderer.style, rng, x_height * rng.uniform(1.1, 2.2))
        x, y = line.points[-1] + x_height * np.array([rng.uniform(0.6, 4), rng.normal(0, 0.5)])
        box = x, y - ink.x_height, x + ink.width, y + ink.x_height
        boxes = [annotation.box for annotation in canvas.annotations]
        if box[2] < canvas.shape[1] and compute_iou_matrix(box, boxes).max() < 0.02:
            mark = canvas.draw_line(ink, "teacher", x, y, rng.normal(-0.05, 0.12))
            canvas.annotations.append(replace(mark, type="annotation", text=normalize_text(text)))


def draw_column_rules(canvas: Canvas, boxes: Boxes, x_height: float) -> None:
    """Draw a full-height rule to the left of each column of `boxes`."""
    layer = str(canvas.rng.choice(["writer", "teacher", "pencil", "stamp", "print"]))
    lefts = np.sort(boxes[:, 0])
    for x in lefts[np.diff(lefts, prepend=-np.inf) > 2 * x_height] - 0.2 * x_height:
        canvas.draw_rule(layer, np.array([[x, 0], [x, canvas.shape[0]]]), x_height)


def draw_underline(canvas: Canvas, line: RegionAnnotation, layer: str) -> None:
    """Underline part of `line` in one of the styles that grammar lessons use."""
    rng, x_height = canvas.rng, line.x_height
    line_xs, line_ys = line.points.T
    start = rng.uniform(line_xs[0], line_xs[-1])
    xs = np.arange(start, min(start + x_height * rng.uniform(4, 20), line_xs[-1]) + 2)
    ys = np.interp(xs, line_xs, line_ys) + x_height * rng.uniform(0.7, 1.1)
    style = ("straight", "wavy", "dashed", "double")[rng.integers(4)]
    if style == "wavy":
        ys += 0.2 * x_height * np.sin(6 * xs / x_height)
    paths = [np.c_[xs, ys]]
    if style == "dashed":
        paths = np.array_split(paths[0], 1 + int(len(xs) / x_height))[::2]
    elif style == "double":
        paths.append(np.c_[xs, ys + 0.3 * x_height])
    for path in paths:
        canvas.draw_path(layer, path, x_height, 0)
