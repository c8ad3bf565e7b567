import json

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageOps
from support import LETTER, PROTOCOL, SHARED, compute_cer, generate_page, needs_shared, run_command

from rukopys import Page, Region
from rukopys.datasets.submission import select_submitted_regions

FAILING = SHARED / "failing"


@pytest.mark.parametrize("degrees", [-50, 30, 125, 205])
def test_page_is_read_at_any_angle(reader, letter, degrees):
    image = Image.open(LETTER).rotate(
        degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white"
    )
    assert compute_cer(letter.text, reader.read(image).text) < 0.06


def add_show_through(front):
    back = ImageOps.mirror(ImageOps.autocontrast(Image.open(PROTOCOL).convert("L"), 1)).resize(
        front.size
    )
    return ImageChops.multiply(
        front, back.point(lambda value: 205 + value * 50 // 255).convert("RGB")
    )


def test_show_through_is_not_read(reader, letter):
    assert compute_cer(letter.text, reader.read(add_show_through(Image.open(LETTER))).text) < 0.06
    assert reader.read(add_show_through(Image.new("RGB", (1500, 1100), "ivory"))).text == ""


def test_faint_writing_is_read(reader, letter):
    faint = Image.open(LETTER).point(lambda value: 205 + value * 50 // 255)
    assert compute_cer(letter.text, reader.read(faint).text) < 0.06


def test_pages_that_touch_are_read_one_after_the_other(reader):
    pages = [reader.read(path) for path in (LETTER, PROTOCOL)]
    right, left = max(r.bbox[2] for r in pages[0].regions), min(r.bbox[0] for r in pages[1].regions)
    images = [
        np.asarray(ImageOps.pad(Image.open(path), (page.size[0], 1228), color="gray"))
        for path, page in zip((LETTER, PROTOCOL), pages, strict=True)
    ]
    spread = reader.read(np.hstack((images[0][:, :right], images[1][:, left:])))
    assert compute_cer(f"{pages[0].text}\n{pages[1].text}", spread.text) < 0.1


def test_ruled_table_has_rows_columns_and_a_cell_of_two_lines(reader):
    rows = [
        ["Місто", "Опис"],
        ["Львів", "давнє місто\nна заході"],
        ["Одеса", "великий порт"],
        ["Суми", ""],
    ]
    image, ys = Image.new("RGB", (1300, 900), "white"), [100, 230, 470, 600, 730]
    for row, top in zip(rows, ys, strict=False):
        for cell, left in zip(row, (120, 540), strict=True):
            for index, text in enumerate(cell.splitlines()):
                sample = generate_page([text])
                ink = (
                    Image.fromarray(sample.rgb)
                    .convert("L")
                    .crop(sample.annotations[0].box.tolist())
                )
                ink = ImageOps.autocontrast(ink, (1, 50))
                image.paste(ink, (left + 30, top + 30 + 100 * index))
    draw = ImageDraw.Draw(image)
    for ends in [(120, y, 1180, y) for y in ys] + [(x, 100, x, 730) for x in (120, 540, 1180)]:
        draw.line(ends, "black", 3)
    [table] = reader.read(image).regions
    assert [[len(cell.lines) if cell else 0 for cell in row] for row in table.rows] == [
        [1, 1],
        [1, 2],
        [1, 1],
        [1, 0],
    ]
    assert table.rows[1][1].text == "давнє місто на заході"


@needs_shared
def test_real_pages_with_layout_faults(reader):
    clean = reader.read(FAILING / "clean.jpg")
    for name in ("skew30.jpg", "bleed20.jpg"):
        assert compute_cer(clean.text, reader.read(FAILING / name).text) < 0.06
    assert reader.read(FAILING / "blank-showthrough.jpg").text == ""
    assert reader.read(FAILING / "low500.jpg").confidence < 0.6 < clean.confidence
    spread = reader.read(FAILING / "spread.jpg")
    is_right = [region.bbox[0] > 0.45 * spread.size[0] for region in spread.regions]
    assert is_right == sorted(is_right) and is_right.count(False) == 16
    assert "1 | Зошит | 5 | 24" in reader.read(FAILING / "table-loses-digits.png").text
    assert "Коваленко | Київ | учитель" in reader.read(FAILING / "table-not-found.png").text


def create_page(*lines):
    regions = [
        Region((left, 50 * row, right, 50 * row + 45), text=text)
        for row, (left, right, text) in enumerate(lines)
    ]
    return Page((1000, 1000), regions)


def test_paragraphs_have_running_text():
    page = create_page(
        (380, 620, "Протокол зборів"),
        (150, 950, "Слухали про ремонт сільської біблі-"),
        (50, 950, "отеки, куди може прийти будь-"),
        (50, 500, "який мешканець."),
        (150, 950, "Ухвалили звернутися до Івано-"),
        (50, 600, "Франківська по таке:"),
        (50, 500, "1. нові книжки;"),
        (50, 950, "2. дошки для полиць і для"),
        (50, 400, "нової підлоги."),
    )
    assert [(each.type, each.text) for each in page.paragraphs] == [
        ("heading", "Протокол зборів"),
        (
            "paragraph",
            "Слухали про ремонт сільської бібліотеки, куди може прийти будь-який мешканець.",
        ),
        ("paragraph", "Ухвалили звернутися до Івано-Франківська по таке:"),
        ("list_item", "1. нові книжки;"),
        ("list_item", "2. дошки для полиць і для нової підлоги."),
    ]
    assert page.text.count("\n") == 8


def test_json_lists_the_paragraphs_of_a_turned_page(tmp_path, letter):
    Image.open(LETTER).rotate(90, expand=True).save(tmp_path / "turned.png")
    paragraphs = json.loads(run_command("read", tmp_path / "turned.png", "--format=json").stdout)[
        "paragraphs"
    ]
    assert [tuple(each["regions"]) for each in paragraphs] == [
        each.region_indices for each in letter.paragraphs
    ]
    assert paragraphs[0]["type"] == "heading" and len(paragraphs) < 6


def test_submission_omits_lone_signs_and_the_text_of_diagrams():
    graph = Region((0, 0, 90, 90), "graph", children=(Region((5, 5, 40, 20), text="директор"),))
    page = Page(
        (100, 100),
        [graph, Region((0, 0, 9, 9), "annotation", "+"), Region((0, 0, 9, 9), "annotation", "5")],
    )
    assert page.text == "директор\n+\n5"
    submitted = select_submitted_regions(page.regions)
    assert [(each.type, each.text) for each in submitted] == [("graph", ""), ("annotation", "5")]
