"""Opening the pages of images and PDFs. Formats are identified by content, not by file name."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from rukopys.arrays import AnyArray
from rukopys.errors import (
    ImageTooLargeError,
    InputError,
    PageNotFoundError,
    UnreadableImageError,
    UnsupportedImageError,
)
from rukopys.imaging import pdf
from rukopys.imaging.conversion import MAX_PIXEL_COUNT, convert_array, decode_image
from rukopys.imaging.header import EXIF_TRANSPOSITIONS, ImageHeader, get_exif_orientation
from rukopys.imaging.jpeg import repair_jpeg
from rukopys.imaging.page_image import PageImage
from rukopys.imaging.pdf_text import EmbeddedLine

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".jp2", ".pdf"),
}
_PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "JPEG2000", "PPM", "AVIF")
_PLAIN_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png", "TIFF": ".tif"}
_PREVIEW_OR_MASK = 0b101  # bits of TIFF's NewSubfileType
_THUMBNAIL_ZOOM = 1 / 6

type EncodedImage = Path | bytes
type ReusableSource = EncodedImage | AnyArray | Image.Image
type ImageSource = ReusableSource | str | os.PathLike[str] | bytearray | memoryview | BinaryIO


@dataclass(frozen=True)
class ImageReference:
    """A picklable handle that loads one page again on demand."""

    source: ReusableSource = field(repr=False)
    page_number: int = 1

    def load(self, is_full_size: bool = False) -> PageImage:
        return load_image(self.source, self.page_number, is_full_size=is_full_size)


def make_reusable(source: ImageSource) -> ReusableSource:
    """Convert path-likes to `Path`, and buffers and binary files to `bytes`."""
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if isinstance(source, bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "read"):
        if isinstance(source, io.TextIOBase):
            raise UnsupportedImageError("the file is open in text mode; open it with 'rb'")
        return source.read()
    return source


def load_image(
    source: ImageSource, page_number: int = 1, is_upright: bool = True, is_full_size: bool = False
) -> PageImage:
    """Decode one page of `source`.

    is_upright: apply the EXIF orientation and the pixel aspect ratio to the coordinates, as
        viewers do. Labels and submissions use the stored pixels instead.
    is_full_size: do not downscale a large image.
    """
    return _decode_page(
        make_reusable(source), page_number, is_upright, math.inf if is_full_size else 1
    )


def load_thumbnail(path: Path, page_number: int) -> PageImage:
    """Decode an upright page a few hundred pixels high, in a fraction of the time."""
    return _decode_page(path, page_number, True, _THUMBNAIL_ZOOM)


class PageContent(NamedTuple):
    """A page to be read. `image` lacks the `embedded_lines`, which are a PDF's real text.

    max_zoom: how many times finer than `image` the source is.
    """

    image: PageImage
    embedded_lines: list[EmbeddedLine]
    max_zoom: float


def load_page_content(reference: ImageReference, is_upright: bool, zoom: float = 1) -> PageContent:
    """`zoom` raises the resolution, but not the `size` that coordinates refer to."""
    source, page_number = reference.source, reference.page_number
    with _translate_errors(source):
        if isinstance(source, Path | bytes) and is_pdf(source):
            page = pdf.render_page(source, page_number, _get_display_name(source), zoom, True)
            image = PageImage(decode_image(page.image, True, math.inf).rgb, page.size)
            return PageContent(image, page.embedded_lines, page.max_zoom / zoom)
    image = _decode_page(source, page_number, is_upright, zoom)
    return PageContent(image, [], 1 / float(image.scale.max()))


def _decode_page(
    source: ReusableSource, page_number: int, is_upright: bool, zoom: float
) -> PageImage:
    with _translate_errors(source), open_page(source, page_number, min(zoom, 1)) as image:
        try:
            return decode_image(image, is_upright, zoom)
        except OSError:
            if image.format not in ("JPEG", "MPO") or not isinstance(source, Path | bytes):
                raise
        content = source.read_bytes() if isinstance(source, Path) else source
        return decode_image(_open_image(repair_jpeg(content)), is_upright, zoom)


def count_pages(source: ReusableSource) -> int:
    if not isinstance(source, Path | bytes):
        return 1
    with _translate_errors(source):
        if is_pdf(source):
            return pdf.count_pages(source, _get_display_name(source))
        return len(_list_page_frames(source))


def read_image_header(path: Path, page_number: int = 1) -> ImageHeader:
    with _translate_errors(path), open_page(path, page_number) as image:
        return ImageHeader.from_image(image)


def get_plain_image_suffix(path: Path) -> str | None:
    """Return the usual suffix of `path`'s format, if all programs see the same pixels in it."""
    with _translate_errors(path):
        if is_pdf(path):
            return None
        with _open_image(path) as image:
            is_multiframe = isinstance(image, TiffImageFile) and image.n_frames > 1
            is_rotated = get_exif_orientation(image) in EXIF_TRANSPOSITIONS
            if is_multiframe or is_rotated or ImageHeader.from_image(image).stretch.max() > 1:
                return None
            return _PLAIN_SUFFIXES.get(str(image.format))


