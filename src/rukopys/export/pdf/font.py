"""The text layer's font. A character's code is its UTF-16 code unit, and no glyph is ever seen."""

import io
from itertools import batched

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pikepdf import Dictionary, Name, Object, Pdf

FONT_NAME = "RukopysBlank"
GLYPH_ADVANCE = 0.5  # of every character, as a fraction of the font size
_ADVANCE_UNITS, _ASCENT, _DESCENT = round(1000 * GLYPH_ADVANCE), 750, -200


def add_font(pdf: Pdf) -> Object:
    name = Name(f"/{FONT_NAME}")
    descriptor = Dictionary(
        Type=Name.FontDescriptor,
        FontName=name,
        Flags=5,  # fixed pitch, symbolic
        FontBBox=[0, _DESCENT, _ADVANCE_UNITS, _ASCENT],
        ItalicAngle=0,
        Ascent=_ASCENT,
        Descent=_DESCENT,
        CapHeight=_ASCENT,
        StemV=80,
        FontFile2=pdf.make_stream(_build_font_file()),
    )
    descendant = Dictionary(
        Type=Name.Font,
        Subtype=Name.CIDFontType2,
        BaseFont=name,
        CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
        FontDescriptor=pdf.make_indirect(descriptor),
        DW=_ADVANCE_UNITS,
        CIDToGIDMap=pdf.make_stream(b"\0\1" * 0x10000),
    )
    font = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=name,
        Encoding=Name("/Identity-H"),
        DescendantFonts=[pdf.make_indirect(descendant)],
        ToUnicode=pdf.make_stream(_build_unicode_map()),
    )
    return pdf.make_indirect(font)


def _build_unicode_map() -> bytes:
    """A range may vary only in its last byte, and a block holds at most 100 ranges."""
    ranges = [
        f"<{high:02X}00> <{high:02X}FF> <{high:02X}00>" for high in range(256) if high >> 3 != 0x1B
    ]
    lines = [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <0000> <FFFF> endcodespacerange",
    ]
    for block in batched(ranges, 100):
        lines += [f"{len(block)} beginbfrange", *block, "endbfrange"]
    lines.append("endcmap CMapName currentdict /CMap defineresource pop end end")
    return "\n".join(lines).encode()


def _build_font_file() -> bytes:
    """One rectangle serves as the glyph of every character."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, _DESCENT))
    for corner in ((0, _ASCENT), (_ADVANCE_UNITS, _ASCENT), (_ADVANCE_UNITS, _DESCENT)):
        pen.lineTo(corner)
    pen.closePath()
    glyph_names, builder = [".notdef", "box"], FontBuilder(1000)
    builder.setupGlyphOrder(glyph_names)
    builder.setupCharacterMap({0x20: "box"})
    builder.setupGlyf(dict.fromkeys(glyph_names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(glyph_names, (_ADVANCE_UNITS, 0)))
    builder.setupHorizontalHeader(ascent=_ASCENT, descent=_DESCENT)
    builder.setupNameTable({"familyName": FONT_NAME, "styleName": "Regular", "psName": FONT_NAME})
    builder.setupOS2(sTypoAscender=_ASCENT, sTypoDescender=_DESCENT, fsType=0)
    builder.setupPost()
    builder.save(buffer := io.BytesIO())
    return buffer.getvalue()
