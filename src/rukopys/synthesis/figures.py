"""Drawing graphs, diagrams and drawings. Paths are in the unit square."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rukopys.arrays import Boxes, Points
from rukopys.augmentation.noise import sample_smooth_noise
from rukopys.datasets.samples import RegionAnnotation
from rukopys.geometry.boxes import get_box_corners
from rukopys.synthesis.canvas import Canvas
from rukopys.synthesis.drawing import GlyphRenderer
from rukopys.synthesis.formulas import choose_text
from rukopys.synthesis.ink import rasterize_drawing
from rukopys.synthesis.texts import TextSampler
from rukopys.synthesis.typesetting import typeset_prose
from rukopys.text.normalization import normalize_text

_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 30)
_CIRCLE = np.c_[np.cos(_CIRCLE_ANGLES), np.sin(_CIRCLE_ANGLES)]
_SQUARE = get_box_corners([-1, -1, 1, 1])[[0, 1, 2, 3, 0]]


class _Figure(NamedTuple):
    """`captions` are centers for words, which are at most `caption_width` wide."""

    paths: list[Points]
    captions: Points = np.empty((0, 2))
    caption_width: float = 0.0


def draw_figure(
    canvas: Canvas,
    box: Boxes,
    region_type: str,
    renderer: GlyphRenderer,
    x_height: float,
    text_sampler: TextSampler,
) -> None:
    """Draw a plot or a diagram for a `graph`; for an `image`, a drawing or an ornament."""
    rng, origin, size = canvas.rng, box[:2], box[2:] - box[:2]
    if region_type == "graph":
        samplers = _sample_plot, _sample_plot, _sample_diagram, _sample_diagram, _sample_bars
        figure = samplers[rng.integers(len(samplers))](rng, size / x_height)
    elif rng.random() < 0.25:
        figure = _Figure([])
        _draw_ornament(canvas, box, x_height)
    else:
        figure = _sample_polygons(rng) if rng.random() < 0.6 else _sample_sketch(rng)
    layer, tremor = str(rng.choice(["writer", "pencil"])), rng.uniform(0, 0.25)
    for path in figure.paths:
        canvas.draw_path(layer, origin + path * size, x_height, tremor)
    max_width = figure.caption_width * size[0]
    for x, y in origin + figure.captions * size:
        text = text_sampler.sample_prose(rng, max(1, int(max_width / x_height / 1.6)))
        text = text or str(rng.integers(10))
        drawing = typeset_prose(text_sampler.script.reorder_text(text), renderer, rng)
        ink = rasterize_drawing(drawing, renderer.style, rng, 0.9 * x_height)
        if ink.width < 1.1 * max_width:
            line = canvas.draw_line(ink, "writer", x - ink.width / 2, y)
            canvas.annotations.append(replace(line, text=normalize_text(text), is_cell=True))
    if size.min() > 6 * x_height and not len(figure.captions):
        for path in figure.paths[:: 1 + len(figure.paths) // int(rng.integers(4, 14))]:
            x, y = origin + path[rng.integers(len(path))].clip(0.06, 0.88) * size
            letter = renderer.render_word(choose_text("ABCDMKOxyt0123456", rng))
            ink = rasterize_drawing(letter, renderer.style, rng, 0.8 * x_height)
            canvas.draw_line(ink, "writer", x, y + x_height)
    canvas.annotations.append(RegionAnnotation(region_type, "", get_box_corners(box)))


def _build_arrow(start: Points, end: Points, size: Points) -> list[Points]:
    """`size` is the unit square's, in x-heights."""
    direction = (end - start) * size
    direction /= np.hypot(*direction) + 1e-6
    barbs = np.array([[-0.4], [0.4]]) * direction[::-1] * np.array([1, -1]) - 0.9 * direction
    return [np.array([start, end]), np.insert(end + barbs / size, 1, end, axis=0)]


