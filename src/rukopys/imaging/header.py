"""An image's size, orientation and resolution, without decoding its pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from rukopys.arrays import FloatArray

EXIF_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_AXIS_SWAPPING_ORIENTATIONS = range(5, 9)
# Fax modes reach 2:1, and their drafts 4:1. Other ratios are treated as wrong metadata.
_MIN_PIXEL_ASPECT, _MAX_PIXEL_ASPECT = 1.1, 4.3


@dataclass(frozen=True)
class ImageHeader:
    """A page's stored (width, height), EXIF orientation (1 to 8), and (x, y) dpi if stated."""

    size: tuple[int, int]
    orientation: int
    dpi: tuple[float, float] | None

    @classmethod
    def from_image(cls, image: Image.Image) -> "ImageHeader":
        orientation = get_exif_orientation(image)
        x_dpi, y_dpi = map(float, image.info.get("dpi", (0, 0)))
        if isinstance(image, TiffImageFile):
            # Pillow applies a TIFF's orientation itself, to the size and pixels but not the dpi.
            if orientation in _AXIS_SWAPPING_ORIENTATIONS:
                x_dpi, y_dpi = y_dpi, x_dpi
            orientation = 1
        dpi = (x_dpi, y_dpi) if x_dpi > 1 and y_dpi > 1 else None
        return cls(image.size, orientation if orientation in EXIF_TRANSPOSITIONS else 1, dpi)

    @property
    def upright_size(self) -> tuple[int, int]:
        """The size as a viewer shows it: with square pixels, and after the EXIF rotation."""
        width, height = np.rint(self.stretch * self.size).astype(int).tolist()
        is_swapped = self.orientation in _AXIS_SWAPPING_ORIENTATIONS
        return (height, width) if is_swapped else (width, height)

    @property
    def stretch(self) -> FloatArray:
        """The (x, y) factors, 1 or more, that make the stored pixels square."""
        factors = np.divide(max(self.dpi), self.dpi) if self.dpi else np.ones(2)
        return factors if _MIN_PIXEL_ASPECT < factors.max() < _MAX_PIXEL_ASPECT else np.ones(2)


def get_exif_orientation(image: Image.Image) -> Any:
    """Return the raw tag, which may be absent or invalid."""
    # The PNG override of `getexif` decodes every pixel, in search of a tag that viewers ignore.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation)
