import json
import os
import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from support import FORMAT_1, ROOT, SAMPLE

from rukopys import Reader
from rukopys.competition.publication import Publication
from rukopys.datasets.submission import read_submission
from rukopys.models.manifest import Manifest

OFFLINE_SETUP = """
import sys
def refuse_network(event, arguments):
    is_install = event == "subprocess.Popen" and "pip" in arguments[1]
    if is_install or event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("the notebook is offline")
sys.addaudithook(refuse_network)
"""
DOWNLOAD_SETUP = f"""
import huggingface_hub, shutil
def copy_sample(repository, local_dir, **options):
    shutil.copytree({str(SAMPLE)!r}, local_dir / "train")
huggingface_hub.snapshot_download = copy_sample
"""


def create_kaggle_root(root, notebook="submission", layout=("", ""), model=None):
    """Attach what would be published, and the competition's only file. Return the inputs' paths."""
    inputs = root / "input"
    for dataset in Publication("olena", "rukopys-code", notebook, model, SAMPLE).list_datasets():
        dataset.stage(inputs / layout[0] / dataset.id.partition("/")[2])
    (competition := inputs / layout[1] / "handwritten-to-data").mkdir(parents=True)
    sample = "image,regions\npage-3.jpg,[]\npage-1.jpg,[]\n"
    (competition / "sample_submission.csv").write_text(sample)
    if notebook == "training":
        shutil.copytree(SAMPLE, inputs / "rukopys" / "train")
    (root / "working").mkdir()
    for path in inputs.rglob("*"):
        path.chmod(0o555 if path.is_dir() else 0o444)
    return set(inputs.rglob("*"))


def execute_notebook(name, kaggle_root, monkeypatch, setup="", cwd=None):
    """RUKOPYS_KERNEL names another Jupyter kernel, such as one with Kaggle's libraries."""
    monkeypatch.setenv("RUKOPYS_KAGGLE", str(kaggle_root))
    monkeypatch.setenv("RUKOPYS_MINUTES", "0.1")
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(setup))
    kernel = os.environ.get("RUKOPYS_KERNEL", "python3")
    resources = {"metadata": {"path": cwd or kaggle_root / "working"}}
    NotebookClient(notebook, kernel_name=kernel, resources=resources).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.mark.parametrize("layout", [("", ""), ("datasets/olena", "competitions")])
def test_submission_notebook(tmp_path, monkeypatch, layout):
    """`./run kaggle-env` also runs this in Kaggle's Python and libraries."""
    inputs = create_kaggle_root(tmp_path, layout=layout)
    execute_notebook("submission", tmp_path, monkeypatch, OFFLINE_SETUP)
    submission = read_submission(tmp_path / "working" / "submission.csv")
    assert list(submission) == ["page-3.jpg", "page-1.jpg"]
    assert all(len(labels) > 5 for labels in submission.values())
    assert "бабусю" in submission["page-1.jpg"][0].text
    assert set((tmp_path / "input").rglob("*")) == inputs


def test_submission_notebook_in_the_checkout(tmp_path, monkeypatch):
    outputs = execute_notebook("submission", tmp_path, monkeypatch, cwd=ROOT / "notebooks")
    assert "is valid" in str(outputs)


def test_training_notebook(tmp_path, monkeypatch):
    """The starting model scores 0, so the result cannot be worse and is always kept."""
    create_kaggle_root(tmp_path, "training", model=FORMAT_1 / "model-conformer")
    execute_notebook("training", tmp_path, monkeypatch)
    model = tmp_path / "working" / "model"
    assert list(json.loads((model / "validation.json").read_bytes())) == ["before", "after"]
    for component in ("detector", "recognizer"):
        _, new_run = Manifest.read(model, component).training_runs
        assert new_run["steps"] > 0 and new_run["data"]["gold_pages"] == 2
    old_alphabet = Manifest.read(FORMAT_1 / "model-conformer", "recognizer").alphabet
    assert len(Reader.load(model, device="cpu").recognizer.alphabet.characters) > len(old_alphabet)


def test_error_analysis_notebook(tmp_path, monkeypatch):
    create_kaggle_root(tmp_path, "error-analysis")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    outputs = execute_notebook("error-analysis", tmp_path, monkeypatch, DOWNLOAD_SETUP)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert "perfect boxes" in str(outputs)
