import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from support import (
    FORMAT_1,
    LESSON,
    ROOT,
    SAMPLE,
    format_overrides,
    read_directory,
    read_rows,
    run_command,
    start_command,
    wait_until,
    write_rows,
)

from rukopys import InputError, Reader
from rukopys.models.architectures.storage import build_network, load_network
from rukopys.models.manifest import BUNDLED_MODEL, LARGE_RECOGNIZER, Manifest, list_model_files
from rukopys.training.config import TrainingConfig
from rukopys.training.presets import PRESETS
from rukopys.training.trainer import fit_network


def assert_backends_agree(model, quality):
    """Compare scores, because a barely trained network may emit no text on either backend."""
    for path in model.glob("*-int8.onnx"):
        path.unlink()
    results = []
    for device in ("onnx", "cpu"):
        reader = Reader.load(model, quality, device)
        shape = reader.recognizer.crop_height, 420
        crop = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
        outputs = reader.recognizer.predict_log_probs([crop])
        [line] = reader.transcriber.decoder.decode_lines([outputs])
        results.append((np.exp(outputs[0].log_probs), line.best.score))
    (onnx_probabilities, onnx_score), (torch_probabilities, torch_score) = results
    assert onnx_probabilities == pytest.approx(torch_probabilities, abs=0.01)
    assert onnx_score == pytest.approx(torch_score, rel=0.01) and onnx_score != 0


def test_harmful_training_keeps_the_starting_model(dataset, tmp_path):
    shutil.copytree(SAMPLE, dataset / "val")
    rows = read_rows(metadata_path := dataset / "train" / "metadata.jsonl")
    for region in (region for row in rows for region in row["regions"]):
        region["text"] = region["text"][::-1]
    write_rows(metadata_path, rows)
    options = "--epochs=3", "--batch-lines=4", "--learning-rate=0.02", "--keep-last"
    run_command("train", "--data", dataset, "--output=model", *options, cwd=tmp_path)
    results = json.loads((tmp_path / "model" / "validation.json").read_text())
    assert results["after"]["composite_score"] < results["before"]["composite_score"] - 0.1
    expected = {path.name: path.read_bytes() for path in list_model_files(BUNDLED_MODEL)}
    assert read_directory(tmp_path / "model").items() >= expected.items()
    assert not (tmp_path / "model" / "checkpoints").exists()


def test_fine_tuning_extends_the_alphabet_and_serves_every_quality(dataset, tmp_path):
    start = shutil.copytree(FORMAT_1 / "model-conformer", tmp_path / "model")
    for path in list_model_files(FORMAT_1 / "model-crnn", ["recognizer"]):
        shutil.copy(path, start / path.name.replace("recognizer", LARGE_RECOGNIZER))
    old_alphabet = Manifest.read(start, "recognizer").alphabet
    old_head = load_network(start, "recognizer").ctc_head.weight
    options = "--start", start, "--output", start, "--epochs=1", "--learning-rate=0"
    run_command("03a_train_recognizer.py", "--data", dataset, *options, cwd=tmp_path)
    manifest = Manifest.read(start, "recognizer")
    assert manifest.alphabet.startswith(old_alphabet)
    assert len(manifest.alphabet) > len(old_alphabet)
    assert manifest.training_runs[-1]["schedule"]["learning_rate"] == 0
    new_head = load_network(start, "recognizer").ctc_head.weight
    assert torch.equal(new_head[: len(old_head)], old_head)
    assert Reader.load(start, "best").recognizer.alphabet.characters == manifest.alphabet


def test_crnn_trains_on_line_images_in_two_processes(tmp_path):
    for index, region in enumerate(read_rows(SAMPLE / "metadata.jsonl")[1]["regions"]):
        Image.open(LESSON).crop(region["bbox"]).save(tmp_path / f"{index}.png")
        (tmp_path / f"{index}.GT.txt").write_text(region["text"] + "\r\n", encoding="utf-8-sig")
    overrides = format_overrides(
        recognizer__channels=[8, 16, 16, 16, 32, 32], recognizer__hidden=32
    )
    launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"
    script = "--local-addr=127.0.0.1", ROOT / "scripts" / "03a_train_recognizer.py"
    options = "--data=.", "--output=model", "--preset=crnn", "--epochs=80", "--batch-lines=4"
    subprocess.run(
        [sys.executable, *launcher, *script, *options, *overrides], cwd=tmp_path, check=True
    )
    curve = Manifest.read(tmp_path / "model", "recognizer").training_runs[-1]["curve"]
    assert curve[-1]["loss"] < curve[1]["loss"]
    assert_backends_agree(tmp_path / "model", "fast")


