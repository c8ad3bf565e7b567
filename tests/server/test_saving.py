"""No edit is lost: not to another tab, a stopped server, a lost response or a later run."""

import shutil
import urllib.parse

import pypdfium2
import pytest
from browser_support import (
    call_api,
    click_button,
    expect_saved,
    read_workspace,
    upload_pages,
)
from playwright.sync_api import expect
from support import (
    FORMAT_1,
    LESSON,
    LETTER,
    read_rows,
    run_command,
    run_server,
    save_book,
    wait_until,
    write_rows,
)

import rukopys
from rukopys.datasets.jsonl import read_dataset


def read_texts(workspace):
    return [region["text"] for region in read_workspace(workspace)[0]["regions"]]


def correct_line(url, page_id, text, index=0):
    before = call_api(f"{url}pages/{page_id}")[1]["regions"][index]
    after = before | {"text": text, "words": [], "legibility": "legible"}
    change = {"id": before["id"], "before": before, "after": after}
    assert call_api(f"{url}pages/{page_id}", "PATCH", {"changes": [change]})[0] == 200


def test_second_tab_follows_and_a_conflict_is_shown(tmp_path, tab):
    with run_server(tmp_path) as url:
        upload_pages(tab, url)
        other = tab.context.new_page()
        other.goto(url)
        tab.locator("textarea").nth(3).fill("видно всюди")
        expect(other.locator("textarea").nth(3)).to_have_value("видно всюди")

        other.route("**/pages/*", lambda route: route.abort())
        for index in (0, 1, 2):
            other.locator("textarea").nth(index).fill(f"друга {index}")
            tab.locator("textarea").nth(index).fill(f"перша {index}")
        click_button(tab, "Remove the line")
        expect_saved(tab)
        other.unroute("**/pages/*")
        expect(other.locator("#conflicts > div")).to_contain_text(["перша 0", "перша 1", "removed"])
        assert read_texts(tmp_path)[:2] == ["перша 0", "перша 1"]
        for label in ("Discard mine", "Keep mine", "Keep mine"):
            other.get_by_text(label).first.click()
        expect_saved(other)
        expect(other.locator("textarea").first).to_have_value("перша 0")
    assert read_texts(tmp_path)[:2] == ["перша 0", "друга 1"] and "друга 2" in read_texts(tmp_path)


@pytest.mark.parametrize("closes_tab", [False, True])
def test_edits_survive_a_stopped_server(tmp_path, tab, closes_tab):
    with run_server(tmp_path) as url:
        upload_pages(tab, url)
    tab.locator("textarea").first.fill("")
    tab.keyboard.type("без сервера")
    expect(tab.locator("#saving")).to_contain_text("Not saved yet")
    if closes_tab:
        tab.goto("about:blank")
    with run_server(tmp_path, port=urllib.parse.urlsplit(url).port):
        if closes_tab:
            tab.goto(url)
        expect(tab.locator("textarea").first).to_have_value("без сервера")
        expect_saved(tab)
    assert read_texts(tmp_path)[0] == "без сервера"


def test_edits_are_saved_during_an_upload_and_after_a_lost_response(tmp_path, tab):
    def drop_response(route):
        route.fetch()
        route.abort()

    with run_server(tmp_path) as url:
        upload_pages(tab, url)
        tab.route("**/pages", lambda route: None)  # the upload never completes
        tab.route("**/pages/*", drop_response, times=1)
        tab.set_input_files("#files", LETTER)
        tab.locator("textarea").first.fill("під час")
        tab.keyboard.type(" завантаження")
        expect_saved(tab)
        assert read_texts(tmp_path)[0] == "під час завантаження"


def test_large_workspace_keeps_its_journal_over_a_kill(tmp_path):
    workspace = shutil.copytree(FORMAT_1 / "workspace", tmp_path / "workspace")
    row = read_rows(metadata_path := workspace / "train" / "metadata.jsonl")[0]
    write_rows(metadata_path, [row | {"id": f"{index}-1"} for index in range(300)])
    with run_server(workspace) as url:
        correct_line(url, "7-1", "у журналі")
    with (journal_path := metadata_path.with_suffix(".journal")).open("ab") as journal:
        journal.write('{"id": "обірв'.encode()[:-1])
    assert read_dataset(metadata_path)[7].labels[0].text == "у журналі"
    with run_server(workspace):
        assert not journal_path.exists()
    assert read_rows(metadata_path)[7]["regions"][0]["text"] == "у журналі"


def test_corrections_reach_a_results_directory_and_survive_later_runs(tmp_path, tab):
    book, results = save_book(tmp_path / "Book.pdf", [LETTER, LESSON]), tmp_path / "results"
    arguments = "read", book, "--output", results, "--format=txt,pdf,alto"
    run_command(*arguments, "--quality=fast")
    with run_server(results) as url:
        tab.goto(url)
        tab.get_by_text("Book.pdf, page 2").click()
        expect(tab.locator("nav [aria-current]")).to_contain_text("page 2")
        tab.locator("textarea").first.fill("Шовгенін")
        for name in ("Book.txt", "Book-0002.alto.xml"):
            wait_until(lambda name=name: "Шовгенін".encode() in (results / name).read_bytes())
    assert [hit.page for hit in rukopys.search("Шовгенін", results)] == [2]

    save_book(book, [LESSON, LETTER])  # the corrected page moves
    assert not run_command(*arguments).stderr
    assert (results / "Book.txt").read_text(encoding="utf-8").startswith("Шовгенін\n")
    with pypdfium2.PdfDocument(results / "Book.pdf") as document:
        assert "Шовгенін" in document[0].get_textpage().get_text_bounded()
    assert [hit.page for hit in rukopys.search("Шовгенін", results)] == [1]
    assert not list(results.glob("*.new*"))


def test_corrections_reach_the_results_of_the_last_release(tmp_path):
    results = shutil.copytree(FORMAT_1 / "batch", tmp_path / "batch") / "results"
    with run_server(results) as url:
        [entry] = [each for each in call_api(f"{url}state")[1]["pages"] if "letter" in each["name"]]
        correct_line(url, entry["id"], "виправлено")
        wait_until(lambda: "виправлено" in (results / "letter.page.xml").read_text("utf-8"))
    assert (results / "letter.txt").read_text(encoding="utf-8").startswith("виправлено")
    assert not list(results.glob("*.new*"))
