"""A Word document with running text and real tables. Low-confidence words are highlighted."""

import io
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import docx
from docx.enum.table import WD_TABLE_DIRECTION
from docx.enum.text import WD_BREAK, WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from rukopys.document.page import Page
from rukopys.document.paragraphs import join_words, split_list_marker
from rukopys.document.regions import LOW_CONFIDENCE_THRESHOLD, Region, Word
from rukopys.export.tables import list_cells
from rukopys.text.escaping import replace_unprintable

_MAX_TITLE_LENGTH = 255


def render_docx(title: str, pages: Iterable[Page]) -> bytes:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = title[:_MAX_TITLE_LENGTH], "", ""
    style_ids = {
        name: document.styles[name].style_id for name in ("Heading 1", "List", "List Bullet")
    }
    # Inserting before a paragraph takes constant time; appending searches the whole body.
    end = document.add_paragraph()
    for page_index, page in enumerate(pages):
        if page_index:
            end.insert_paragraph_before().add_run().add_break(WD_BREAK.PAGE)
        for paragraph in page.paragraphs:
            words, style = (
                paragraph.words,
                {"heading": "Heading 1", "list_item": "List"}.get(paragraph.type),
            )
            if paragraph.type == "table":
                _add_table(document, end, page.regions[paragraph.region_indices[0]], page)
            elif words:
                # A number stays text, because Word would renumber a list that starts at 17.
                if style == "List" and not split_list_marker(paragraph.text)[0][0].isalnum():
                    words, style = words[1:], "List Bullet"
                target = end.insert_paragraph_before()
                target._p.style = style and style_ids[style]
                _add_words(
                    target, words, page, page.is_right_to_left and paragraph.type != "formula"
                )
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _add_table(document: Any, end: Any, region: Region, page: Page) -> None:
    if not (rows := list_cells(region)):
        return
    table = document.add_table(len(rows), len(rows[0]), "Table Grid")
    if page.is_right_to_left:
        table.table_direction = WD_TABLE_DIRECTION.RTL
    for target_row, row in zip(table.rows, rows, strict=True):
        for target, cell in zip(target_row.cells, row, strict=True):
            words = join_words(cell.lines) if cell else ()
            _add_words(target.paragraphs[0], words, page, page.is_right_to_left)
    end._p.addprevious(table._tbl)
    end.insert_paragraph_before()  # Word would join two adjacent tables


def _add_words(target: Any, words: Sequence[Word], page: Page, is_right_to_left: bool) -> None:
    if is_right_to_left:
        target._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
    groups = groupby(words, key=lambda word: word.confidence < LOW_CONFIDENCE_THRESHOLD)
    pieces = [
        (" ".join(word.text for word in group), is_uncertain) for is_uncertain, group in groups
    ]
    for index, (text, is_uncertain) in enumerate(pieces):
        if not is_uncertain:  # the spaces around a highlighted word are not highlighted
            text = f"{' ' * bool(index)}{text}{' ' * (index < len(pieces) - 1)}"
        run = target.add_run(replace_unprintable(text))
        if is_uncertain:
            run.font.highlight_color = WD_COLOR_INDEX.YELLOW
        if is_right_to_left:
            run.font.rtl = True
        if page.language:  # for the spelling checker
            attribute = qn("w:bidi" if is_right_to_left else "w:val")
            run._r.get_or_add_rPr().append(OxmlElement("w:lang", {attribute: page.language}))
