"""What release 0.1.0 stored must open whole."""

import json
import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from support import (
    FORMAT_1,
    format_overrides,
    read_directory,
    read_rows,
    run_command,
    run_server,
    write_rows,
)

from rukopys import Page, Reader
from rukopys.models.manifest import BUNDLED_MODEL, TRAINED_COMPONENTS, Manifest, copy_component
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.resumption import compute_run_id, find_resumable_context
from rukopys.training.stages import recognizer


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "stored")


@pytest.mark.parametrize("device", ["onnx", "cpu"])
@pytest.mark.parametrize("name", ["model-conformer", "model-crnn"])
def test_model_gives_its_recorded_output(stored, name, device):
    copy_component(FORMAT_1 / "model-conformer", stored / name, "detector")
    for path in (stored / name).glob("*-int8.onnx"):
        path.unlink()
    reader = Reader.load(stored / name, "balanced", device)
    crop = (np.arange(40 * 64).reshape(40, 64) % 251).astype(np.uint8)
    [output] = reader.recognizer.predict_log_probs([crop[: reader.recognizer.crop_height]])
    expected = json.loads((FORMAT_1 / "log-probs.json").read_bytes())[name]
    assert output.log_probs[5] == pytest.approx(expected, abs=0.01)
    assert len(reader.recognize([255 - crop])) == 1  # runs the language model and the decoder


@pytest.mark.parametrize("quality", ["fast", "balanced", "best"])
def test_model_with_one_recognizer_reads_at_every_quality(quality):
    image = FORMAT_1 / "batch" / "scans" / "letter.jpg"
    arguments = "--model", FORMAT_1 / "model-conformer", "--quality", quality, "--format", "json"
    assert json.loads(run_command("read", image, *arguments).stdout)["image_width"] == 526


def test_interrupted_run_resumes(stored):
    overrides = format_overrides(
        recognizer__channels=[4, 4, 4, 4, 4],
        recognizer__width=32,
        recognizer__blocks=1,
        recognizer__attention_every=1,
    )
    data = "--data=dataset", "--decisions=cleaning/decisions.json", "--output=interrupted"
    options = "--preset=compact", *overrides, "--epochs=100", "--batch-lines=2"
    result = run_command("03a_train_recognizer.py", *data, *options, cwd=stored)
    assert "recognizer-gold-d3faa88f.safetensors at step 12" in result.stdout
    [run] = Manifest.read(stored / "interrupted", "recognizer").training_runs
    steps = [point["step"] for point in run["curve"]]
    assert steps[:2] == [0, 12] and steps[-1] > 12
    assert not (stored / "interrupted" / "checkpoints").exists()


def compute_model_run_id(context):
    manifests = list(map(context.get_start_manifest, TRAINED_COMPONENTS))
    return compute_run_id(context, manifests, TrainingConfig(learning_rate=4e-4))


def compute_recognizer_run_id(context):
    manifests = [recognizer.prepare_manifest(context)]
    return compute_run_id(context, manifests, TrainingConfig(learning_rate=4e-4))


@pytest.mark.parametrize(
    ("name", "get_run_id"),
    [
        ("run-291f9b96", compute_model_run_id),
        ("recognizer-gold-7f553f39.safetensors", compute_recognizer_run_id),
    ],
)
def test_run_from_the_previous_bundled_model_is_identified(stored, name, get_run_id):
    """The names are those that release 0.1.0 gave. The checkpoints are too large to keep."""
    context = TrainingContext(stored / "dataset", stored, BUNDLED_MODEL, cache_directory=stored)
    (context.checkpoint_directory / name).mkdir(parents=True)
    assert get_run_id(find_resumable_context(context, name[:3], get_run_id)) in name


def test_run_on_the_previous_split_keeps_that_split(stored):
    metadata_path = stored / "dataset" / "train" / "metadata.jsonl"
    groups = ({"group": ""}, {"group": ""}, {"group": "math"})
    rows = zip(read_rows(metadata_path), groups, strict=True)
    write_rows(metadata_path, [row | {"source": "school"} | group for row, group in rows])
    context = TrainingContext(stored / "dataset", stored, BUNDLED_MODEL)
    (context.checkpoint_directory / "run-e60507ef").mkdir(parents=True)
    resumed = find_resumable_context(context, "run-", compute_model_run_id)
    assert [page.path.name for page in resumed.splits.validation] == ["3.jpg"]
    assert [page.path.name for page in context.splits.validation] != ["3.jpg"]


def test_cleaning_decisions_apply(stored):
    context = TrainingContext(stored / "dataset", stored)
    shutil.copytree(stored / "dataset" / "train", stored / "dataset" / "val")
    context = replace(context, decisions_path=stored / "cleaning" / "decisions.json")
    first, second, third = (page.labels for page in context.splits.gold)
    assert (first[0].text, first[0].type) == ("Люба бабусю!", "printed")
    assert [label.legibility for label in (*second, third[0])] == [
        "illegible",
        "legible",
        "illegible",
    ]


def test_stored_pages_are_read_whole():
    with sqlite3.connect(
        f"{(FORMAT_1 / 'batch/results/.rukopys.sqlite').as_uri()}?mode=ro", uri=True
    ) as store:
        stored_pages = [json.loads(page) for (page,) in store.execute("SELECT page FROM pages")]
    assert len(stored_pages) == 3
    for fields in stored_pages:
        assert json.loads(json.dumps(Page.from_dict(fields).to_dict())) == fields


def test_job_store_tells_edited_results_from_its_own(stored):
    results = stored / "batch" / "results"
    for name in ("letter.txt", "book-0002.alto.xml"):
        (results / name).write_text("edited")
    before = read_directory(results)
    run_command(
        "read",
        "scans/letter.jpg",
        "--output=results",
        "--format=txt,json,page,alto,pdf,html",
        "--quality=fast",
        cwd=results.parent,
    )
    run_command(
        "read",
        "scans/book.pdf",
        "--output=results",
        "--format=txt,json,alto",
        "--quality=fast",
        cwd=results.parent,
    )
    after = read_directory(results)
    new_names = {"letter.new.txt", "book-0002.alto.new.xml", "book-0001.jpg", "book-0002.jpg"}
    assert after.keys() - before.keys() == new_names
    assert after["letter.txt"] == after["book-0002.alto.xml"] == b"edited"
    assert all(after[name] != before[name] for name in ("letter.json", "letter.pdf", "book.json"))


def test_workspace_opens_and_accepts_edits(stored, tab):
    metadata_path = stored / "workspace" / "train" / "metadata.jsonl"
    before = read_rows(metadata_path)
    with run_server(stored / "workspace") as url:
        tab.goto(url)
        expect(tab.locator("textarea")).to_have_count(len(before[0]["regions"]))
        expect(tab.locator("section.checked textarea")).to_have_value("Люба бабусю!")
        tab.locator("textarea").last.fill("новий текст")
        expect(tab.locator("#saving")).to_have_text("All edits are saved")
    after = read_rows(metadata_path)
    assert after[0]["regions"][-1]["text"] == "новий текст"
    assert after[0]["regions"][:-1] == before[0]["regions"][:-1]
    assert after[1].items() >= before[1].items()
