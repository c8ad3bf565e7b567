"""Rendering with a font: script faces as handwriting, the others as print or typewriting."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from rukopys.synthesis.drawing import BITMAP_X_HEIGHT, Drawing, GlyphBitmap, WritingStyle
from rukopys.synthesis.pen import PenRenderer, has_templates
from rukopys.text.homoglyphs import restore_latin
from rukopys.text.normalization import LATIN_TO_CYRILLIC

_UNASSIGNED_CHARACTER = "\U000f0000"


class FontGlyph(NamedTuple):
    bitmap: GlyphBitmap
    advance: float  # x-heights


class Font:
    """A font file, scaled so that most `letters` are `BITMAP_X_HEIGHT` pixels high."""

    def __init__(self, path: Path, style: str, letters: str, missing_characters: str = "") -> None:
        self.style = style
        self.missing_characters = missing_characters
        reference = ImageFont.truetype(path, 100)
        self.family = reference.getname()[0] or ""
        boxes = np.array([reference.getbbox(letter, anchor="ls") for letter in letters])
        x_height = max(20.0, float(np.quantile(-boxes[:, 1], 0.35)))
        self._face = ImageFont.truetype(path, 100 * BITMAP_X_HEIGHT / x_height)
        self._notdef_coverage = self._rasterize(_UNASSIGNED_CHARACTER).bitmap.coverage
        self._glyphs: dict[str, FontGlyph | None] = {}

    def get_glyph(self, character: str) -> FontGlyph | None:
        """Return None if the font lacks `character`."""
        if character not in self._glyphs:
            glyph = self._rasterize(character)
            coverage = glyph.bitmap.coverage
            is_blank = not coverage.any() or np.array_equal(coverage, self._notdef_coverage)
            is_missing = is_blank or character in self.missing_characters
            self._glyphs[character] = None if is_missing else glyph
        if self._glyphs[character] is None and character in LATIN_TO_CYRILLIC.values():
            return self.get_glyph(restore_latin(character))
        return self._glyphs[character]

    def can_write(self, letters: str) -> bool:
        """The pen supplies a few missing letters, if it has templates for them."""
        missing = "".join(letter for letter in letters if not self.get_glyph(letter))
        return len(missing) < len(letters) / 4 and has_templates(missing)

    def _rasterize(self, character: str) -> FontGlyph:
        left, top, right, bottom = map(int, self._face.getbbox(character, anchor="ls"))
        image = Image.new("L", (right - left + 1, bottom - top + 1))
        ImageDraw.Draw(image).text((-left, -top), character, 255, self._face, anchor="ls")
        bitmap = GlyphBitmap(np.asarray(image), left / BITMAP_X_HEIGHT, -top / BITMAP_X_HEIGHT)
        return FontGlyph(bitmap, self._face.getlength(character) / BITMAP_X_HEIGHT)


class FontRenderer:
    def __init__(self, rng: Generator, font: Font, is_printed: bool) -> None:
        self.rng = rng
        self.font = font
        self.fallback = PenRenderer(rng, [])  # for the symbols that the font lacks
        is_joined, is_typewriter = font.style == "joined cursive", font.style == "typewriter"
        self.tracking = 0.0 if is_joined else rng.uniform(-0.06, 0.12)
        if is_printed:
            if rng.random() < 0.06:
                self.tracking = rng.uniform(0.2, 0.5)
            self.position_sigma = rng.uniform(0, 0.04) * is_typewriter
            self.style = WritingStyle(
                space_width=(1.2 if is_typewriter else rng.uniform(0.45, 1.2)) + 2 * self.tracking,
                stroke_width=0.13,
                slant=0.22 if rng.random() < 0.08 else 0.0,
                stretch=rng.uniform(0.75, 1.15),
                is_printed=True,
            )
        else:
            self.position_sigma = rng.uniform(0, 0.06)
            self.style = WritingStyle(
                space_width=rng.uniform(0.7, 1.8),
                stroke_width=0.13,
                slant=rng.normal(0.0 if is_joined else 0.15, 0.2),
                stretch=float(np.exp(rng.normal(0.05, 0.17))),
                jitter=rng.uniform(0.3, 1.0),
            )

    def render_word(self, word: str) -> Drawing:
        drawing = Drawing()
        offsets = self.rng.normal(0, self.position_sigma, (len(word), 2))
        for character, (dx, dy) in zip(word, offsets, strict=True):
            if glyph := self.font.get_glyph(character):
                coverage, x, y, _ = glyph.bitmap
                drawing.bitmaps.append(GlyphBitmap(coverage, x + drawing.width + dx, y + dy))
                drawing.width += glyph.advance + self.tracking
            elif has_templates(character):
                drawing.add_drawing(self.fallback.render_word(character), drawing.width + 0.15)
                drawing.width += 0.15
        return drawing
