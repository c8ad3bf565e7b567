import unicodedata

import pytest
from support import read_rows, run_command, write_rows

from rukopys import InputError
from rukopys.datasets.splits import DatasetSplits


def test_every_problem_is_reported_with_its_line(dataset, tmp_path):
    rows = read_rows(metadata_path := dataset / "train" / "metadata.jsonl")
    rows[1]["regions"][0]["bbox"] = [5000, 10, 6000, 50]
    write_rows(metadata_path, rows)
    (dataset / "train" / rows[2]["file_name"]).unlink()
    result = run_command("00_prepare_data.py", "--data", dataset, cwd=tmp_path, exit_code=1)
    outside, missing = result.stderr.splitlines()
    assert "metadata.jsonl:2: region 1" in outside and "outside" in outside
    assert "metadata.jsonl:3" in missing and "page-3.jpg" in missing


def test_directory_without_labels_is_refused(tmp_path):
    with pytest.raises(InputError, match="no metadata"):
        DatasetSplits.read(tmp_path)


def test_decomposed_accents_give_the_composed_text(dataset):
    expected = DatasetSplits.read(dataset)
    path = dataset / "train" / "metadata.jsonl"
    path.write_text(unicodedata.normalize("NFD", path.read_text("utf-8")), "utf-8-sig")
    assert DatasetSplits.read(dataset) == expected


def test_keywords_may_have_any_letter_case(dataset):
    expected = DatasetSplits.read(dataset)
    rows = read_rows(metadata_path := dataset / "train" / "metadata.jsonl")
    for region in (region for row in rows for region in row["regions"]):
        region |= {"type": f" {region['type'].upper()}", "language": "UK", "legibility": "Legible"}
    write_rows(metadata_path, rows)
    assert DatasetSplits.read(dataset) == expected