def test_killed_run_on_silver_and_gold_resumes_and_decodes_jointly(dataset, tmp_path):
    shutil.copytree(SAMPLE, dataset / "silver")
    common = "--data", dataset, "--output", (model := tmp_path / "model"), "--preset=full"
    overrides = format_overrides(
        recognizer__height=32,
        recognizer__channels=[8, 16, 16, 16, 16],
        recognizer__width=32,
        recognizer__blocks=1,
    )
    command = "03a_train_recognizer.py", *common, "--epochs=20", "--keep-last", *overrides
    with start_command(*command, cwd=tmp_path) as process:
        wait_until(lambda: any(model.glob("checkpoints/*gold*")))
        process.kill()
    assert "Resuming" in run_command(*command, cwd=tmp_path).stdout
    silver, gold = (run["data"] for run in Manifest.read(model, "recognizer").training_runs)
    assert silver["silver_pages"] == gold["gold_pages"] == 2  # the third is for validation
    command = "03b_train_lm.py", *common, "--epochs=15", *format_overrides(language__hidden=32)
    assert "perplexity" in run_command(*command, cwd=tmp_path).stdout
    assert_backends_agree(model, "balanced")


def test_decoder_added_to_a_preset_is_exported(dataset, tmp_path):
    options = "--preset=compact", "--epochs=1", *format_overrides(recognizer__decoder_layers=1)
    run_command(
        "03a_train_recognizer.py", "--data", dataset, "--output=model", *options, cwd=tmp_path
    )
    assert_backends_agree(tmp_path / "model", "balanced")


def test_presets_have_their_documented_sizes():
    def count_parameters(component, **config):
        manifest = PRESETS["full"][component]
        network = build_network(replace(manifest, config=manifest.config | config))
        return sum(weight.numel() for weight in network.parameters())

    assert count_parameters("detector") == pytest.approx(3.9e6, rel=0.1)
    assert count_parameters("recognizer", classes=200) == pytest.approx(12.4e6, rel=0.1)
    assert count_parameters("language") == pytest.approx(3.6e6, rel=0.1)


def test_detector_accepts_a_timm_encoder():
    network = build_network(Manifest("aru-net", {"encoder": "resnet18"}))
    assert network(torch.zeros(1, 3, 64, 96))[0].shape == (1, 2, 32, 48)


class DivergingTask:
    epoch_size = 10

    def generate_batches(self, rng):
        for scale in (1, 1, np.inf):
            yield {"inputs": np.full((1, 1), scale, np.float32)}

    def prepare_batch(self, batch, device):
        return batch

    def compute_loss(self, network, batch, progress):
        return network(batch["inputs"]).sum()

    def validate_network(self, network):
        return {"error": 1.0}


def test_non_finite_loss_is_reported(tmp_path):
    config, checkpoint_path = TrainingConfig(epochs=1, worker_count=0), tmp_path / "a.safetensors"
    with pytest.raises(InputError, match="inf at step 3"):
        fit_network(torch.nn.Linear(1, 1), DivergingTask(), config, checkpoint_path)


def test_two_processes_share_one_time_budget(dataset, tmp_path):
    """On budgets from their own clocks they would stop at different steps, and hang."""
    launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"
    command = "--local-addr=127.0.0.1", "-m", "rukopys", "train", f"--data={dataset}"
    options = f"--start={FORMAT_1 / 'model-conformer'}", "--output=model", "--minutes=1.2"
    subprocess.run(
        [sys.executable, *launcher, *command, *options], cwd=tmp_path, check=True, timeout=300
    )
    assert (tmp_path / "model" / "validation.json").is_file()
