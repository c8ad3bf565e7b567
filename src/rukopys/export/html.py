"""A self-contained HTML file with each image beside its text."""

from collections.abc import Iterable, Iterator

from rukopys.document.page import Page
from rukopys.document.regions import LOW_CONFIDENCE_THRESHOLD
from rukopys.document.templating import render_template


def render_html(title: str, pages: Iterable[Page]) -> Iterator[str]:
    return render_template(
        "rukopys.export",
        "document.html",
        title=title,
        pages=pages,
        low_confidence_threshold=LOW_CONFIDENCE_THRESHOLD,
    )
