"""The real text of a PDF page, as PDFium extracts it."""

import ctypes
import unicodedata
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from rukopys.arrays import Boxes
from rukopys.geometry.boxes import compute_bounding_box
from rukopys.text.escaping import replace_unprintable

_TEXT_OBJECT, _IMAGE_OBJECT = 1, 3  # FPDF_PAGEOBJ_TEXT, FPDF_PAGEOBJ_IMAGE
_INVISIBLE = 3  # FPDF_TEXTRENDERMODE_INVISIBLE
_MAX_UNMAPPED_FRACTION = 0.3
_SOFT_HYPHENS = {0x02: "-", 0xFFFE: "-"}  # how PDFium reports a hyphen at the end of a line


class EmbeddedWord(NamedTuple):
    text: str
    box: Boxes


type EmbeddedLine = list[EmbeddedWord]


def take_visible_text(page: Any, size: tuple[int, int]) -> list[EmbeddedLine]:
    """Return the page's lines, with boxes in an image of `size`, and hide them from rendering.

    Invisible text is some tool's reading, and is ignored. Text whose font does not say which
    characters it draws is left to be recognized.
    """
    from pypdfium2 import raw

    text_objects = _list_visible_text(page)
    if not text_objects:
        return []
    addresses = {ctypes.addressof(each.raw.contents) for each in text_objects}
    text_page, rows, characters, unmapped_count = page.get_textpage(), [], [], 0
    for index in range(text_page.count_chars()):
        code = raw.FPDFText_GetUnicode(text_page, index)
        owner = raw.FPDFText_GetTextObject(text_page, index)
        character = _SOFT_HYPHENS.get(code) or chr(code)
        if character.isspace():
            characters.append((" ", None))
        elif owner and ctypes.addressof(owner.contents) in addresses:
            characters.append((character, text_page.get_charbox(index, loose=True)))
            is_unmapped = unicodedata.category(character) in ("Cc", "Co", "Cn") or code == 0xFFFD
            unmapped_count += is_unmapped or raw.FPDFText_HasUnicodeMapError(text_page, index) == 1
        if character == "\n" or code in _SOFT_HYPHENS:
            rows.append(characters)
            characters = []
    rows.append(characters)
    if unmapped_count > _MAX_UNMAPPED_FRACTION * sum(map(len, rows)):
        return []
    for text_object in text_objects:
        raw.FPDFPageObj_SetIsActive(text_object, False)
    return list(filter(None, (_group_words(row, page, size) for row in rows)))


def _list_visible_text(page: Any) -> list[Any]:
    """Text that a later picture of the whole page covers is as invisible as render mode 3."""
    from pypdfium2 import raw

    width, height = page.get_size()
    visible = []
    for page_object in page.get_objects([_TEXT_OBJECT, _IMAGE_OBJECT]):
        if page_object.type == _TEXT_OBJECT:
            if raw.FPDFTextObj_GetTextRenderMode(page_object) != _INVISIBLE:
                visible.append(page_object)
        elif visible and not page_object.level:
            left, bottom, right, top = page_object.get_bounds()
            is_whole_page = (right - left) * (top - bottom) > 0.9 * width * height
            if is_whole_page and _is_opaque(page_object):
                visible.clear()
    return visible


def _is_opaque(image: Any) -> bool:
    pixels = image.get_bitmap(render=True, scale_to_original=False).to_numpy()
    return pixels.shape[2:] != (4,) or bool(pixels[..., 3].mean() > 240)


def _group_words(
    characters: list[tuple[str, Any]], page: Any, size: tuple[int, int]
) -> EmbeddedLine:
    from pypdfium2 import raw

    def map_point(x: float, y: float) -> tuple[int, int]:
        column, row = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page, 0, 0, *size, 0, x, y, column, row)
        return column.value, row.value

    words = []
    for is_space, run in groupby(characters, key=lambda item: item[1] is None):
        if not is_space:
            texts, boxes = zip(*run, strict=True)
            corners = [
                map_point(x, y) for x, y in compute_bounding_box(boxes).reshape(2, 2).tolist()
            ]
            # PDFium may give a character beyond the BMP as two surrogates.
            text = "".join(texts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            words.append(
                EmbeddedWord(
                    replace_unprintable(text),
                    compute_bounding_box(corners).clip(0, np.tile(size, 2)),
                )
            )
    return words
