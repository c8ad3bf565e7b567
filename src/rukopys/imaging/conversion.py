"""Converting any Pillow image or array to an 8-bit RGB `PageImage` of a workable size."""

import math

import cv2
import numpy as np
from PIL import ExifTags, Image

from rukopys.arrays import AnyArray
from rukopys.imaging.header import EXIF_TRANSPOSITIONS, ImageHeader
from rukopys.imaging.page_image import PageImage

MAX_PIXEL_COUNT = 170_000_000  # the dataset's largest page has 108 million
# An image is halved while its longer side stays above this, which suffices for most writing.
_MIN_WORKING_SIDE = 1600


def convert_array(array: AnyArray) -> Image.Image:
    """Accept (height, width) or (height, width, channels), as floats, booleans or integers."""
    if not isinstance(array, np.ndarray) or array.ndim not in (2, 3) or not array.size:
        raise ValueError(
            "expected a path, bytes, a binary file, a Pillow image, or a 2- or 3-dimensional array"
        )
    if array.dtype != np.uint8:
        levels = array.astype(np.float64)
        if array.dtype.kind in "fb":
            levels *= 255 if levels.max() <= 1 else 1
        else:
            levels *= 255 / max(255, levels.max())
        array = levels.clip(0, 255).astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def decode_image(image: Image.Image, is_upright: bool, zoom: float) -> PageImage:
    """Decode `image` at `zoom` times the usual working size, or at its own if that is less."""
    header = ImageHeader.from_image(image)
    width, height = header.size
    if width * height > MAX_PIXEL_COUNT:
        raise Image.DecompressionBombError
    # An elongated strip is judged by its area, or its letters would become too small.
    side = min(max(width, height), 1.45 * math.sqrt(width * height))
    halving_count = int(math.log2(max(side / zoom / _MIN_WORKING_SIDE, 1)))
    # A JPEG decodes directly at the reduced size, in a fraction of the time and memory.
    image.draft("RGB", (max(1, width >> halving_count), max(1, height >> halving_count)))
    remaining_reduction = round((1 << halving_count) * image.width / width)
    image.load()
    rgb = _convert_to_rgb(image, remaining_reduction)
    if header.stretch.max() > 1:
        rgb = rgb.resize(np.rint(header.stretch * rgb.size).astype(int).tolist())
    if is_upright and header.orientation > 1:
        rgb = rgb.transpose(EXIF_TRANSPOSITIONS[header.orientation])
    return PageImage(np.asarray(rgb), header.upright_size if is_upright else header.size)


def _convert_to_rgb(image: Image.Image, reduction: int) -> Image.Image:
    """Convert any mode to 8-bit RGB, downscaled by the integer factor `reduction`."""
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image)
        levels = levels.astype(levels.dtype.newbyteorder("="), copy=False)
        gray = cv2.convertScaleAbs(levels, alpha=255 / max(levels.max(), 1e-6))
        # Pillow applies TIFF's WhiteIsZero only up to 8 bits.
        is_white_zero = image.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
        image = Image.fromarray(255 - gray if is_white_zero else gray)
    if image.mode not in ("L", "RGB") or image.has_transparency_data:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if reduction > 1:
        image = image.reduce(reduction)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, _choose_backdrop(image)), image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _choose_backdrop(image: Image.Image) -> str:
    """Return black for light ink on a mostly transparent RGBA `image`, and otherwise white."""
    gray, alpha = np.asarray(image.convert("LA"))[::2, ::2].transpose(2, 0, 1)
    is_ink = 0 < alpha.mean() < 128
    return "black" if is_ink and np.average(gray, weights=alpha) > 170 else "white"
