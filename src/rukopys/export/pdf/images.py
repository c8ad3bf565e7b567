"""Turning one page of an image file into a PDF page, without loss and at its stated resolution."""

import io
import logging
from pathlib import Path

import img2pdf
from PIL import Image

from rukopys.imaging.header import EXIF_TRANSPOSITIONS, ImageHeader, get_exif_orientation
from rukopys.imaging.loading import ImageReference, open_page

_DEFAULT_DPI = 200
_MIRRORED_ORIENTATIONS = (2, 4, 5, 7)
_PLAIN_MODES = ("1", "L", "P", "RGB")

# It warns about choices that this module has already made.
logging.getLogger("img2pdf").addHandler(logging.NullHandler())


def convert_image_page(reference: ImageReference) -> bytes:
    """JPEG, JPEG 2000 and plain PNG data is embedded as it is."""
    source = reference.source
    with open_page(source, reference.page_number) as image:
        header = ImageHeader.from_image(image)
        is_jpeg = image.format in ("JPEG", "MPO", "JPEG2000") and image.mode in ("L", "RGB", "CMYK")
        is_plain = image.mode in _PLAIN_MODES and not image.has_transparency_data
        is_as_is = is_jpeg or (image.format == "PNG" and is_plain and header.orientation == 1)
        if (
            is_as_is
            and isinstance(source, Path | bytes)
            and get_exif_orientation(image) not in _MIRRORED_ORIENTATIONS
        ):
            content = source.read_bytes() if isinstance(source, Path) else source
        elif is_plain:
            transposition = EXIF_TRANSPOSITIONS.get(header.orientation)
            image.load()
            content = _encode_losslessly(
                image if transposition is None else image.transpose(transposition)
            )
        else:
            content = _encode_losslessly(Image.fromarray(reference.load(is_full_size=True).rgb))
    points_per_pixel = 72 / max(header.dpi or (_DEFAULT_DPI,))
    width, height = (length * points_per_pixel for length in header.upright_size)
    if is_jpeg and header.orientation in (6, 8):  # the page is turned by its Rotate entry
        width, height = height, width
    return img2pdf.convert(
        content,
        layout_fun=lambda *_: (width, height, width, height),
        rotation=img2pdf.Rotation.ifvalid,
        first_frame_only=True,
        nodate=True,
    )


def _encode_losslessly(image: Image.Image) -> bytes:
    """img2pdf copies the compressed data of a PNG, and of a one-strip Group 4 TIFF."""
    buffer, pixels = io.BytesIO(), image.copy()
    pixels.info = {key: value for key, value in image.info.items() if key == "icc_profile"}
    if image.mode == "1":
        pixels.save(buffer, "TIFF", compression="group4", strip_size=image.width * image.height)
    else:
        pixels.save(buffer, "PNG")
    return buffer.getvalue()
