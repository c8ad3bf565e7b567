"""Assembling a searchable PDF. Image data stays on disk, so memory does not grow with it."""

import io
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pikepdf
from pikepdf import Name, Pdf

from rukopys.document.page import Page
from rukopys.errors import UnreadableImageError
from rukopys.export.pdf.font import add_font
from rukopys.export.pdf.images import convert_image_page
from rukopys.export.pdf.layers import replace_text_layer
from rukopys.imaging.loading import EncodedImage, is_pdf

logger = logging.getLogger(__name__)

_CHUNK_BYTES, _CHUNK_SOURCE_COUNT = 32 << 20, 200  # in one temporary file


def render_pdf(
    title: str, get_pages: Callable[[], Iterable[tuple[int, Page]]], original: EncodedImage | None
) -> Iterator[bytes]:
    """`get_pages` gives the pages that were read, after their numbers.

    With an `original` PDF, they are its pages, and the result is that whole document.
    """
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        try:
            if original is None:
                pdf = _assemble_pages((page for _, page in get_pages()), Path(directory), stack)
                pdf.docinfo.update({"/Title": title, "/Creator": "rukopys"})
                indexed_pages = ((index, page) for index, (_, page) in enumerate(get_pages()))
            else:
                pdf = stack.enter_context(_open_pdf(original))
                indexed_pages = ((number - 1, page) for number, page in get_pages())
            _add_layers(pdf, indexed_pages, title)
            encryption = True if pdf.is_encrypted else None
            pdf.save(
                path := Path(directory) / "result.pdf",
                fix_metadata_version=False,
                encryption=encryption,
            )
        except pikepdf.PikepdfError as error:
            raise UnreadableImageError(
                f"{title}: too damaged to add a text layer to ({error})"
            ) from error
        with path.open("rb") as file:
            yield from iter(partial(file.read, 1 << 20), b"")


def _open_pdf(source: EncodedImage) -> Pdf:
    return Pdf.open(
        source if isinstance(source, Path) else io.BytesIO(source), inherit_page_attributes=True
    )


def _add_layers(pdf: Pdf, indexed_pages: Iterable[tuple[int, Page]], title: str) -> None:
    font, targets, replaced_count = add_font(pdf), list(pdf.pages), 0
    for index, page in indexed_pages:
        replaced_count += replace_text_layer(pdf, targets[index], page, font)
        if page.language and page.text and Name.Lang not in pdf.Root:
            pdf.Root.Lang = page.language
    if replaced_count:
        message = (
            "%s: another tool's invisible text on %d page(s) is replaced in the searchable copy"
        )
        logger.warning(message, title, replaced_count)
    if any(
        field.get(Name.FT) == Name.Sig and Name.V in field
        for field in (each.obj for each in pdf.acroform.fields)
    ):
        logger.warning(
            "%s: its digital signature is not valid for the searchable copy; keep the original",
            title,
        )


def _assemble_pages(pages: Iterable[Page], directory: Path, stack: ExitStack) -> Pdf:
    """Return a document of the pages' images, whose data is read from files when it is saved."""
    result, chunk = stack.enter_context(Pdf.new()), Pdf.new()
    sources: dict[EncodedImage, Pdf] = {}  # each must stay open until its pages are saved

    def flush_chunk() -> None:
        chunk.save(path := directory / f"{len(result.pages)}.pdf")
        result.pages.extend(stack.enter_context(Pdf.open(path)).pages)
        for document in (chunk, *sources.values()):
            document.close()
        sources.clear()

    for page in pages:
        if page.image is None:
            width, height = (round(length * 842 / max(page.size)) for length in page.size)
            chunk.add_blank_page(page_size=(width, height))
            continue
        source, index = page.image.source, page.image.page_number - 1
        if not (isinstance(source, Path | bytes) and is_pdf(source)):
            source, index = convert_image_page(page.image), 0
        if source not in sources:
            sources[source] = _open_pdf(source)
        chunk.pages.append(sources[source].pages[index])
        byte_count = sum(len(each) for each in sources if isinstance(each, bytes))
        if byte_count > _CHUNK_BYTES or len(sources) > _CHUNK_SOURCE_COUNT:
            flush_chunk()
            chunk = Pdf.new()
    flush_chunk()
    return result
