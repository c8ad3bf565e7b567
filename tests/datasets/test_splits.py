import pytest
from PIL import Image
from support import write_rows

from rukopys import InputError
from rukopys.datasets.splits import DatasetSplits
from rukopys.text.script_profile import UKRAINIAN
from rukopys.training.data.corpus import collect_corpora


def write_split(directory, metadata_rows):
    directory.mkdir(parents=True)
    rows = []
    for index, metadata in enumerate(metadata_rows):
        file_name = f"{directory.name}-{index}.png"
        Image.new("L", (40, 20), 255).save(directory / file_name)
        regions = [{"bbox": [0, 0, 40, 20], "text": f"№{index}"}]
        rows.append({"file_name": file_name, "regions": regions, **metadata})
    write_rows(directory / "metadata.jsonl", rows)


@pytest.mark.parametrize("missing", ["", " ", None])
def test_missing_key_is_not_a_group(tmp_path, missing):
    rows = [{"source": "archive", "fund": missing}] * 30 + [{"source": "archive", "fund": 1}] * 20
    write_split(tmp_path / "train", rows)
    assert [page.group for page in DatasetSplits.read(tmp_path).validation] == [None] * 5


def test_school_pages_are_split_by_grade_and_not_by_subject(tmp_path):
    rows = [{"source": "school", "grade": index // 4, "group": index % 4} for index in range(40)]
    write_split(tmp_path / "train", rows)
    validation = DatasetSplits.read(tmp_path).validation
    assert len(validation) == 4
    assert len({rows[int(page.path.stem[6:])]["grade"] for page in validation}) == 1


@pytest.mark.parametrize("year", [2024, None])
def test_dictations_of_one_text_are_never_held_out(tmp_path, year):
    rows = [{"source": "dictation", "year": year}] * 20 + [{"source": "school"}] * 10
    write_split(tmp_path / "train", rows)
    splits = DatasetSplits.read(tmp_path)
    assert [page.source for page in splits.validation] == ["school"]
    assert len(splits.gold) == 29


def test_validation_dictations_share_no_text_with_training(tmp_path):
    def create_dictations(*years):
        return [{"source": "dictation", "year": year} for year in years]

    write_split(tmp_path / "train", create_dictations(2024))
    write_split(tmp_path / "val", create_dictations(2024, None, 2023))
    write_split(tmp_path / "silver", create_dictations(2023, None, 2022))
    splits = DatasetSplits.read(tmp_path)
    assert [page.path.name for page in splits.validation] == ["val-2.png"]
    assert [page.path.name for page in splits.silver] == ["silver-2.png"]


def test_dataset_of_one_dictation_is_refused(tmp_path):
    write_split(tmp_path / "train", [{"source": "dictation", "year": 2024}] * 5)
    with pytest.raises(InputError, match="dictation whose text is also trained on"):
        DatasetSplits.read(tmp_path)


def test_groups_stay_whole_and_held_out_text_stays_out_of_the_corpus(tmp_path):
    rows = [{"source": "dictation", "year": index // 3} for index in range(10)]
    rows += [{"source": "archive", "fund": index // 3} for index in range(30)]
    write_split(tmp_path / "train", rows)
    write_split(tmp_path / "test", [{"regions": "invalid, and never read"}])
    splits = DatasetSplits.read(tmp_path)
    assert {page.source for page in splits.validation} == {"dictation", "archive"}
    assert not {page.group for page in splits.gold} & {page.group for page in splits.validation}
    [corpus] = collect_corpora(splits, None, UKRAINIAN)
    expected = {page.labels[0].text for page in splits.gold if page.source == "archive"}
    assert set(corpus.text.split()) == expected
