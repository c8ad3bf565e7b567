import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image
from support import (
    LETTER,
    ROOT,
    SAMPLE,
    SHARED,
    list_workers,
    needs_shared,
    run_command,
    wait_until,
)

import rukopys
from rukopys import Reader
from rukopys.batch.requests import PageRequest, ReaderOptions, execute_request
from rukopys.datasets.submission import read_submission
from rukopys.geometry.boxes import match_boxes
from rukopys.models.backends.selection import choose_device


def run_inference(input_directory, output_path, *options, exit_code=0):
    arguments = "--input", input_directory, "--output", output_path, *options
    return run_command("04_infer.py", *arguments, exit_code=exit_code)


def test_sample_never_replaces_a_submission(tmp_path):
    assert "pages in" in run_command("04_infer.py", cwd=tmp_path).stderr
    path = tmp_path / "submissions" / "submission.csv"
    assert len(read_submission(path)) == 3
    path.write_text("a real submission")
    assert "sample.csv" in run_command("04_infer.py", "--input", SAMPLE, cwd=tmp_path).stdout
    assert path.read_text() == "a real submission"


@pytest.mark.parametrize(
    "option", ["--quality=fast", "--quality=best", "--line-method=graph", "--workers=4"]
)
def test_sample_scores_well(tmp_path, option):
    run_inference(SAMPLE, tmp_path / "out.csv", option)
    assert rukopys.score(SAMPLE, tmp_path / "out.csv")["composite_score"] > 0.88


@needs_shared
@pytest.mark.parametrize(("split", "min_score"), [("val", 0.925), ("val-mixed", 0.87)])
def test_real_pages_score_well(tmp_path, split, min_score):
    directory = SHARED / "data" / "rukopys-mini" / split
    run_inference(directory, tmp_path / "out.csv")
    assert rukopys.score(directory, tmp_path / "out.csv")["composite_score"] > min_score


def test_boxes_are_in_stored_pixels(letter, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(LETTER).rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif, quality=92)
    run_inference(tmp_path, tmp_path / "out.csv")
    width, boxes = letter.size[0], [region.bbox for region in letter.regions]
    expected = [(top, width - right, bottom, width - left) for left, top, right, bottom in boxes]
    actual = [label.bbox for label in read_submission(tmp_path / "out.csv")["a.jpg"]]
    assert len(match_boxes(expected, actual)) == len(expected)


def test_damaged_page_costs_only_its_row(tmp_path):
    shutil.copy(LETTER, tmp_path / "good.JPG")
    (tmp_path / "cut.jpg").write_bytes(LETTER.read_bytes()[:20_000])
    [message] = run_inference(tmp_path, tmp_path / "out.csv", exit_code=1).stderr.splitlines()
    submission = read_submission(tmp_path / "out.csv")
    assert "cut.jpg" in message and submission["cut.jpg"] == [] and len(submission["good.JPG"]) > 5


def start_container(directory, page_count, *options):
    """Run the Dockerfile's entry point on links to one page."""
    (pages := directory / "input").mkdir()
    for index in range(page_count):
        (pages / f"{index}.jpg").symlink_to(LETTER)
    entry_point = (ROOT / "Dockerfile").read_text().split("ENTRYPOINT")[1]
    arguments = json.loads(entry_point.replace("/data", str(directory)))[1:]
    command = [sys.executable, *arguments, "--workers=2", *options]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)


def test_container_stops_at_its_deadline_with_a_row_for_every_image(tmp_path):
    with start_container(tmp_path, 400, "--minutes=0.3") as process:
        errors = process.stderr.read()
    submission = read_submission(tmp_path / "output" / "submission.csv")
    assert "Short of time" in errors and "the time ran out" in errors and process.returncode == 0
    assert len(submission) == 400 and submission["0.jpg"] and not submission["399.jpg"]


@pytest.mark.parametrize("kill_count", [1, 2])
def test_container_survives_dead_workers(tmp_path, kill_count):
    """A page whose worker dies twice costs only its own row."""
    with start_container(tmp_path, 4, "--quality=fast") as process:
        killed = []
        for _ in range(kill_count):
            wait_until(
                lambda: len(set(list_workers(process)) - set(killed)) >= (1 if killed else 2)
            )
            killed.extend(workers := list_workers(process))
            workers[-1].kill()
        errors = process.stderr.read()
    submission = read_submission(tmp_path / "output" / "submission.csv")
    assert process.returncode == 0 and errors.count("worker died") == kill_count - 1
    assert len(submission) == 4 and sum(map(bool, submission.values())) == 5 - kill_count


def test_default_gpu_that_fails_falls_back_to_the_cpu(letter, caplog):
    assert execute_request(PageRequest(ReaderOptions(), LETTER), "cuda:99") == letter
    assert "cuda:99 failed" in caplog.text


def test_only_a_large_job_waits_for_the_gpu(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert Reader.load().device == choose_device(None, 6) == "onnx"
    assert choose_device(None, 500) == choose_device("cuda") == "cuda"
