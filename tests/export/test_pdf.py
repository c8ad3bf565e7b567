"""A searchable PDF is the original plus a text layer."""

import ctypes
import io
import json
import shutil
import subprocess

import numpy as np
import pikepdf
import pypdf
import pypdfium2
import pytest
from Levenshtein import ratio
from PIL import ExifTags, Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from support import LESSON, LETTER, compute_cer, run_command

from rukopys import Page, Region, save_pages


def extract_with_pdfium(path, index=0):
    with pypdfium2.PdfDocument(path) as document:
        return " ".join(document[index].get_textpage().get_text_bounded().split())


def extract_with_poppler(path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs Poppler on the PATH")
    return " ".join(subprocess.check_output(["pdftotext", path, "-"], encoding="utf-8").split())


def render_pixels(path, index=0):
    with pypdfium2.PdfDocument(path) as document:
        return np.array(document[index].render().to_pil())


def draw_scan(path, image_paths, draw_more=lambda canvas: None):
    canvas = Canvas(str(path), (600, 800))
    canvas.setAuthor("Архів")
    for index, image in enumerate(image_paths):
        canvas.drawImage(ImageReader(image), 0, 0, 600, 740)
        canvas.bookmarkPage(str(index))
        canvas.addOutlineEntry(f"Leaf {index}", str(index))
        draw_more(canvas)
        canvas.showPage()
    canvas.save()
    return path


def read_to_pdf(path, *options):
    directory = path.parent / "out"
    result = run_command("read", path, "--output", directory, "--format=pdf,txt,json", *options)
    return directory / f"{path.stem}.pdf", result.stderr


def test_original_is_kept_and_a_second_reading_adds_no_layer(tmp_path):
    path = draw_scan(tmp_path / "book.pdf", [LETTER, LESSON], lambda c: c.textAnnotation("note"))
    result, errors = read_to_pdf(path, "--pages=2")
    before, after = pypdf.PdfReader(path), pypdf.PdfReader(result)
    assert not errors and after.metadata == before.metadata
    assert [each.title for each in after.outline] == ["Leaf 0", "Leaf 1"]
    for index, (old, new) in enumerate(zip(before.pages, after.pages, strict=True)):
        assert new.images[0].data == old.images[0].data and len(new.annotations) == 1
        assert np.array_equal(render_pixels(result, index), render_pixels(path, index))
    assert result.stat().st_size < path.stat().st_size + 30_000
    text = " ".join(result.with_suffix(".txt").read_text(encoding="utf-8").split())
    assert not extract_with_pdfium(result, 0) and extract_with_pdfium(result, 1) == text

    second, errors = read_to_pdf(result, "--pages=2-")
    assert not errors and extract_with_pdfium(second, 1) == text
    assert len(extract_with_pdfium(read_to_pdf(path, "--pages=1")[0], 1)) == len(text)


def test_real_text_is_kept_and_handwriting_beside_it_is_read(tmp_path, letter):
    def draw_texts(canvas):
        canvas.drawString(60, 770, "Invoice 9f3a7c01")
        canvas.acroForm.textfield(value="Il1O0", x=400, y=755, height=25, borderWidth=0)
        hidden = canvas.beginText(60, 400)
        hidden.setTextRenderMode(3)
        hidden.textLine("another reading")
        canvas.drawText(hidden)

    result, errors = read_to_pdf(draw_scan(tmp_path / "form.pdf", [LETTER], draw_texts))
    [page] = json.loads(result.with_suffix(".json").read_bytes())["pages"]
    assert "9f3a7c01" in page["text"] and "Il1O0" in page["text"] and page["language"] == "uk"
    recognized = "\n".join(each["text"] for each in page["regions"] if not each.get("embedded"))
    assert compute_cer(letter.text, recognized) < 0.1
    text = extract_with_pdfium(result)
    assert text.count("9f3a7c01") == 1 and "another" not in text and "бабусю" in text
    assert errors.count("\n") == 1 and "another tool's invisible text" in errors
    assert [field["/V"] for field in pypdf.PdfReader(result).get_fields().values()] == ["Il1O0"]


def test_signed_pdf_gets_one_line(tmp_path):
    with pikepdf.open(draw_scan(tmp_path / "scan.pdf", [LETTER])) as pdf:
        field = pikepdf.Dictionary(FT=pikepdf.Name.Sig, T="a", V=pikepdf.Dictionary())
        field.Subtype, field.Rect = pikepdf.Name.Widget, [0, 0, 0, 0]
        pdf.pages[0].Annots = [field := pdf.make_indirect(field)]
        pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[field], SigFlags=3)
        pdf.save(tmp_path / "signed.pdf")
    _, errors = read_to_pdf(tmp_path / "signed.pdf", "--quality=fast")
    assert errors.count("\n") == 1 and "signed.pdf: its digital signature" in errors


