"""Correcting lines in a real browser."""

import re

import pytest
from browser_support import (
    click_button,
    drag_mouse,
    expect_saved,
    locate_point,
    read_workspace,
    upload_pages,
)
from PIL import Image
from playwright.sync_api import expect
from support import LESSON, LETTER, run_server, write_rows

from rukopys.datasets.validation import read_validated_split

TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}


def get_texts(tab):
    return tab.locator("textarea").evaluate_all("all => all.map(each => each.value)")


def create_workspace(directory, pages):
    """`pages` has each page's regions. In a text, `a/b` is a doubtful word and its alternative."""
    (directory / "train").mkdir()
    Image.open(LETTER).save(directory / "train" / "page.jpg")
    width, height = Image.open(LETTER).size
    rows = []
    for index, regions in enumerate(pages):
        row = {"id": f"{index}-1", "name": f"{index}.jpg", "file_name": "page.jpg", "regions": []}
        for region_id, region in enumerate(regions):
            bbox = [100, 100 + 80 * region_id, 900, 170 + 80 * region_id]
            readings = [token.split("/") for token in region["text"].split()]
            words = [
                {
                    "text": text,
                    "bbox": bbox,
                    "confidence": 0.2 if rest else 0.9,
                    "alternatives": rest,
                }
                for text, *rest in readings
            ]
            confidence = sum(word["confidence"] for word in words) / len(words)
            fields = {
                "id": region_id,
                "bbox": bbox,
                "type": "handwritten",
                "legibility": "unchecked",
            }
            text = " ".join(word["text"] for word in words)
            row["regions"].append(
                fields | region | {"text": text, "words": words, "confidence": confidence}
            )
        rows.append(row | {"image_width": width, "image_height": height})
    write_rows(directory / "train" / "metadata.jsonl", rows)


def test_every_edit_is_saved_and_can_be_undone(tmp_path, tab):
    requests, correction = [], "<script>alert(1)</script> & ҐЄІЇ"
    tab.on("request", lambda request: requests.append(request.url))
    with run_server(tmp_path) as url:
        upload_pages(tab, url, [LETTER])
        lines, original = tab.locator("textarea"), get_texts(tab)
        [stored] = read_workspace(tmp_path)
        tab.keyboard.type(" abc")
        expect(tab.locator("section.checked")).to_have_count(1)
        tab.keyboard.press("Control+z")
        expect(tab.locator("section.checked")).to_have_count(0)

        for key in ("Enter", "Home", *["ArrowRight"] * 4, "Shift+Enter"):
            tab.keyboard.press(key)
        assert get_texts(tab)[1:3] == [original[1][:4], original[1][5:]]
        tab.keyboard.press("Alt+ArrowDown")
        assert get_texts(tab)[2:4] == [original[2], original[1][5:]]
        click_button(tab, "Merge with next")
        assert get_texts(tab)[3] == f"{original[1][5:]} {original[3]}"
        tab.get_by_role("button", name="Remove the line").dblclick()
        expect(lines).to_have_count(len(original) - 1)
        lines.nth(1).fill(correction)
        tab.get_by_label("Type", exact=True).select_option("printed")
        click_button(tab, "Add a line")
        drag_mouse(tab, locate_point(tab, 0.5, 0.93), locate_point(tab, 0.9, 0.98))
        expect(lines).to_have_count(len(original))
        drag_mouse(tab, locate_point(tab, 0.5, 0.93), locate_point(tab, 0.2, 0.93))
        expect_saved(tab)
        edited = get_texts(tab)
        [page] = read_validated_split(tmp_path / "train")
        assert [label.legibility for label in page.labels[:3]] == [
            "legible",
            "legible",
            "unchecked",
        ]
        assert (page.labels[1].text, page.labels[1].type) == (correction, "printed")
        added = max(page.labels, key=lambda label: label.bbox[1])
        assert added.bbox[0] == pytest.approx(0.2 * page.size[0], abs=5)

        for key, expected in (
            ("Control+z", original),
            ("Control+y", edited),
            ("Control+z", original),
        ):
            for _ in range(12):
                tab.keyboard.press(key)
            expect_saved(tab)
            assert get_texts(tab) == expected
    assert read_workspace(tmp_path)[0]["regions"] == stored["regions"]
    assert all(each.startswith(url) for each in requests)


