"""Plain text and JSON."""

import json
from collections.abc import Iterable, Iterator

from rukopys.document.page import Page
from rukopys.files import FORMAT_VERSION, JsonObject


def render_text(pages: Iterable[Page | None]) -> Iterator[str]:
    """A form feed separates pages, as in other tools' output. None is a page that failed."""
    for index, page in enumerate(pages):
        if index:
            yield "\f"
        if page and page.text:
            yield f"{page.text}\n"


def serialize_page(page: Page, page_number: int) -> JsonObject:
    fields = {"page": page_number, "text": page.text, **page.to_dict()}
    if page.language:  # the files of release 0.1.0 are recognized as unedited by their content
        fields["paragraphs"] = [
            {"type": each.type, "regions": each.region_indices, "text": each.text}
            for each in page.paragraphs
        ]
    return fields


def render_json(file_name: str, numbered_pages: Iterable[tuple[int, Page]]) -> Iterator[str]:
    """Stream the document with one page per line, so that memory does not grow with its length."""
    quoted_name = json.dumps(file_name, ensure_ascii=False)
    yield f'{{"format": {FORMAT_VERSION}, "file": {quoted_name}, "pages": ['
    for index, (page_number, page) in enumerate(numbered_pages):
        yield ",\n" if index else "\n"
        yield json.dumps(serialize_page(page, page_number), ensure_ascii=False)
    yield "\n]}\n"
