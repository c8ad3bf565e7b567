"""Folds, ensembles, voting and pseudo-labels."""

import random
import shutil

import pytest
from support import (
    FORMAT_1,
    LETTER,
    SAMPLE,
    compute_cer,
    get_true_text,
    read_rows,
    run_command,
    write_rows,
)

import rukopys
from rukopys.competition.voting import vote_on_text
from rukopys.datasets.folds import Folds
from rukopys.datasets.jsonl import read_dataset
from rukopys.datasets.labels import Label
from rukopys.datasets.submission import format_regions_cell, read_submission, write_submission
from rukopys.models.manifest import BUNDLED_MODEL, Manifest, copy_component
from rukopys.training.context import TrainingContext


def test_folds_keep_groups_together(dataset, tmp_path):
    [row, *_], rows = read_rows(metadata_path := dataset / "train" / "metadata.jsonl"), []
    for index in range(18):
        (dataset / "train" / f"{index}.jpg").symlink_to(LETTER)
        group = {"source": "archive", "fund": index % 3} if index < 9 else {"source": "university"}
        rows.append(row | group | {"file_name": f"{index}.jpg"})
    write_rows(metadata_path, rows)
    numbers = Folds.create(dataset, tmp_path, 3).numbers
    assert all(
        len({numbers[f"train/{i}.jpg"] for i in range(fund, 9, 3)}) == 1 for fund in range(3)
    )
    held_out = []
    for fold in (1, 2, 3):
        splits = TrainingContext(dataset, tmp_path, cache_directory=tmp_path, fold=fold).splits
        assert (len(splits.gold), len(splits.validation)) == (12, 6)
        held_out += [page.path for page in splits.validation]
    assert len(set(held_out)) == 18
    with pytest.raises(rukopys.InputError, match="too few for 19 folds"):
        Folds.create(dataset, tmp_path, 19)


def test_each_fold_is_read_by_its_own_model(dataset, tmp_path):
    def run(*arguments, **options):
        return run_command(*arguments, "--data", dataset, cwd=tmp_path, **options)

    assert "--folds K" in run("08_score_folds.py", exit_code=1).stderr
    run("00_prepare_data.py", "--folds=2")
    run("03b_train_lm.py", "--fold=1", "--start", FORMAT_1 / "model-conformer")
    assert Manifest.read(tmp_path / "runs" / "fold-1", "language").training_runs
    (tmp_path / "runs" / "fold-2").symlink_to(BUNDLED_MODEL)
    rows = [line.split() for line in run("08_score_folds.py").stdout.splitlines()]
    scores = {row[0]: float(row[2]) for row in rows if row[:1] in (["1"], ["2"], ["all"])}
    assert scores["1"] < 0.5 < 0.85 < scores["2"]
    assert len(read_submission(tmp_path / "submissions" / "out-of-fold.csv")) == 3
    run("01_clean_data.py", "--fold-models=runs")
    suspects = (tmp_path / "data" / "cleaning" / "high-cer.csv").read_text(encoding="utf-8")
    for name, fold in Folds.read(dataset, tmp_path / "data" / "cache").numbers.items():
        assert (suspects.count(name.split("/")[-1]) > 4) == (fold == 1)


@pytest.mark.parametrize("quality", ["fast", "balanced"])
def test_later_model_of_an_ensemble_counts(quality, tmp_path):
    """The first model has another alphabet, and reads nothing."""
    weak = shutil.copytree(FORMAT_1 / "model-conformer", tmp_path / "weak")
    copy_component(BUNDLED_MODEL, weak, "detector")
    alone, joined = (
        compute_cer(get_true_text(LETTER), rukopys.Reader.load(models, quality).read(LETTER).text)
        for models in (weak, [weak, None, BUNDLED_MODEL])
    )
    assert joined < 0.5 < alone


def test_repeated_model_option_is_an_ensemble_or_an_error(tmp_path):
    models = f"--model={BUNDLED_MODEL}", f"--model={tmp_path}"
    assert str(tmp_path) in run_command("read", LETTER, *models[::-1], exit_code=1).stderr
    assert "takes one" in run_command("serve", tmp_path, *models, exit_code=1).stderr


def test_vote_repairs_errors_that_are_apart():
    rng = random.Random(0)
    for _ in range(200):
        truth, texts = "".join(rng.sample("абвгдежзиклмнопрстуфхцчшщюя", 18)), []
        for position in rng.sample(range(1, 18, 4), 3):
            replacement = rng.choice(["", "x", truth[position] + "x"])
            texts.append(truth[:position] + replacement + truth[position + 1 :])
        assert vote_on_text(texts) == truth


def test_submissions_are_merged(tmp_path):
    first, second, stray = (0, 0, 100, 20), (0, 30, 100, 50), (0, 90, 100, 110)
    systems = [
        [Label(first, text="добрий дем"), Label(stray, text="шум")],
        [Label((4, 0, 104, 20), "printed", "добрнй день"), Label(second, text="усім")],
        [Label((2, 0, 102, 20), text="дабрий день"), Label(second, text="усім")],
        [],
    ]
    for index, labels in enumerate(systems):
        write_submission(
            tmp_path / f"{index}.csv", {"a.jpg": format_regions_cell(labels), "b.jpg": "[]"}
        )
    run_command("10_merge_submissions.py", *sorted(tmp_path.glob("*.csv")), cwd=tmp_path)
    expected = [Label((2, 0, 102, 20), text="добрий день"), Label(second, text="усім")]
    assert read_submission(tmp_path / "submissions" / "merged.csv") == {
        "a.jpg": expected,
        "b.jpg": [],
    }


def test_pseudo_labels_keep_confident_and_agreeing_lines(dataset, tmp_path):
    silver = shutil.copytree(SAMPLE, tmp_path / "silver")
    rows = read_rows(silver / "metadata.jsonl")
    rows[0]["regions"][0]["text"] = "зовсім інше"
    write_rows(silver / "metadata.jsonl", [row | {"year": 2020} for row in rows])
    command = "09_pseudo_label.py", "--quality=balanced", "--input"
    run_command(*command, silver, "--output", tmp_path / "agreed", "--min-confidence=1")
    [page, *_] = read_dataset(tmp_path / "agreed")
    assert page.labels[0].legibility == "unchecked" and page.group.endswith("year 2020")
    assert sum(label.is_fully_legible for label in page.labels) > 3

    run_command(*command, silver / "images", "--output", tmp_path / "confident")
    assert (
        read_rows(tmp_path / "confident" / "metadata.jsonl")[0]["annotation_source"]
        == "model-labelled"
    )
    context = TrainingContext(dataset, tmp_path, silver_directory=tmp_path / "confident")
    assert any(label.is_fully_legible for page in context.splits.silver for label in page.labels)
    assert "other labels" in run_command(*command, silver, "--output", silver, exit_code=1).stderr
