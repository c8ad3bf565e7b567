"""Uploads, downloads, and requests that are refused."""

import shutil
import zipfile

import pypdf
from browser_support import (
    call_api,
    click_button,
)
from playwright.sync_api import expect
from support import (
    FORMAT_1,
    LESSON,
    LETTER,
    PROTOCOL,
    read_rows,
    run_command,
    run_server,
    save_book,
    write_rows,
)


def test_documents_stay_apart_and_keep_their_names(tmp_path, tab):
    def download(format, button):
        tab.get_by_label("Format").select_option(format)
        with tab.expect_download() as event:
            click_button(tab, button)
        return event.value.suggested_filename, event.value.path()

    book = save_book(tmp_path / "book.pdf", [LETTER, LESSON])
    contents = [("книга.pdf", book.read_bytes()), ("<b>.jpg", PROTOCOL.read_bytes())]
    contents += [("bad.jpg", b"no")] * 2 + contents[1:]
    files = [{"name": name, "mimeType": "image/jpeg", "buffer": data} for name, data in contents]
    with run_server(tmp_path / "workspace") as url:
        tab.goto(url)
        tab.set_input_files("#files", files)
        notices = ["bad.jpg: This is not an image or a PDF.", "<b>.jpg: already added"]
        expect(tab.locator("#notices p")).to_contain_text(notices)
        expect(tab.locator("#notices p", has_text="bad.jpg")).to_have_count(1)
        expect(tab.locator("nav button", has_text="checked")).to_have_count(3)
        tab.locator("textarea").first.fill("виправлено")
        assert download("txt", "Export this page")[0] == "книга-0001.txt"
        with zipfile.ZipFile(download("pdf", "Export all")[1]) as archive:
            assert archive.namelist() == ["книга.pdf", "_b_.pdf"]
            page = pypdf.PdfReader(archive.open("книга.pdf")).pages[0]
            assert page.images[0].data == pypdf.PdfReader(book).pages[0].images[0].data
            assert "виправлено" in page.extract_text()
        with zipfile.ZipFile(download("page", "Export all")[1]) as archive:
            assert archive.namelist()[2:4] == ["книга-0002.jpg", "книга-0002.page.xml"]
            assert archive.read("_b_.jpg") == PROTOCOL.read_bytes()


def test_malformed_and_foreign_requests_are_refused(tmp_path):
    workspace = shutil.copytree(FORMAT_1 / "workspace", tmp_path / "workspace")
    row = read_rows(metadata_path := workspace / "train" / "metadata.jsonl")[0]
    unread_rows = [row | {"id": f"{index}-1", "regions": None} for index in range(50)]
    write_rows(metadata_path, [row, *unread_rows])
    region = {"bbox": [0, 0, 9, 9], "text": "a"}
    malformed = [
        {},
        *(region | each for each in ({"type": "x"}, {"bbox": [1]}, {"text": 1}, {"words": [1]})),
    ]
    with run_server(workspace) as url:
        page_url = f"{url}pages/{row['id']}"
        for after in malformed:
            changes = [{"id": 99, "before": None, "after": after}]
            assert call_api(page_url, "PATCH", {"changes": changes})[0] == 400
        assert call_api(f"{page_url}/recognition", "POST", {})[0] == 400
        assert call_api(page_url, "PATCH", [])[0] == 400
        assert call_api(f"{url}pages/49-1", "PATCH", {})[1]["code"] == "PageUnreadError"
        assert call_api(f"{url}pages/none")[0] == 404
        (metadata_path.parent / row["file_name"]).unlink()
        assert call_api(f"{page_url}/image")[1]["code"] == "UnreadableImageError"
        for name, value in (
            ("Host", "a.example"),
            ("Origin", "https://a.example"),
            ("Sec-Fetch-Site", "cross-site"),
        ):
            assert call_api(f"{url}state", headers={name: value})[0] in (400, 403)
        result = run_command(
            "serve", workspace, "--port=0", "--no-browser", exit_code=1, timeout=60
        )
    assert result.stderr == f"{workspace}: another `rukopys serve` is using this workspace\n"
