"""Drawing tables: grids of words and numbers, and column arithmetic."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rukopys.arrays import Boxes, FloatArray
from rukopys.datasets.samples import RegionAnnotation
from rukopys.geometry.boxes import compute_bounding_box, get_box_corners
from rukopys.synthesis.canvas import Canvas
from rukopys.synthesis.drawing import GlyphRenderer
from rukopys.synthesis.ink import RasterLine, rasterize_drawing
from rukopys.synthesis.texts import TextSampler
from rukopys.synthesis.typesetting import typeset_prose
from rukopys.text.normalization import normalize_text

_MAX_ARITHMETIC_WIDTH = 20  # x-heights


@dataclass
class TableWriter:
    """Draws one table into a box. `x_height` is in pixels."""

    canvas: Canvas
    renderer: GlyphRenderer
    x_height: float
    text_sampler: TextSampler

    def draw_table(self, box: Boxes) -> None:
        first_cell = len(self.canvas.annotations)
        is_narrow = box[2] - box[0] < _MAX_ARITHMETIC_WIDTH * self.x_height
        is_arithmetic = is_narrow and self.canvas.rng.random() < 0.9
        rows = self._draw_arithmetic(box) if is_arithmetic else self._draw_grid(box)
        if not (cells := self.canvas.annotations[first_cell:]):
            return
        if is_arithmetic:
            box = compute_bounding_box([cell.box for cell in cells])
        text = "\n".join(" | ".join(row) for row in rows if any(row))
        margins = np.full(4, 0.4 * self.x_height)
        table = RegionAnnotation("table", text, get_box_corners(box), margins=margins)
        self.canvas.annotations.append(table)

    @property
    def _layer(self) -> str:
        return "print" if self.renderer.style.is_printed else "writer"

    def _draw_grid(self, box: Boxes) -> list[list[str]]:
        rng, (left, top, right, bottom) = self.canvas.rng, box
        self.x_height = min(self.x_height, (bottom - top) / 5.5)
        column_count = int((right - left) / self.x_height / rng.uniform(7, 26))
        is_numeric = rng.random(np.clip(column_count, 2, 8)) < rng.choice([0, 0.3, 0.9])
        is_numeric[0] |= rng.random() < 0.25
        widths = rng.uniform(1, 2.5, len(is_numeric)) * np.where(is_numeric, 0.45, 1)
        xs = left + (right - left) * np.r_[0, np.cumsum(widths)] / widths.sum()
        has_row_rules = rng.random() < 0.8
        max_line_count = 4 if has_row_rules and rng.random() < 0.45 else 1
        spacing, padding = self.x_height * rng.uniform(2.4, 3.6), rng.uniform(0.05, 0.8)
        alignment, max_digit_count = rng.choice([0, 0, 0.5]), int(rng.integers(1, 5))
        ys, rows = [top], list[list[str]]()
        while (capacity := int((bottom - ys[-1]) / spacing - padding)) >= 1 or not rows:
            line_count = min(capacity, int(rng.integers(1, max_line_count + 1))) if rows else 1
            line_ys = ys[-1] + spacing * (np.arange(line_count) + 0.5 + padding / 2)
            row: list[str] = []
            for (start, end), has_numbers in zip(pairwise(xs), is_numeric, strict=True):
                digit_count = int(rng.integers(1, max_digit_count + 1))
                count = 1 if has_numbers else int(rng.integers(1, line_count + 1))
                is_empty = bool(rows) and rng.random() < 0.08
                texts = [
                    self._fill_cell(start, end, y, alignment, digit_count * int(has_numbers))
                    for y in line_ys[: 0 if is_empty else count]
                ]
                texts = list(filter(None, texts))
                self._number_cell(len(texts), len(rows), len(row))
                row.append(" ".join(texts))
            rows.append(row[::-1] if self.text_sampler.script.is_right_to_left else row)
            ys.append(ys[-1] + spacing * (line_count + padding))
        box[3] = ys[-1]
        self._draw_grid_rules(xs, np.array(ys), has_row_rules)
        return rows

    def _draw_grid_rules(self, xs: FloatArray, ys: FloatArray, has_row_rules: bool) -> None:
        rng = self.canvas.rng
        border = slice(None) if rng.random() < 0.6 else slice(1, -1)
        has_column_rules = not has_row_rules or rng.random() < 0.93
        rules = [[(x, ys[0]), (x, ys[-1])] for x in xs[border] if has_column_rules]
        rules += [[(xs[0], y), (xs[-1], y)] for y in (ys[border] if has_row_rules else ys[1:2])]
        is_printed = self.renderer.style.is_printed or rng.random() < 0.3
        layer = "print" if is_printed else str(rng.choice(["writer", "pencil"]))
        for rule in rules:
            self.canvas.draw_rule(layer, np.array(rule), self.x_height, 0 if is_printed else 0.15)

    def _fill_cell(
        self, left: float, right: float, y: float, alignment: float, digit_count: int
    ) -> str:
        """Write a number of `digit_count` digits, or else words. Returns "" if nothing fits."""
        rng, max_width = self.canvas.rng, right - left - self.x_height
        max_length = int(max_width / (1.3 * self.x_height * self.renderer.style.stretch))
        for _ in range(4):
            text = str(rng.integers(10 ** max(digit_count, 1)))
            if not digit_count and max_length > 3:
                length = max(4, int(max_length * rng.uniform(0.5, 1)))
                text = self.text_sampler.sample_prose(rng, length) or text
            ink = self._rasterize_text(text)
            if ink.width <= max_width:
                x = left + self.x_height / 2 + alignment * (max_width - ink.width)
                return self._draw_cell(text, ink, x, y)
            max_length = int(0.7 * max_length)
        return ""

    def _draw_arithmetic(self, box: Boxes) -> list[list[str]]:
        """A sum or a product, a long division, or a factorization."""
        rng, (left, top, right, bottom) = self.canvas.rng, box
        row_count = max(3, round((bottom - top) / (self.x_height * rng.uniform(2.6, 3.6))))
        spacing = (bottom - top) / row_count
        self.x_height = min(self.x_height, spacing / 2.3)
        divisor_count = int(rng.choice([0, 0, 2, 2, row_count - 1]))
        edge_x = left + (right - left) * (0.58 if divisor_count else 0.85)
        max_digit_count = int(np.clip((edge_x - left) / self.x_height / 1.7, 1, 6))
        has_underlines, rows = divisor_count < row_count - 1, []
        for row in range(row_count):
            y = top + spacing * (row + 0.5)
            text = self._sample_operand(max_digit_count)
            ink = self._rasterize_text(text)
            indent = rng.uniform(0.3, 1.8 if has_underlines and row > 1 else 0.6) * self.x_height
            x = edge_x - ink.width - indent
            rows.append([self._draw_cell(text, ink, x, y)])
            self._number_cell(1, row, 0)
            if row < divisor_count:
                text = self._sample_operand(max(1, max_digit_count - 2))
                divisor_x = edge_x + self.x_height * rng.uniform(0.4, 0.9)
                rows[-1].append(self._draw_cell(text, self._rasterize_text(text), divisor_x, y))
                self._number_cell(1, row, 1)
            if has_underlines and row % 2 and row < row_count - 1:
                rule = np.array([[x - self.x_height, y], [edge_x, y]]) + np.array([0, spacing / 2])
                self.canvas.draw_rule(self._layer, rule, self.x_height)
                sign = self._rasterize_text("-" if divisor_count else str(rng.choice([*"+-×"])))
                sign_x = x - sign.width - self.x_height * rng.uniform(0.2, 1)
                self.canvas.draw_line(sign, self._layer, sign_x, y - spacing / 2)
        if divisor_count:
            end_y = top + spacing * (2 if has_underlines else row_count)
            rules = [
                [(edge_x, top), (edge_x, end_y)],
                [(edge_x, top + spacing), (right, top + spacing)],
            ]
            for ends in rules[: 1 + has_underlines]:
                self.canvas.draw_rule(self._layer, np.array(ends), self.x_height)
        return rows

    def _sample_operand(self, max_digit_count: int) -> str:
        rng = self.canvas.rng
        digits = str(
            rng.integers(10 ** int(rng.integers(max_digit_count // 2, max_digit_count) + 1))
        )
        comma = int(rng.integers(1, 3 * len(digits)))
        return f"{digits[:comma]},{digits[comma:]}" if comma < len(digits) else digits

    def _number_cell(self, line_count: int, row: int, column: int) -> None:
        """Record the position of the last `line_count` lines drawn."""
        annotations = self.canvas.annotations
        for index in range(len(annotations) - line_count, len(annotations)):
            annotations[index] = replace(annotations[index], cell=(row, column))

    def _rasterize_text(self, text: str) -> RasterLine:
        rng = self.canvas.rng
        drawing = typeset_prose(self.text_sampler.script.reorder_text(text), self.renderer, rng)
        return rasterize_drawing(drawing, self.renderer.style, rng, self.x_height)

    def _draw_cell(self, text: str, ink: RasterLine, x: float, y: float) -> str:
        line = self.canvas.draw_line(ink, self._layer, x, y)
        line_type = "printed" if self.renderer.style.is_printed else "handwritten"
        text = normalize_text(text)
        self.canvas.annotations.append(replace(line, type=line_type, text=text, is_cell=True))
        return text
