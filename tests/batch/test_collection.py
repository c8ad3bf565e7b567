"""Search and the report, over a results directory."""

import csv
import json
import shutil

import pytest
from PIL import Image
from support import FORMAT_1, LETTER, run_command

import rukopys
from rukopys import Page, Region, Word
from rukopys.batch.job_store import JobStore


def store_lines(directory, name, lines):
    regions = []
    for index, line in enumerate(lines):
        box = 10, 50 * index, 500, 50 * index + 40
        readings = [token.split("/") for token in line.split()]
        words = tuple(Word(text, box, 0.9, (), tuple(others)) for text, *others in readings)
        regions.append(Region(box, text=" ".join(word.text for word in words), words=words))
    with JobStore.open(directory) as store:
        store.save_page(directory / name, 1, "", Page((600, 800), regions))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Шовгенін", ["exact", "misread"]),
        ("шимановськ", ["split"]),
        ("Петлюра", ["alternative"]),
        ("Іван Шовгенін", ["exact"]),
        ("1918", ["exact"]),
        ("об'єкт", ["split"]),
        ('"рік" OR * NEAR(', []),
    ],
)
def test_search_ranks_what_was_misread_inflected_or_split(tmp_path, query, expected):
    store_lines(tmp_path, "misread", ["доповідь Шовченіна 1919"])
    store_lines(tmp_path, "exact", ["Шовгенін Іван, 1918 рік"])
    store_lines(tmp_path, "split", ["обʼєкт пана Шима-", "новського"])
    store_lines(tmp_path, "alternative", ["Гіетмора/Петлюра сказав"])
    assert [hit.file.name for hit in rukopys.search(query, tmp_path)] == expected


def test_index_follows_a_page_that_is_read_again(tmp_path):
    for word, other in (("перший", "другий"), ("другий", "перший")):
        store_lines(tmp_path, "page", [word])
        assert rukopys.search(word, tmp_path) and not rukopys.search(other, tmp_path)


def test_results_of_the_last_release_are_searched(tmp_path):
    batch = shutil.copytree(FORMAT_1 / "batch", tmp_path / "batch")
    options = "--json", "--html", tmp_path / "hits.html"
    output = run_command("search", "бабуся", batch / "results", *options).stdout
    hits = {hit["file"]: hit for hit in map(json.loads, output.splitlines())}
    hit = hits[str(batch / "scans" / "letter.jpg")]
    assert (hit["page"], hit["text"], len(hit["bbox"])) == (1, "бабусю!", 4) and hit["score"] < 1
    assert (tmp_path / "hits.html").read_text(encoding="utf-8").count("data:image") == len(hits)
    assert "not a results directory" in run_command("search", "a", tmp_path, exit_code=1).stderr


def test_summary_and_report_list_what_needs_a_person(tmp_path):
    scans, results = tmp_path / "scans", tmp_path / "results"
    scans.mkdir()
    shutil.copy(LETTER, scans / "<good>.jpg")
    Image.open(LETTER).reduce(5).save(scans / "small.jpg", quality=30)
    Image.new("L", (800, 1000), 240).save(scans / "blank.png")
    (scans / "bad.jpg").write_text("no image")
    output = run_command("read", scans, "--output", results, exit_code=1).stdout
    assert output.startswith("Pages: 3 read, 1 failed, 1 blank, 1 of low confidence.")

    assert "small.jpg" in run_command("report", results).stdout.splitlines()[2]
    run_command("report", results, "--csv", tmp_path / "a.csv", "--html", tmp_path / "a.html")
    rows = csv.DictReader((tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["status"].split()[0] for row in rows] == ["failed:", "low", "read", "blank"]
    html = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert html.count("data:image") == 3 and "&lt;good&gt;" in html


@pytest.mark.parametrize("pages", ["0", "3-1", "a", "1,,2", "", "5"])
def test_wrong_page_selection_is_refused(pages):
    assert "--pages" in run_command("read", LETTER, "--pages", pages, exit_code=1).stderr
