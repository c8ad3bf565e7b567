"""Vector text before rasterization: pen strokes and font bitmaps. Lengths are in x-heights."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from rukopys.arrays import GrayImage, Points

BITMAP_X_HEIGHT = 22  # pixels, in a font's glyph bitmaps


class GlyphBitmap(NamedTuple):
    """`x` and `y` locate the top left corner of `coverage`."""

    coverage: GrayImage
    x: float
    y: float
    scale: float = 1.0


@dataclass
class Drawing:
    """y points up from the baseline. A stroke is a sequence of spline control points."""

    strokes: list[Points] = field(default_factory=list)
    bitmaps: list[GlyphBitmap] = field(default_factory=list)
    width: float = 0.0

    def add_drawing(self, other: "Drawing", x: float, y: float = 0.0, scale: float = 1.0) -> None:
        """Scale `other`, and put its origin at (x, y)."""
        offset = np.array([x, y])
        self.strokes += [stroke * scale + offset for stroke in other.strokes]
        self.bitmaps += [
            GlyphBitmap(each.coverage, each.x * scale + x, each.y * scale + y, each.scale * scale)
            for each in other.bitmaps
        ]
        self.width = max(self.width, x + other.width * scale)


@dataclass(frozen=True)
class WritingStyle:
    """How a drawing is spaced and rasterized.

    slant: x shift per unit of height.
    stretch: horizontal scale.
    jitter: random drift of the baseline and of the letter size, from 0 to 1.
    smoothing: low-pass filtering of the pen's path, as in fast writing, from 0 to 1.
    axis_lag: delay of x against y, in path samples; it opens sharp turns into loops.
    """

    space_width: float
    stroke_width: float
    slant: float = 0.0
    stretch: float = 1.0
    jitter: float = 0.0
    smoothing: float = 0.0
    axis_lag: float = 0.0
    is_printed: bool = False


class GlyphRenderer(Protocol):
    """One writer or one typeface."""

    style: WritingStyle

    def render_word(self, word: str) -> Drawing: ...
