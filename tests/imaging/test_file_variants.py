import io
import zlib

import numpy as np
import pypdf
import pytest
from PIL import Image, ImageOps
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject, StreamObject
from support import LESSON, LETTER, compute_cer, run_command

from rukopys import InputError
from rukopys.geometry.boxes import match_boxes
from rukopys.imaging.loading import count_pages, load_image


def encode_image(image, image_format, **options):
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def invert_band(image):
    band = (0, 0, image.width, int(0.37 * image.height))
    image.paste(ImageOps.invert(image.crop(band)), band)
    return encode_image(image, "PNG")


def encode_chalkboard(image):
    return encode_image(ImageOps.colorize(image.convert("L"), "#eeeee0", "#1e4632"), "JPEG")


def encode_white_ink(image):
    ink = Image.new("RGBA", image.size, "white")
    ink.putalpha(ImageOps.invert(image.convert("L")))
    return encode_image(ink, "PNG")


def encode_white_is_zero(image):
    levels = Image.fromarray((255 - np.asarray(image.convert("L"))) * np.uint16(257))
    return encode_image(levels, "TIFF", tiffinfo={262: 0})


def encode_fax(image, **options):
    squeezed = image.resize((image.width, round(image.height * 98 / 204)))
    return encode_image(squeezed, "TIFF", dpi=(204, 98), **options)


def encode_pdf_with_image_stream(image, content, filter_name):
    writer = pypdf.PdfWriter(io.BytesIO(encode_image(image, "PDF")))
    stream = writer.pages[0]["/Resources"]["/XObject"]["/image"].get_object()
    stream._data, stream[NameObject("/Filter")] = content, NameObject(filter_name)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def encode_pdf_form(image):
    """The page is empty, and the handwriting is the appearance of a form field."""
    writer = pypdf.PdfWriter(io.BytesIO(encode_image(image, "PDF")))
    page, appearance = writer.pages[0], StreamObject()

    def add_object(target, **entries):
        target.update({NameObject(f"/{key}"): value for key, value in entries.items()})
        return writer._add_object(target)

    appearance.set_data(page.get_contents().get_data())
    form = add_object(
        appearance, Subtype=NameObject("/Form"), BBox=page.mediabox, Resources=page["/Resources"]
    )
    widget = add_object(
        DictionaryObject(),
        Subtype=NameObject("/Widget"),
        FT=NameObject("/Sig"),
        T=pypdf.generic.TextStringObject("field"),
        F=NumberObject(4),
        Rect=page.mediabox,
        AP=add_object(DictionaryObject(), N=form),
    )
    del page["/Contents"]
    page[NameObject("/Annots")] = ArrayObject([widget])
    acro_form = add_object(DictionaryObject(), Fields=ArrayObject([widget]))
    writer.root_object[NameObject("/AcroForm")] = acro_form
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


ENCODERS = {
    "negative": lambda image: encode_image(ImageOps.invert(image), "JPEG"),
    "inverted band": invert_band,
    "chalkboard": encode_chalkboard,
    "white ink on transparency": encode_white_ink,
    "16-bit WhiteIsZero": encode_white_is_zero,
    "non-square pixels": encode_fax,
    "JPEG without end marker": lambda image: encode_image(image, "JPEG")[:-2],
    "progressive without end marker": lambda image: encode_image(image, "JPEG", progressive=True)[
        :-2
    ],
    "JPEG that quotes a PDF header": lambda image: encode_image(image, "JPEG", comment="%PDF-1.7"),
    "PDF with a prefix": lambda image: bytes(range(200, 233)) + encode_image(image, "PDF"),
    "PDF form": encode_pdf_form,
    "PDF of a JPEG without end marker": lambda image: encode_pdf_with_image_stream(
        image, encode_image(image, "JPEG")[:-2], "/DCTDecode"
    ),
    "PDF of a Flate stream without checksum": lambda image: encode_pdf_with_image_stream(
        image, zlib.compress(image.tobytes(), 1)[:-4], "/FlateDecode"
    ),
}


@pytest.mark.parametrize("variant", ENCODERS)
def test_file_variant_reads_as_the_clean_file(reader, letter, tmp_path, variant):
    (path := tmp_path / "page").write_bytes(ENCODERS[variant](Image.open(LETTER)))
    page = reader.read(path)
    assert compute_cer(letter.text, page.text) <= 0.03
    if not variant.startswith("PDF"):
        boxes = ([region.bbox for region in result.regions] for result in (letter, page))
        assert len(match_boxes(*boxes)) == len(letter.regions)


def test_light_line_on_a_dark_background_is_recognized(reader, letter):
    crop = ImageOps.invert(Image.open(LETTER).crop(letter.regions[2].bbox))
    assert compute_cer(letter.regions[2].text, reader.recognize([crop])[0].text) < 0.15


def test_white_is_zero_is_displayed_as_dark_on_light(tmp_path):
    (path := tmp_path / "page.tif").write_bytes(encode_white_is_zero(Image.open(LETTER)))
    assert np.median(load_image(path).rgb) > 128


def test_stored_size_of_non_square_pixels_is_kept_for_submissions(tmp_path):
    (path := tmp_path / "fax.tif").write_bytes(encode_fax(Image.open(LETTER)))
    image = load_image(path, is_upright=False)
    assert image.size == Image.open(path).size
    assert image.rgb.shape[1::-1] == pytest.approx(Image.open(LETTER).size, abs=2)


@pytest.mark.parametrize("preview_index", [0, 1, 2])
def test_tiff_preview_is_not_a_page(tmp_path, preview_index):
    frames = [Image.new("L", (width, 50)) for width in (100, 200)]
    frames.insert(preview_index, Image.new("L", (10, 5)))
    for frame in frames:
        frame.encoderinfo = {"tiffinfo": {254: int(frame.width == 10)}}
    path = tmp_path / "book.tif"
    frames[0].save(path, save_all=True, append_images=frames[1:], **frames[0].encoderinfo)
    assert count_pages(path) == 2
    assert [load_image(path, page_number=number).size[0] for number in (1, 2)] == [100, 200]


@pytest.mark.parametrize("missing_byte_count", [300, 20_000])
def test_jpeg_that_lacks_pixel_data_is_refused(tmp_path, missing_byte_count):
    (path := tmp_path / "cut.jpg").write_bytes(LESSON.read_bytes()[:-missing_byte_count])
    with pytest.raises(InputError, match=r"cut\.jpg: the JPEG data is truncated"):
        load_image(path)


@pytest.mark.parametrize("filter_name", ["/DCTDecode", "/FlateDecode", "/JPXDecode"])
@pytest.mark.parametrize("damage", ["zeroed start", "truncated"])
def test_damaged_image_in_a_pdf_is_reported(tmp_path, filter_name, damage):
    image = Image.open(LESSON).reduce(4)
    content = {
        "/DCTDecode": encode_image(image, "JPEG"),
        "/FlateDecode": zlib.compress(image.tobytes()),
        "/JPXDecode": encode_image(image, "JPEG2000"),
    }[filter_name]
    kept_byte_count = (
        100 if filter_name == "/JPXDecode" else len(content) // 2
    )  # JPX is progressive
    content = content[:kept_byte_count] if damage == "truncated" else bytes(600) + content[600:]
    (path := tmp_path / "a.pdf").write_bytes(
        encode_pdf_with_image_stream(image, content, filter_name)
    )
    assert run_command("read", path, exit_code=1).stderr == f"{path}: page 1 has a damaged image\n"
