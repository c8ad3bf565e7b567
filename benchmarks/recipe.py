"""On generated datasets: the recall of the label audit, and how training time and memory scale."""

import shutil
import time
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path

import numpy as np
from common import WORK_DIRECTORY, build_command, create_parser, measure_command

from rukopys.datasets.decisions import get_region_key
from rukopys.datasets.jsonl import METADATA_NAME, read_dataset
from rukopys.datasets.labels import Label, LabeledPage
from rukopys.evaluation.audit_report import write_audit_report
from rukopys.files import read_json_lines, write_json_lines
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.dataset_writer import write_split
from rukopys.synthesis.pages import PageGenerator
from rukopys.text.alphabet import Alphabet
from rukopys.training.context import TrainingContext
from rukopys.training.data.line_batches import LineBatcher, RowLayout
from rukopys.training.data.line_sources import LabeledLines, WeightedSource

LINE_TYPES = ("handwritten", "formula", "printed")
CORRUPTION_PROBABILITY = 0.11
DISTINCT_PAGE_COUNT = 50


def corrupt_label(label, next_label, texts):
    """Return the kind of corruption, and the corrupted label."""
    box, next_box = label.bbox, next_label.bbox
    is_next_below = next_box[0] < box[2] and next_box[2] > box[0] and next_box[3] > box[3]
    other_types = [name for name in LINE_TYPES if name != label.type]
    corruptions = {
        "swapped label": replace(label, text=texts[rng.integers(len(texts))]),
        "wrong type": replace(label, type=other_types[rng.integers(len(other_types))]),
    }
    if is_next_below:
        union = *np.minimum(box, next_box)[:2], *np.maximum(box, next_box)[2:]
        corruptions["two lines"] = replace(label, bbox=union)
    kind = str(rng.choice(list(corruptions)))
    return kind, corruptions[kind]


def measure_cleaning():
    write_split(work_directory, (generator.generate_page(rng, 1400) for _ in range(40)))
    pages = read_dataset(work_directory)
    texts = [label.text for page in pages for label in page.labels if label.type == "handwritten"]
    kinds_by_key = {}
    for page in pages:
        for index, label in enumerate(page.labels[:-1]):
            if label.type in LINE_TYPES and rng.random() < CORRUPTION_PROBABILITY:
                kind, page.labels[index] = corrupt_label(label, page.labels[index + 1], texts)
                kinds_by_key[get_region_key(page, page.labels[index])] = kind
    ranking = write_audit_report(list(zip(repeat(None), pages)), {}, work_directory / "report", 100)
    top_keys = set(ranking["region"].head(round(0.15 * len(ranking))))
    recall = np.mean([key in top_keys for key in kinds_by_key])
    print(f"{len(kinds_by_key)} of {len(ranking)} corrupted; the top 15% holds {recall:.0%}")
    for kind in sorted(set(kinds_by_key.values())):
        recall = np.mean([key in top_keys for key in kinds_by_key if kinds_by_key[key] == kind])
        print(f"  {kind}: {recall:.0%}")


def replicate_pages(source_directory, output_directory, page_count):
    source_rows = [row for _, row in read_json_lines(source_directory / METADATA_NAME)]
    output_directory.mkdir(parents=True)
    rows = []
    for index in range(page_count):
        row = source_rows[index % len(source_rows)]
        shutil.copy(source_directory / row["file_name"], output_directory / f"{index}.jpg")
        rows.append(row | {"file_name": f"{index}.jpg"})
    write_json_lines(output_directory / METADATA_NAME, rows)


def measure_scaling():
    three_lines = [Label((15, top, 385, top + 42)) for top in (10, 52, 94)]
    layout = LabeledPage(Path(), (400, 150), "school", three_lines)
    pages = (generator.generate_page(rng, 300, layout) for _ in range(DISTINCT_PAGE_COUNT))
    write_split(work_directory / "generated", pages)
    for page_count in (1000, 10_000):
        data_directory = work_directory / str(page_count)
        replicate_pages(work_directory / "generated", data_directory / "train", page_count)
        paths = f"--data={data_directory}", f"--cache={work_directory / 'cache'}"
        seconds, _ = measure_command(build_command("00_prepare_data.py", *paths))
        training = "--minutes=0.3", "--threads=1", f"--output={work_directory / 'model'}"
        _, peak_mb = measure_command(build_command("03a_train_recognizer.py", *paths, *training))
        print(f"{page_count} pages: prepared in {seconds:.0f} s, trained in {peak_mb:.0f} MB")
    measure_loading()


def measure_loading():
    context = TrainingContext(
        options.data / "rukopys-mini", work_directory, cache_directory=work_directory / "cache"
    )
    lines = context.load_line_cache(context.splits.gold, 128)
    alphabet = Alphabet(" ").extend("".join(row.text for row in lines.list_rows()))
    sources = [WeightedSource(LabeledLines([lines]), 1)]
    batches = LineBatcher(sources, alphabet, (), RowLayout(15, 384, 8, 128, 7)).generate_batches(
        rng
    )
    list(islice(batches, 20))  # warm-up
    start_time = time.thread_time()  # the idle threads of BLAS spin
    line_count = sum(len(batch["targets"]) for batch in islice(batches, 20))
    rate = line_count / (time.thread_time() - start_time)
    print(f"One loader worker crops {rate:.0f} real lines a second for the `full` preset")


MEASUREMENTS = {"cleaning": measure_cleaning, "scaling": measure_scaling}
if __name__ == "__main__":  # worker processes import this file again
    parser = create_parser(__doc__)
    parser.add_argument("measurement", choices=MEASUREMENTS)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    generator = PageGenerator(SynthesisAssets(options.data, is_held_out=True))
    work_directory = WORK_DIRECTORY / options.measurement
    shutil.rmtree(work_directory, ignore_errors=True)
    MEASUREMENTS[options.measurement]()