def open_page(source: ReusableSource, page_number: int, pdf_zoom: float = 1) -> Image.Image:
    if isinstance(source, Path | bytes) and is_pdf(source):
        return pdf.render_page(source, page_number, _get_display_name(source), pdf_zoom).image
    if page_number != 1 and not 1 < page_number <= count_pages(source):
        raise PageNotFoundError(f"{_get_display_name(source)}: there is no page {page_number}")
    if isinstance(source, Image.Image):
        return source.copy()
    if not isinstance(source, Path | bytes):
        return convert_array(source)
    image = _open_image(source)
    if image.format == "TIFF":
        image.seek(_list_page_frames(source)[page_number - 1])
    return image


def _open_image(source: EncodedImage) -> Image.Image:
    file = source if isinstance(source, Path) else io.BytesIO(source)
    try:
        return Image.open(file, formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        if not find_spec("pillow_heif"):
            raise
    import pillow_heif

    pillow_heif.register_heif_opener()
    return Image.open(file, formats=("HEIF",))


def is_pdf(source: EncodedImage) -> bool:
    """An image may quote a PDF header in its metadata, so image signatures take precedence."""
    if not pdf.has_pdf_header(source):
        return False
    try:
        _open_image(source).close()
    except UnidentifiedImageError:
        return True
    return False


def _list_page_frames(source: EncodedImage) -> list[int]:
    """Return the frame index of each page."""
    if isinstance(source, bytes):
        return _scan_page_frames(source)
    status = source.stat()
    return _scan_page_frames_cached(source, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=8)
def _scan_page_frames_cached(path: Path, file_state: tuple[int, ...]) -> list[int]:
    """Without the cache, reading a TIFF page by page would parse every directory for each."""
    return _scan_page_frames(path)


def _scan_page_frames(source: EncodedImage) -> list[int]:
    """Only TIFF has several pages: the extra frames of other formats are previews or depth maps."""
    with _open_image(source) as image:
        if not isinstance(image, TiffImageFile):
            return [0]
        frame_indices = []
        for index in range(image.n_frames):
            image.seek(index)
            flags = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0)
            is_reduced = image.tag_v2.get(ExifTags.Base.SubfileType) == 2
            if not (is_reduced or flags & _PREVIEW_OR_MASK):
                frame_indices.append(index)
        return frame_indices or [0]


def _get_display_name(source: ReusableSource) -> str:
    return str(source) if isinstance(source, Path) else "the image"


@contextmanager
def _translate_errors(source: ReusableSource) -> Iterator[None]:
    """Convert the decoders' exceptions to `DocumentError`s that name `source`."""
    name = _get_display_name(source)
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError as error:
        is_empty = source.stat().st_size == 0 if isinstance(source, Path) else source == b""
        cause = "the file is empty" if is_empty else "not an image or a PDF, or too damaged to tell"
        raise UnsupportedImageError(f"{name}: {cause}") from error
    except Image.DecompressionBombError as error:
        raise ImageTooLargeError(f"{name}: more than {MAX_PIXEL_COUNT:,} pixels") from error
    except (OSError, EOFError, RuntimeError, SyntaxError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise UnreadableImageError(f"{name}: {cause}") from error
