"""Fine-tuning from the page."""

import json

from browser_support import (
    click_button,
)
from PIL import Image
from playwright.sync_api import expect
from support import generate_page, run_server, wait_until, write_rows

from rukopys.synthesis.dataset_writer import serialize_regions

LINES = ["на горі зелена рута", "рано вранці грає рибка", "старий друг працює", "перша радість"]


def create_checked_workspace(directory):
    """This writer's `р` stands for `ф`, which only training can teach."""
    (directory / "train").mkdir()
    rows = []
    for index in range(3):
        sample = generate_page(LINES[index:] + LINES[:index], seed=index)
        Image.fromarray(sample.rgb).save(directory / "train" / f"{index}.jpg")
        regions = [
            region
            | {"id": number, "text": region["text"].replace("р", "ф"), "legibility": "legible"}
            for number, region in enumerate(serialize_regions(sample))
        ]
        height, width = sample.rgb.shape[:2]
        row = {"id": f"{index}-1", "name": f"{index}.jpg", "file_name": f"{index}.jpg"}
        rows.append(row | {"image_width": width, "image_height": height, "regions": regions})
    write_rows(directory / "train" / "metadata.jsonl", rows)


def test_teaching_is_cancelled_outlives_the_server_and_is_accepted(tmp_path, tab):
    create_checked_workspace(tmp_path)
    panel = tab.locator("#teaching")
    # The button asks for five minutes, which a test cannot spare.
    tab.route("**/train", lambda route: route.continue_(post_data=json.dumps({"minutes": 1.3})))
    with run_server(tmp_path) as url:
        tab.goto(url)
        tab.get_by_text("Teach it").click()
        click_button(tab, "Cancel")
        expect(panel).to_contain_text("was cancelled")
        tab.get_by_text("Teach it").click()
        expect(panel).to_contain_text("s left")
    with run_server(tmp_path) as url:
        tab.goto(url)
        expect(panel).to_contain_text("The new model is in use", timeout=300_000)
        wait_until((tmp_path / "model" / "recognizer.json").is_file)
    with run_server(tmp_path) as url:
        tab.goto(url)
        expect(panel).to_contain_text("down from")


def test_teaching_needs_two_checked_pages(tmp_path, tab):
    with run_server(tmp_path) as url:
        tab.goto(url)
        tab.get_by_text("Teach it").click()
        expect(tab.locator("#notices")).to_contain_text("two pages")
