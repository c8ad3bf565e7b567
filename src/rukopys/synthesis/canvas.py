"""A page under construction: one ink layer per pen, and the annotations so far."""

from collections import defaultdict

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import GrayImage, Points
from rukopys.datasets.samples import RegionAnnotation
from rukopys.synthesis.ink import RasterLine, overlay_coverage


class Canvas:
    """Lengths are in pixels. A layer is named `writer`, `teacher`, `pencil`, `print` or `stamp`."""

    def __init__(self, shape: tuple[int, int], rng: Generator) -> None:
        self.shape, self.rng = shape, rng
        self.layers: dict[str, GrayImage] = defaultdict(lambda: np.zeros(shape, np.uint8))
        self.annotations: list[RegionAnnotation] = []
        self.rules: list[Points] = []
        self.box_padding = rng.uniform(0.0, 0.3)  # x-heights; the simulated annotator's habit

    def draw_line(
        self,
        ink: RasterLine,
        layer: str,
        x: float,
        y: float,
        slope: float = 0.0,
        waviness: float = 0.0,
    ) -> RegionAnnotation:
        """Draw `ink` with its left end at `x` and its center at `y`. `waviness` is in x-heights.

        Returns its geometry with no text. The caller adds it to `annotations` if it is a label.
        """
        height, width = ink.coverage.shape
        columns = np.arange(width, dtype=np.float32)
        phase, period = self.rng.uniform(0, 2 * np.pi), self.rng.uniform(4, 14) * ink.x_height
        wave = waviness * ink.x_height * np.sin(columns / period + phase)
        dy = slope * (columns - width / 2) + wave
        padding = int(np.abs(dy).max()) + 1
        rows = np.arange(-padding, height + padding, dtype=np.float32)[:, None]
        source_xs, source_ys = np.tile(columns, (len(rows), 1)), rows - dy.astype(np.float32)
        warped = cv2.remap(ink.coverage, source_xs, source_ys, cv2.INTER_LINEAR)
        left, top = round(x - ink.left), round(y - ink.center_y) - padding
        overlay_coverage(self.layers[layer], warped, left, top)
        xs = np.linspace(ink.left, ink.right, max(2, int(ink.width / ink.x_height)))
        ys = padding + ink.center_y + np.interp(xs, columns, dy)
        _, ink_top, _, ink_height = cv2.boundingRect((warped > 50).view(np.uint8))
        extents = np.array([ys.min() - ink_top, ink_top + ink_height - ys.max()])
        extents = extents.clip(0.9 * ink.x_height)
        # Annotators clip long ascenders and descenders.
        extents = np.minimum(extents, 0.6 * extents + 0.5 * ink.x_height)
        above, below = extents + ink.x_height * self.rng.normal(self.box_padding, 0.1, 2)
        before, after = ink.x_height * self.rng.normal(0.3 + self.box_padding, 0.1, 2)
        centerline, margins = np.c_[xs + left, ys + top], np.array([before, above, after, below])
        return RegionAnnotation("handwritten", "", centerline, ink.x_height, margins)

    def draw_path(self, layer: str, path: Points, x_height: float, tremor: float = 0.12) -> None:
        """Draw a polyline a tenth of `x_height` thick. `tremor` displaces a short path's points."""
        noise = self.rng.normal(0, tremor * x_height, path.shape)
        fixed_point = ((path + noise if len(path) < 10 else path) * 16).astype(np.int32)
        thickness = max(1, round(0.1 * x_height))
        cv2.polylines(self.layers[layer], [fixed_point], False, 220, thickness, cv2.LINE_AA, 4)

    def draw_rule(self, layer: str, ends: Points, x_height: float, tremor: float = 0.12) -> None:
        """Draw a straight line that separates cells or columns."""
        start, end = ends + self.rng.normal(0, tremor * x_height, (2, 2))
        self.rules.append(np.linspace(start, end, 12))
        self.draw_path(layer, self.rules[-1], x_height * self.rng.uniform(0.5, 1.7))

    def find_free_y(self, left: float, right: float, y: float, x_height: float) -> float:
        """Return the first y, from `y` down, at which a line would not collide with another."""
        obstacles = [
            (np.interp((left + right) / 2, line.points[:, 0], line.points[:, 1]), line.x_height)
            for line in self.annotations
            if line.is_line
            and line.points[0, 0] < right + x_height
            and line.points[-1, 0] > left - x_height
        ]
        for other_y, other_x_height in sorted(obstacles):
            clearance = 0.9 * (x_height + other_x_height)
            if abs(other_y - y) < clearance:
                y = float(other_y + clearance)
        return y
