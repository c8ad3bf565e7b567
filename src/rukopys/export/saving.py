"""Exporting pages from Python."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rukopys.document.page import Page
from rukopys.errors import OptionError
from rukopys.export.planning import Document, plan_exports
from rukopys.files import write_file
from rukopys.imaging.loading import EncodedImage, ImageReference, count_pages
from rukopys.options import parse_export_formats


def save_pages(
    pages: Page | Iterable[Page], stem: str | os.PathLike[str], format: str = "txt"
) -> list[Path]:
    """Write `pages` as `rukopys read` would, and return the paths written.

    stem: the path without a suffix; `out/letter` gives `out/letter.txt`.
    format: any of `txt,json,page,alto,transkribus,pdf,html,docx,md,xlsx,csv`, separated by commas.

    Earlier results are replaced. A file that the pages were read from never is.
    """
    pages = [pages] if isinstance(pages, Page) else list(pages)
    sources = [page.image.source for page in pages if page.image]
    source_paths = [source for source in sources if isinstance(source, Path)]
    stem = Path(stem)
    name = source_paths[0].name if len(set(source_paths)) == 1 else stem.name
    files = plan_exports(
        Document.from_pages(name, pages, find_whole_source([page.image for page in pages])),
        parse_export_formats(format),
        stem,
    )
    protected_paths = set(source_paths)
    for file in files:
        if file.path.exists() and any(map(file.path.samefile, protected_paths)):
            raise OptionError(f"{file.path}: is the input of these pages; choose another stem")
    for file in files:
        write_file(file.path, file.render())
    return [file.path for file in files]


def find_whole_source(references: Sequence[ImageReference | None]) -> EncodedImage | None:
    """Return the file that has exactly these pages, in this order, if there is one."""
    source = references[0].source if references and references[0] else None
    if not isinstance(source, Path | bytes) or (isinstance(source, Path) and not source.exists()):
        return None
    is_in_order = all(
        each and isinstance(each.source, Path | bytes) and each == ImageReference(source, number)
        for number, each in enumerate(references, start=1)
    )
    return source if is_in_order and count_pages(source) == len(references) else None
