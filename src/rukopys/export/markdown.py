"""Markdown with running text, GitHub's tables, and formulas as LaTeX."""

import re
from collections.abc import Iterable, Iterator

from rukopys.document.page import Page
from rukopys.document.paragraphs import Paragraph, split_list_marker
from rukopys.export.tables import list_cell_texts
from rukopys.text.latex import convert_to_latex

_INLINE_SYNTAX = re.compile(r"[\\`*_\[\]<>|&$~#]")
_BLOCK_SYNTAX = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)])")


def render_markdown(pages: Iterable[Page]) -> Iterator[str]:
    """A horizontal rule separates pages."""
    for index, page in enumerate(pages):
        blocks = ["---"] * bool(index) + [_render_paragraph(page, each) for each in page.paragraphs]
        yield "".join(f"{block}\n\n" for block in blocks if block)


def _render_paragraph(page: Page, paragraph: Paragraph) -> str:
    region = page.regions[paragraph.region_indices[0]]
    if paragraph.type == "table":
        rows = [list(map(_escape_text, row)) for row in list_cell_texts(region)]
        rows[1:1] = [["---"] * len(row) for row in rows[:1]]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if paragraph.type == "formula":
        # A viewer without mathematics would take < for the start of a tag, and ]( for a link.
        latex = (region.latex or convert_to_latex(region.text)).replace("](", "] (")
        return f"$${latex.replace('<', r'\lt ').replace('>', r'\gt ')}$$"
    if paragraph.type == "heading":
        return f"## {_escape_text(paragraph.text)}"
    marker, text = split_list_marker(paragraph.text) if paragraph.type == "list_item" else ("", "")
    if marker[:1].isdigit():
        return f"{marker} {_escape_text(text)}"
    if marker:
        return f"- {_escape_text(paragraph.text if marker[0].isalpha() else text)}"
    return _escape_text(paragraph.text)


def _escape_text(text: str) -> str:
    return _BLOCK_SYNTAX.sub(r"\1\\\2", _INLINE_SYNTAX.sub(r"\\\g<0>", text))
