"""Helpers for the tests of the correction page."""

import json
import urllib.error
import urllib.request

from playwright.sync_api import expect
from support import LESSON

from rukopys.datasets.jsonl import read_metadata_rows

expect.set_options(timeout=30_000)
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call_api(url, method="GET", body=None, headers=None):
    """Return the status and the parsed response."""
    headers = {"Content-Type": "application/json"} | (headers or {})
    data = None if body is None else json.dumps(body).encode()
    try:
        response = _OPENER.open(urllib.request.Request(url, data, headers, method=method))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)


def upload_pages(tab, url, files=(LESSON,)):
    tab.goto(url)
    tab.set_input_files("#files", files)
    expect(tab.locator("nav button", has_text="checked")).to_have_count(len(files))
    expect(tab.locator("textarea").first).to_be_focused()


def read_workspace(directory):
    return [row for _, row in read_metadata_rows(directory / "train" / "metadata.jsonl")]


def expect_saved(tab):
    expect(tab.locator("#saving")).to_have_text("All edits are saved")


def click_button(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def locate_point(tab, x, y):
    """`x` and `y` are fractions of the page image."""
    area = tab.locator("#sheet image").bounding_box()
    return area["x"] + x * area["width"], area["y"] + y * area["height"]


def drag_mouse(tab, start, end):
    tab.mouse.move(*start)
    tab.mouse.down()
    tab.mouse.move(*end, steps=3)
    tab.mouse.up()
