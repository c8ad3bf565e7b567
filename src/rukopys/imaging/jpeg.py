"""JPEG streams that lack their end-of-image marker."""

import io

from PIL import Image

_END_OF_IMAGE = b"\xff\xd9"
_FILLER = b"\x55" * 256


def repair_jpeg(content: bytes) -> bytes:
    """Append the end-of-image marker to `content`, or raise `OSError` if pixel data is missing.

    libjpeg pads a truncated scan silently once it sees the marker. A complete scan decodes to the
    same pixels whatever precedes the marker; a truncated one consumes the filler bytes.
    """
    repaired = content + _END_OF_IMAGE
    if decode_thumbnail(repaired) != decode_thumbnail(content + _FILLER + _END_OF_IMAGE):
        raise OSError("the JPEG data is truncated")
    return repaired


def decode_thumbnail(content: bytes) -> bytes:
    """Decode the whole entropy-coded stream at 1/8 scale, which is the cheapest way to check it."""
    with Image.open(io.BytesIO(content), formats=("JPEG",)) as image:
        image.draft(None, (1, 1))
        return image.tobytes()
