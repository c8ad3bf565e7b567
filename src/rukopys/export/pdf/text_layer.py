"""A page's invisible text, as content stream operators in the pixels of its image."""

import math
from collections.abc import Iterator
from statistics import median

import numpy as np

from rukopys.arrays import FloatArray, Points
from rukopys.document.page import Page
from rukopys.document.regions import Region
from rukopys.export.geometry import get_baseline
from rukopys.export.pdf.font import FONT_NAME, GLYPH_ADVANCE
from rukopys.text.direction import reorder_right_to_left

# Poppler assembles only level text, and splits a line whose words differ in baseline. So a line is
# drawn level, unless its ends are then this many font sizes from their ink. It is then drawn at
# its true angle, and carries its text as `ActualText`.
_MAX_LEVEL_DRIFT = 0.3
_WORD_GAP = 0.3  # font sizes; a wider gap would be taken for one between columns


def render_text_layer(page: Page) -> str:
    """Return "" if the page has no recognized text. The y axis points down."""
    lines = [line for region in page.regions for line in region.lines if not line.is_embedded]
    if not lines:
        return ""
    dx, dy = np.sum([np.subtract(each[-1], each[0]) for each in map(get_baseline, lines)], axis=0)
    page_angle = round(math.atan2(dy, dx) / (math.pi / 2)) * math.pi / 2
    font_size = _choose_font_size(lines, page_angle)
    operators = [f"/Span <</Lang {_encode_string(page.language or '')}>> BDC"]
    for line in lines:
        is_right_to_left = page.is_right_to_left and line.type != "formula"
        operators += _draw_line(line, page_angle, font_size, is_right_to_left)
    return "\n".join([*operators, "EMC"])


def _choose_font_size(lines: list[Region], page_angle: float) -> float:
    """Poppler keeps lines in order, as one block, if they are under 1.5 font sizes apart."""
    height = max(1.0, median(map(_get_line_height, lines)))
    depths = [np.mean(get_baseline(line) @ _get_axes(page_angle)[1]) for line in lines]
    steps = [step for step in np.diff(depths) if step > height / 2] or [0]
    return float(np.clip(0.9 * median(steps), 0.7 * height, 1.4 * height))


def _get_line_height(line: Region) -> float:
    return (
        math.dist(line.polygon[0], line.polygon[-1])
        if line.polygon
        else line.bbox[3] - line.bbox[1]
    )


def _draw_line(
    line: Region, page_angle: float, font_size: float, is_right_to_left: bool
) -> Iterator[str]:
    texts, baselines = _list_words(line, is_right_to_left)
    axes = _get_axes(page_angle)
    is_level = is_right_to_left or np.ptp(baselines @ axes[1]) < 2 * _MAX_LEVEL_DRIFT * font_size
    # PDFium sorts the pieces of an upside-down line from the left.
    if not (is_level := is_level and abs(page_angle) != math.pi):
        dx, dy = baselines[-1, 1] - baselines[0, 0]
        axes, text = _get_axes(math.atan2(dy, dx)), " ".join(texts)
        yield f"/Span <</ActualText {_encode_string(text + ' ')}>> BDC"
        texts, baselines = [text], np.array([[baselines[0, 0], baselines[-1, 1]]])
    (starts, ends), depths = (baselines @ axes[0]).T, (baselines @ axes[1]).mean(axis=1)
    depth = (depths.min() + depths.max()) / 2
    ends[:-1] = starts[1:] - _WORD_GAP * font_size
    yield f"BT 3 Tr /{FONT_NAME} 1 Tf"
    for text, start, end in zip(texts, starts, ends, strict=True):
        scale = max(end - start, 1) / (GLYPH_ADVANCE * len(text))
        matrix = *scale * axes[0], *-font_size * axes[1], *np.array([start, depth]) @ axes
        yield f"{' '.join(f'{value:.1f}' for value in matrix)} Tm <{_encode_text(text + ' ')}> Tj"
    yield "ET" if is_level else "ET EMC"


def _get_axes(angle: float) -> FloatArray:
    """Return the unit vectors along a line, and down from it."""
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def _list_words(line: Region, is_right_to_left: bool) -> tuple[list[str], Points]:
    """Return the words as drawn, from the left, and their baselines' (words, 2, 2) ends."""
    texts, baselines = [word.text for word in line.words], [word.baseline for word in line.words]
    if not (baselines and all(baselines)):  # an edited line is one word
        texts, baselines = (
            [" ".join(line.text.split())],
            [(get_baseline(line)[0], get_baseline(line)[-1])],
        )
    if is_right_to_left:
        texts, baselines = [reorder_right_to_left(text)[0] for text in texts[::-1]], baselines[::-1]
    return texts, np.array(baselines, float)


def _encode_text(text: str) -> str:
    """The font has codes only for the Basic Multilingual Plane."""
    return "".join(f"{code if code <= 0xFFFF else 0xFFFD:04X}" for code in map(ord, text))


def _encode_string(text: str) -> str:
    return f"<FEFF{_encode_text(text)}>"