@pytest.mark.parametrize("degrees", [0, 4, 20, 90, 180])
def test_text_extracts_in_order(tmp_path, reader, degrees):
    image = Image.open(LETTER).rotate(degrees, Image.BICUBIC, expand=True, fillcolor="white")
    page = reader.read(image)
    [path] = save_pages(page, tmp_path / "page", "pdf")
    expected = " ".join(page.text.split())
    assert extract_with_pdfium(path) == expected
    assert ratio(extract_with_poppler(path).split(), expected.split()) > 0.9  # it orders lines anew


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_words_lie_over_their_ink(tmp_path, reader, rotation):
    Image.open(LETTER).rotate(rotation, expand=True).save(buffer := io.BytesIO(), "PDF")
    with pikepdf.open(buffer) as pdf:
        pdf.pages[0].Rotate = rotation
        pdf.save(tmp_path / "scan.pdf")
    page = reader.read(tmp_path / "scan.pdf")
    with pypdfium2.PdfDocument(*save_pages(page, tmp_path / "page", "pdf")) as document:
        layer, (width, height) = document[0], page.size
        text_page, is_found = layer.get_textpage(), []
        for word in (word for region in page.regions for word in region.words):
            x, y = ctypes.c_double(), ctypes.c_double()
            center = np.reshape(word.bbox, (2, 2)).mean(axis=0).astype(int).tolist()
            pypdfium2.raw.FPDF_DeviceToPage(layer, 0, 0, width, height, 0, *center, x, y)
            index = text_page.get_index(x.value, y.value, 0, 0)
            is_found.append(
                index is not None and word.text in text_page.get_text_range(max(0, index - 12), 25)
            )
    assert np.mean(is_found) > 0.9


@pytest.mark.parametrize(
    ("name", "mode", "orientation"),
    [
        *[("a.jpg", "RGB", orientation) for orientation in (1, 2, 6)],
        *[("a.png", mode, 1) for mode in ("RGB", "RGBA", "P", "1")],
        ("a.tif", "1", 1),
        ("a.tif", "L", 8),
    ],
)
def test_image_is_embedded_without_loss(tmp_path, reader, name, mode, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    source = Image.open(LETTER).crop((0, 0, 600, 300)).convert(mode)
    source.save(path := tmp_path / name, dpi=(72, 72), exif=exif)
    page = reader.read(path)
    [result] = save_pages(page, tmp_path / "page", "pdf")
    expected, actual = page.image.load(is_full_size=True).rgb, render_pixels(result)
    assert np.abs(actual[: len(expected), : expected.shape[1]] - expected.astype(int)).mean() < 3
    if name == "a.jpg" and orientation != 2:
        assert path.read_bytes() in result.read_bytes()


def test_page_without_an_image_keeps_its_text(tmp_path):
    line = Region((10, 10, 300, 60), text="ҐЄІЇ (a) \\ <b>")
    [path] = save_pages(Page((400, 100), [line]), tmp_path / "page", "pdf")
    assert extract_with_pdfium(path) == line.text


def test_small_writing_is_read_at_a_higher_resolution(tmp_path, reader, letter):
    sheet = Image.new("RGB", (6200, 4400), "white")
    for left in range(0, 6200, 1550):
        sheet.paste(Image.open(LETTER).reduce(2), (left, 500))
    sheet.save(path := tmp_path / "sheet.pdf", quality=90)
    page = reader.read(path)
    words = letter.text.split()
    assert page.size[0] == 2400 and sum(map(words.__contains__, page.text.split())) > 3 * len(words)
