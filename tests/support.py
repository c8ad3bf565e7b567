"""Paths and helpers that the tests share."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from Levenshtein import distance
from PIL import Image

from rukopys.datasets.labels import Label, LabeledPage
from rukopys.models.language_packs import list_language_packs
from rukopys.models.manifest import BUNDLED_MODEL
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.pages import PageGenerator
from rukopys.synthesis.pen import PenRenderer

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "data" / "sample"
LETTER, LESSON, PROTOCOL = sorted((SAMPLE / "images").glob("*.jpg"))
FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="needs third-party data in ../shared, which is not in this project"
)


def build_command(name, *arguments):
    """`name` is a script, or, without `.py`, a subcommand of `rukopys`."""
    program = [ROOT / "scripts" / name] if name.endswith(".py") else ["-m", "rukopys", name]
    return [sys.executable, *map(str, [*program, *arguments])]


def run_command(*arguments, exit_code=0, **options):
    command = build_command(*arguments)
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == exit_code, result.stdout + result.stderr
    return result


def start_command(*arguments, **options):
    return subprocess.Popen(build_command(*arguments), **options)


@contextmanager
def run_server(workspace, port=0):
    """Yield the server's URL."""
    arguments = "serve", workspace, f"--port={port}", "--no-browser"
    with start_command(*arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.kill()


def list_workers(process):
    children = psutil.Process(process.pid).children()
    return [each for each in children if "spawn_main" in str(each.as_dict(["cmdline"]))]


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def compute_cer(expected, actual):
    return distance(expected, actual) / len(expected)


def read_rows(path):
    return [json.loads(row) for row in path.read_text(encoding="utf-8").splitlines()]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def get_true_text(sample_image):
    rows = read_rows(SAMPLE / "metadata.jsonl")
    [row] = [row for row in rows if sample_image.name in row["file_name"]]
    return "\n".join(region["text"] for region in row["regions"])


def read_directory(directory):
    """Return the content of each file that is not hidden, by relative path."""
    paths = filter(Path.is_file, directory.rglob("[!.]*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def save_book(path, image_paths):
    first, *others = map(Image.open, image_paths)
    first.save(path, save_all=True, append_images=others)
    return path


def format_overrides(**fields):
    """`recognizer__width=32` gives `--set=recognizer.width=32`."""
    return [f"--set={name.replace('__', '.')}={value}" for name, value in fields.items()]


def generate_page(lines, language="uk", seed=3):
    """Return a `PageSample` in neat generated handwriting. A leading `=` marks a formula."""
    labels, top = [], 70
    for line in lines:
        bottom = top + (130 if "frac" in line else 62)
        line_type = "formula" if line[0] == "=" else "handwritten"
        labels.append(
            Label((80, top, min(930, 140 + 24 * len(line)), bottom), line_type, line.lstrip("="))
        )
        top = bottom
    return draw_layout(LabeledPage(Path(), (1000, top + 80), "plain", labels), language, seed)


def draw_layout(layout, language="uk", seed=3, is_verbatim=True):
    rng = np.random.default_rng(seed)
    writer = PenRenderer(rng, [])
    writer.fast_form_probability, writer.form_deviation, writer.instance_deviation = 0, 0.03, 0.015
    writer.style = replace(
        writer.style, smoothing=0.1, jitter=0.2, slant=0.2, stretch=1, stroke_width=0.12
    )
    assets = SynthesisAssets(script=list_language_packs(BUNDLED_MODEL)[language].profile)
    side = 1.4 * (layout.size[0] * layout.size[1]) ** 0.5
    return PageGenerator(assets, is_verbatim, writer).generate_page(rng, side, layout)
