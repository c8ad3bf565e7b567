import csv
import json

import pytest
from support import SAMPLE, SHARED, needs_shared, read_rows, run_command

import rukopys


def write_csv(path, regions_by_image, encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        rows = [
            (name, json.dumps(each, ensure_ascii=False)) for name, each in regions_by_image.items()
        ]
        csv.writer(file).writerows([("image", "regions"), *rows])
    return path


@pytest.fixture
def truth():
    rows = read_rows(SAMPLE / "metadata.jsonl")
    return {row["file_name"].split("/")[-1]: row["regions"] for row in rows}


@needs_shared
def test_score_equals_the_organizers(tmp_path):
    directory = SHARED / "metric"
    files = "--solution", directory / "solution.csv", "--submission", directory / "submission.csv"
    run_command("05_score.py", *files, "--json", tmp_path / "score.json")
    expected = json.loads((directory / "expected.json").read_text())
    assert json.loads((tmp_path / "score.json").read_text()) == pytest.approx(expected, abs=1e-9)


def test_score_equals_a_manual_calculation(tmp_path):
    first = {"bbox": [0, 0, 100, 20], "text": "мама"}
    second = {"bbox": [0, 50, 100, 70], "text": "тато"}
    solution = write_csv(tmp_path / "truth.csv", {"a.jpg": [first, second]})
    submission = write_csv(tmp_path / "a.csv", {"a.jpg": [first | {"text": "рама"}], "b.jpg": []})
    expected = 0.15 * 2 / 3 + 0.05 + 0.3 * 3 / 4 + 0.5 * 3 / 9
    assert rukopys.score(solution, submission)["composite_score"] == pytest.approx(expected)


def test_spreadsheet_copy_of_the_truth_scores_one(tmp_path, truth):
    path = write_csv(tmp_path / "saved.csv", truth, encoding="utf-8-sig")
    content = path.read_bytes().replace(b"image,regions", b"Image,Regions\r\n,")
    path.write_bytes(content + b"\r\n\r\n")
    assert rukopys.score(SAMPLE, path)["composite_score"] == pytest.approx(1)


def test_comparison_tells_a_gain_from_chance(tmp_path, truth):
    halved = {name: regions[::2] for name, regions in truth.items()}
    good, bad = write_csv(tmp_path / "good.csv", truth), write_csv(tmp_path / "bad.csv", halved)
    command = "05_score.py", "--solution", SAMPLE, "--submission", good, "--baseline"
    assert "beyond chance" in run_command(*command, bad).stdout
    assert "could be chance" in run_command(*command, good).stdout


@pytest.mark.parametrize(
    ("region", "cause"),
    [({"bbox": [1, 2, 3]}, "four numbers"), ({"bbox": [1, 2, 3, 4], "type": "x"}, "unknown type")],
)
def test_invalid_row_is_named(tmp_path, truth, region, cause):
    path = write_csv(tmp_path / "bad.csv", truth | {"page-2.jpg": [region]})
    with pytest.raises(rukopys.InputError, match=f"bad.csv:3.*{cause}"):
        rukopys.score(SAMPLE, path)
