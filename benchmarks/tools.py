"""Time and memory of each command, on a usual input and on one of ten times its size."""

import json
import shutil
from dataclasses import asdict
from itertools import cycle, islice

import numpy as np
from common import WORK_DIRECTORY, build_command, create_parser, measure_command
from PIL import Image

from rukopys.datasets.jsonl import METADATA_NAME, read_dataset
from rukopys.datasets.submission import write_submission
from rukopys.files import read_json_lines, write_json_lines

DIRECTORY = WORK_DIRECTORY / "tools"


def create_dataset(page_count):
    """Return a directory whose `train` split repeats real pages."""
    if not (split := DIRECTORY / f"dataset-{page_count}" / "train").exists():
        split.mkdir(parents=True)
        rows = []
        for index, page in enumerate(islice(cycle(real_pages), page_count)):
            shutil.copy(page.path, split / f"{index}.jpg")
            rows.append({"file_name": f"{index}.jpg", "regions": list(map(asdict, page.labels))})
        write_json_lines(split / METADATA_NAME, rows)
    return split.parent


def create_submission(page_count, seed):
    """Write real labels with shifted boxes and one letter in twelve changed; unchanged for seed 0."""
    rng, cells = np.random.default_rng(seed), {}
    rows = (row for _, row in read_json_lines(options.data / "rukopys-labels" / METADATA_NAME))
    for index, row in enumerate(islice(cycle(rows), page_count)):
        regions = []
        for region in row["regions"]:
            bbox, text = region["bbox"], region.get("text") or ""
            if seed:
                bbox = (np.array(bbox) + rng.integers(4)).tolist()
                text = "".join("о" if rng.random() < 1 / 12 else each for each in text)
            regions.append({"bbox": bbox, "type": region["type"], "text": text})
        cells[f"{index}.jpg"] = json.dumps(regions, ensure_ascii=False)
    write_submission(path := DIRECTORY / f"submission-{page_count}-{seed}.csv", cells)
    return path


def create_line_images(line_count):
    (directory := DIRECTORY / f"lines-{line_count}").mkdir()
    images = {page.path: Image.open(page.path) for page in real_pages}
    lines = [(page, label) for page in real_pages for label in page.labels if len(label.text) > 10]
    for index, (page, label) in enumerate(islice(cycle(lines), line_count)):
        images[page.path].crop(label.bbox).save(directory / f"{index}.png")
    return directory


def create_book(page_count):
    first, *others = (Image.open(page.path) for page in islice(cycle(real_pages), page_count))
    first.save(path := DIRECTORY / f"book-{page_count}.pdf", save_all=True, append_images=others)
    return path


def build_data_command(script, page_count, *arguments):
    data, cache = create_dataset(page_count), DIRECTORY / f"cache-{page_count}"
    return build_command(script, f"--data={data}", f"--cache={cache}", *arguments)


def build_score_command(page_count):
    paths = [create_submission(page_count, seed) for seed in range(3)]
    flags = (
        f"--{name}={path}"
        for name, path in zip(("solution", "submission", "baseline"), paths, strict=True)
    )
    return build_command("05_score.py", *flags)


def build_reading_command(path, *arguments):
    return build_command("read", path, f"--output={DIRECTORY / f'results-{path.name}'}", *arguments)


# For each name: the usual size, its unit, and a function from a size to the command.
CASES = {
    "read": (20, "photos", lambda size: build_reading_command(create_dataset(size))),
    "read-pdf": (
        20,
        "pages",
        lambda size: build_reading_command(create_book(size), "--format=pdf"),
    ),
    "read-lines": (
        200,
        "lines",
        lambda size: build_reading_command(create_line_images(size), "--lines"),
    ),
    "prepare": (30, "pages", lambda size: build_data_command("00_prepare_data.py", size)),
    "clean": (
        30,
        "pages",
        lambda size: build_data_command(
            "01_clean_data.py", size, f"--output={DIRECTORY / 'cleaning'}"
        ),
    ),
    "language-model": (
        30,
        "pages",
        lambda size: build_data_command(
            "03b_train_lm.py", size, f"--output={DIRECTORY / f'model-{size}'}"
        ),
    ),
    "score": (400, "pages", build_score_command),
    "merge": (
        400,
        "pages",
        lambda size: build_command(
            "10_merge_submissions.py",
            *(create_submission(size, seed) for seed in (1, 2, 3)),
            f"--output={DIRECTORY / 'merged.csv'}",
        ),
    ),
}

parser = create_parser(__doc__)
parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
options = parser.parse_args()
real_pages = [
    page for name in ("train", "val") for page in read_dataset(options.data / "rukopys-mini" / name)
]
shutil.rmtree(DIRECTORY, ignore_errors=True)
DIRECTORY.mkdir(parents=True)
print(
    "| Command | Size | Seconds | MB | Ten times the size: seconds | MB |\n|---|---|---|---|---|---|"
)
for name in options.only:
    size, unit, build = CASES[name]
    cells = ["{:.1f} | {:.0f}".format(*measure_command(build(each))) for each in (size, 10 * size)]
    print(f"| {name} | {size} {unit} | {' | '.join(cells)} |", flush=True)