def test_doubtful_words_tables_search_and_pages(tmp_path, tab):
    table = {"type": "table", "text": "a | b"}
    create_workspace(tmp_path, [[{"text": "добрий дем/день усім"}, table], [{"text": "кін/кінь"}]])
    with run_server(tmp_path) as url:
        tab.goto(url)
        expect(tab.locator("textarea").first).to_be_focused()
        for expected in ("кін", "добрий дем усім"):  # the worst page comes first
            tab.keyboard.press("F2")
            expect(tab.locator("textarea:focus")).to_have_value(expected)
            tab.keyboard.press("F7")
        assert get_texts(tab) == ["добрий день усім", "a", "b"]
        tab.keyboard.press("F2")
        expect(tab.locator("#notices")).to_contain_text("the last")

        tab.get_by_label("Row 1, column 2").fill("Шовгенін")
        click_button(tab, "+ row")
        tab.get_by_label("Row 2, column 1").fill("=1")
        tab.keyboard.press("PageDown")
        expect(tab.locator("textarea").first).to_have_value("кінь")
        tab.get_by_role("searchbox").fill("Шовченіна")
        tab.keyboard.press("Enter")
        tab.locator("#hits button").click()
        expect(tab.locator("textarea:focus")).to_have_value("Шовгенін")

        tab.get_by_label("Rename the page").fill("Лист")
        tab.keyboard.press("Enter")
        click_button(tab, "Move the page down")
        tab.get_by_role("button", name="Remove the page").dblclick()
        expect_saved(tab)
        assert [row["name"] for row in read_workspace(tmp_path)] == ["1.jpg"]
        click_button(tab, "Undo")
        expect(tab.locator("nav span")).to_have_text(["1.jpg", "Лист"])
    assert read_workspace(tmp_path)[1]["regions"][1]["text"] == "a | Шовгенін\n=1 |"


@pytest.mark.parametrize("tab", [TABLET | {"locale": "uk-UA"}], indirect=True)
def test_tablet_in_ukrainian(tmp_path, tab):
    def drag_fingers(*strokes):
        session = tab.context.new_cdp_session(tab)
        for kind, fraction in (("Start", 0), ("Move", 0.5), ("Move", 1), ("End", 1)):
            points = [
                {"x": x + fraction * dx, "y": y + fraction * dy, "id": index}
                for index, (x, y, dx, dy) in enumerate(strokes if kind != "End" else ())
            ]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )

    Image.open(LESSON).rotate(90, expand=True).save(tmp_path / "sideways.jpg")
    (tmp_path / "cut.jpg").write_bytes(LESSON.read_bytes()[:9000])
    with run_server(tmp_path) as url:
        tab.goto(url)
        tab.get_by_text("Прочитати файли з цієї теки (2)").tap()
        expect(tab.locator("#notices")).to_contain_text("cut.jpg: Файл пошкоджений")
        lines, image = tab.locator("textarea"), tab.locator("#sheet image")
        expect(lines.first).to_be_visible()
        [before] = read_workspace(tmp_path)
        assert lines.first.bounding_box()["width"] > 700
        assert "rotate(90)" in tab.locator("#sheet > g").get_attribute("transform")

        tab.locator("#sheet polygon").nth(1).tap()
        handle = tab.get_by_label("Верхній лівий кут").bounding_box()
        drag_fingers((handle["x"] + 12, handle["y"] + 12, -20, 10))
        width = image.bounding_box()["width"]
        drag_fingers((700, 400, -100, -60))
        drag_fingers((350, 400, -60, 0), (450, 400, 60, 0))
        assert image.bounding_box()["width"] > 1.5 * width
        click_button(tab, "English")
        expect_saved(tab)
    pairs = zip(before["regions"], read_workspace(tmp_path)[0]["regions"], strict=True)
    assert [index for index, (old, new) in enumerate(pairs) if old != new] == [1]


def test_image_zooms_and_every_control_has_a_name(tmp_path, tab):
    create_workspace(tmp_path, [[{"text": "один/одна два"}]])
    with run_server(tmp_path) as url:
        tab.goto(url)
        image = tab.locator("#sheet image")
        expect(tab.locator("textarea")).to_be_focused()
        width = image.bounding_box()["width"]
        tab.locator("#sheet").press("+")
        tab.mouse.move(*locate_point(tab, 0.5, 0.5))
        tab.mouse.wheel(0, -400)
        tab.wait_for_timeout(300)
        assert image.bounding_box()["width"] > 2 * width
        tab.get_by_label("Move the box").press("ArrowDown")
        expect_saved(tab)
        assert read_workspace(tmp_path)[0]["regions"][0]["bbox"][1] > 100
        for role in ("button", "textbox", "searchbox", "combobox", "checkbox"):
            named = tab.get_by_role(role, name=re.compile(r"\S\S"))
            assert named.count() == tab.get_by_role(role).count() > 0
