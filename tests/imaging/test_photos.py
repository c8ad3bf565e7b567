import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps
from support import LETTER, compute_cer

import rukopys
from rukopys.geometry.boxes import match_boxes
from rukopys.imaging.page_image import PageImage, RotatedImage


def save_with_exif_rotation(image, path, image_format="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(path, image_format, exif=exif)


def save_transparent(image, path):
    ink = Image.new("RGBA", image.size)
    ink.putalpha(ImageOps.invert(image.convert("L")))
    ink.save(path, "PNG")


def save_heic(image, path):
    pillow_heif.from_pillow(image).save(path, quality=80, enc_params={"preset": "ultrafast"})


def save_16_bit(image, path):
    Image.fromarray(np.asarray(image.convert("L")) * np.uint16(257)).save(path, "TIFF")


def save_on_desk(image, path):
    desk = Image.new("RGB", (2 * image.width, 2 * image.height), (110, 70, 40))
    desk.paste(image, (image.width // 2, image.height // 2))
    desk.save(path, "JPEG")


def create_rotating_writer(degrees):
    def save_rotated(image, path):
        image.rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor="gray").save(path, "JPEG")

    return save_rotated


SAME_GEOMETRY_WRITERS = {
    "webp": lambda image, path: image.save(path, "WEBP"),
    "heic": save_heic,
    "exif": save_with_exif_rotation,
    "exif png": lambda image, path: save_with_exif_rotation(image, path, "PNG"),
    "exif tiff": lambda image, path: save_with_exif_rotation(image, path, "TIFF"),
    "cmyk": lambda image, path: image.convert("CMYK").save(path, "JPEG"),
    "palette": lambda image, path: image.quantize(64).save(path, "PNG"),
    "16-bit": save_16_bit,
    "transparent": save_transparent,
}
WRITERS = SAME_GEOMETRY_WRITERS | {
    "pdf": lambda image, path: image.save(path, "PDF"),
    "small": lambda image, path: image.reduce(2).save(path, "JPEG", quality=60),
    "large": lambda image, path: ImageOps.scale(image, 4).save(path, "JPEG"),
    "on a desk": save_on_desk,
    **{f"{angle} degrees": create_rotating_writer(angle) for angle in (90, 180, 270, 15, -15)},
}


@pytest.mark.parametrize("variant", WRITERS)
def test_photo_variant_reads_as_the_clean_file(reader, letter, tmp_path, variant):
    WRITERS[variant](Image.open(LETTER), path := tmp_path / "Лист.DAT")
    page = reader.read(path)
    assert compute_cer(letter.text, page.text) <= 0.05
    if variant in SAME_GEOMETRY_WRITERS:
        boxes = ([region.bbox for region in each.regions] for each in (letter, page))
        assert page.size == letter.size and len(match_boxes(*boxes)) == len(letter.regions)


def test_too_many_pixels_are_refused(reader, tmp_path):
    Image.new("1", (14_000, 13_000)).save(tmp_path / "huge.png")
    with pytest.raises(rukopys.InputError, match=r"huge\.png: more than 170,000,000 pixels"):
        reader.read(tmp_path / "huge.png")


@pytest.mark.parametrize("degrees", [90, 180, 270, 15, -7.5])
def test_rotated_image_maps_back_to_the_original(degrees):
    rgb = np.zeros((200, 300, 3), np.uint8)
    rgb[49:52, 69:72] = 255
    image = RotatedImage.from_page_image(PageImage(rgb, (600, 400))).rotate(degrees)
    spot = np.argwhere(image.gray > 128).mean(axis=0)[::-1]
    assert image.map_to_original(spot) == pytest.approx((140, 100), abs=2)


def test_dithered_scan_is_read(reader, letter):
    assert compute_cer(letter.text, reader.read(Image.open(LETTER).convert("1")).text) < 0.1