def _sample_plot(rng: Generator, size: Points) -> _Figure:
    """Axes with ticks, and curves. A flat box gets a number line."""
    x, y = rng.uniform(0.05, 0.6), rng.uniform(0.4, 0.92)
    paths = _build_arrow(np.array([0, y]), np.array([1, y]), size)
    tick_x, tick_y = (0.35 / size).tolist()
    ticks = np.arange(0.08, 0.95, rng.uniform(0.06, 0.25)).tolist()
    paths += [np.array([[tick, y - tick_y], [tick, y + tick_y]]) for tick in ticks]
    if size[1] > 8:
        paths += _build_arrow(np.array([x, 1]), np.array([x, 0]), size)
        paths += [np.array([[x - tick_x, tick], [x + tick_x, tick]]) for tick in ticks]
    for _ in range(rng.integers(1, 4)):
        point_count = int(rng.choice([4, 7, 30, 30]))
        xs = np.linspace(rng.uniform(0.03, 0.4), rng.uniform(0.6, 0.97), point_count)
        ys = np.polyval(rng.normal(0, 1, rng.integers(2, 6)), 2 * xs - 1)
        paths.append(np.c_[xs, 0.05 + rng.uniform(0.4, 0.85) * (ys - ys.min()) / np.ptp(ys)])
    return _Figure(paths)


def _sample_bars(rng: Generator, size: Points) -> _Figure:
    """A bar chart, some of it hatched."""
    paths: list[Points] = [np.array([[0.05, 0], [0.05, 0.9], [1, 0.9]])]
    lefts, step = np.linspace(0.1, 0.95, rng.integers(3, 8), endpoint=False, retstep=True)
    for left in lefts:
        right, top = left + 0.7 * step, rng.uniform(0.05, 0.75)
        paths.append(np.array([[left, 0.9], [left, top], [right, top], [right, 0.9]]))
        if rng.random() < 0.4:
            ys = np.arange(top, 0.85, 0.8 / size[1])
            paths += [np.array([[left, y + 0.05], [right, y]]) for y in ys]
    return _Figure(paths)


def _sample_diagram(rng: Generator, size: Points) -> _Figure:
    """Captions on a grid, usually in frames, and arrows between them."""
    counts = (size / rng.uniform((5, 4.5), (18, 9))).astype(int).clip((2, 1), 4)
    cells = np.argwhere(np.ones(counts))
    cells = cells[np.sort(rng.permutation(len(cells))[: max(2, int(0.8 * len(cells)))])]
    centers = (cells + rng.uniform(0.43, 0.57, cells.shape)) / counts
    radii = np.minimum(rng.uniform(0.3, 0.42, 2) / counts, np.array([99, 2.2]) / size)
    frames = [_SQUARE, _SQUARE, _CIRCLE, None][rng.integers(4)]
    paths = [] if frames is None else [center + frames * radii for center in centers]
    for index, center in enumerate(centers[1:], start=1):
        distances = np.hypot(*((centers[:index] - center) * counts).T)
        source = centers[(distances + rng.random(index)).argmin()]
        inset = (center - source) / np.abs((center - source) / radii).max()
        paths += _build_arrow(source + inset, center - inset, size)[: 1 + (rng.random() < 0.8)]
    return _Figure(paths, centers, float(1.8 * radii[0]))


def _sample_polygons(rng: Generator) -> _Figure:
    """Closed polygons, inscribed in one ellipse, as in a geometry problem."""
    paths: list[Points] = []
    for _ in range(rng.integers(1, 4)):
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.choice([3, 4, 5, 30])))
        paths.append(np.c_[np.cos(angles), np.sin(angles)][[*range(len(angles)), 0]])
    return _Figure(_fit_paths(paths))


def _sample_sketch(rng: Generator) -> _Figure:
    """Freehand closed curves."""
    paths: list[Points] = []
    for _ in range(rng.integers(2, 9)):
        harmonics = np.sin(np.outer(_CIRCLE_ANGLES, [2, 3, 5]) + rng.uniform(0, 6, 3))
        radii = rng.uniform(0.2, 1) * (1 + harmonics @ rng.normal(0, 0.2, 3))
        paths.append(rng.normal(0, 0.45, 2) + _CIRCLE * radii[:, None])
    return _Figure(_fit_paths(paths))


def _fit_paths(paths: list[Points]) -> list[Points]:
    points = np.concatenate(paths)
    low, size = points.min(axis=0), np.ptp(points, axis=0) + 1e-3
    return [0.06 + 0.88 * (path - low) / size for path in paths]


def _draw_ornament(canvas: Canvas, box: Boxes, x_height: float) -> None:
    left, top, right, bottom = box.clip(0).astype(int)
    for layer in ("teacher", "stamp"):
        patch = canvas.layers[layer][top:bottom, left:right]
        if patch.size:
            cell_size = x_height * canvas.rng.uniform(0.4, 3)
            pattern = sample_smooth_noise(canvas.rng, patch.shape, cell_size)
            np.maximum(patch, (pattern * 900).clip(0, 255).astype(np.uint8), out=patch)
