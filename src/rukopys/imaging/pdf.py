"""Rendering PDF pages with PDFium. `name` identifies the document in error messages."""

import io
import math
import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from rukopys.errors import EncryptedPdfError, PageNotFoundError, UnreadableImageError
from rukopys.imaging.jpeg import decode_thumbnail, repair_jpeg
from rukopys.imaging.pdf_text import EmbeddedLine, take_visible_text

# The longer side in pixels, whatever size the page states: scanners often state a wrong one.
_RENDERED_SIDE = 2400
_IMAGE_OBJECT = 3  # FPDF_PAGEOBJ_IMAGE
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents


def has_pdf_header(source: Path | bytes) -> bool:
    """Like PDFium, accept a header that starts within the first 1,024 bytes."""
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        return re.search(rb"%PDF-\d", file.read(1024 + 6)) is not None


def count_pages(source: Path | bytes, name: str) -> int:
    with _open_document(source, name) as document:
        return len(document)


class RenderedPage(NamedTuple):
    """`size` is that of the image at zoom 1. `max_zoom` is the zoom that shows all of a scan."""

    image: Image.Image
    size: tuple[int, int]
    max_zoom: float
    embedded_lines: list[EmbeddedLine]


def render_page(
    source: Path | bytes, page_number: int, name: str, zoom: float = 1, takes_text: bool = False
) -> RenderedPage:
    """With `takes_text`, real text is returned instead of being drawn.

    A preview, whose `zoom` is below 1, shows what it can of a damaged image.
    """
    with _open_document(source, name) as document:
        if not 1 <= page_number <= len(document):
            raise PageNotFoundError(f"{name}: there is no page {page_number}")
        document.init_forms()  # form fields are drawn only if this precedes loading the page
        page = document[page_number - 1]
        images = list(page.get_objects([_IMAGE_OBJECT]))
        if zoom >= 1 and not all(map(_is_intact, images)):
            raise UnreadableImageError(f"{name}: page {page_number} has a damaged image")
        width, height = page.get_size()
        # An elongated page is scaled by its area, up to four times the usual length.
        longer_side = max(width, height)
        side = min(longer_side, max(1.45 * math.sqrt(width * height), longer_side / 4))
        scale = _RENDERED_SIDE / side
        size = math.ceil(width * scale), math.ceil(height * scale)
        pixel_count = sum(math.prod(image.get_px_size()) for image in images)
        if takes_text and page.formenv and _flatten_page(page):
            page.close()
            page = document[page_number - 1]
        lines = take_visible_text(page, size) if takes_text else []
        bitmap = page.render(scale=scale * zoom, rev_byteorder=True)
        image: Image.Image = bitmap.to_pil().copy()
        bitmap.close()
        return RenderedPage(image, size, math.sqrt(pixel_count / math.prod(size)), lines)


def _flatten_page(page: Any) -> bool:
    """Make the values of form fields part of the page's text, in memory only."""
    from pypdfium2 import raw

    return raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS


def _is_intact(image: Any) -> bool:
    """PDFium skips or pads an image that it cannot decode, and reports no error."""
    import pypdfium2

    try:
        if image.get_filters(skip_simple=True) == ["DCTDecode"]:
            _check_jpeg(bytes(image.get_data(decode_simple=True)))
        elif image.get_filters() == ["FlateDecode"]:
            inflater = zlib.decompressobj()
            byte_count = len(inflater.decompress(image.get_data()))
            # Some writers omit the checksum. The data then still ends with a whole row.
            return inflater.eof or (byte_count > 0 and byte_count % image.get_px_size()[1] == 0)
        else:
            image.get_bitmap().close()
    except (OSError, zlib.error, pypdfium2.PdfiumError):
        return False
    return True


def _check_jpeg(content: bytes) -> None:
    try:
        decode_thumbnail(content)
    except OSError:
        repair_jpeg(content)


@contextmanager
def _open_document(source: Path | bytes, name: str) -> Iterator[Any]:
    import pypdfium2

    with _PDFIUM_LOCK:
        try:
            with pypdfium2.PdfDocument(source) as document:
                yield document
        except pypdfium2.PdfiumError as error:
            if "password" in str(error).lower():
                raise EncryptedPdfError(f"{name}: the PDF is encrypted with a password") from error
            raise UnreadableImageError(f"{name}: the PDF is damaged or truncated") from error
