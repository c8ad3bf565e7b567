"""Fine-tune on three pages of an unseen writer, and measure on that writer's other pages."""

import shutil
import subprocess

import numpy as np
from common import WORK_DIRECTORY, build_command, create_parser, measure_command

from rukopys.batch.requests import ReaderOptions
from rukopys.datasets.jsonl import METADATA_NAME, read_dataset
from rukopys.evaluation.model_scoring import evaluate_model
from rukopys.files import read_json_lines, write_file, write_json_lines
from rukopys.metric.scoring import compute_metrics
from rukopys.sampling import subsample_evenly
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.dataset_writer import write_split
from rukopys.synthesis.pages import PageGenerator
from rukopys.synthesis.pen import PenRenderer


def generate_pen_writer_pages(data_directory, output_directory):
    rng, assets = np.random.default_rng(0), SynthesisAssets(data_directory, is_held_out=True)
    renderer = PenRenderer(rng, assets.recorded_glyphs[:1])
    renderer.recorded_probability = 1.0
    generator = PageGenerator(assets, writer=renderer)
    layouts = [layout for layout in generator.layouts if layout.source == "dictation"][:12]
    write_split(output_directory, (generator.generate_page(rng, 1600, each) for each in layouts))


def split_writer_pages(source_directory, output_directory):
    rows = [row for _, row in read_json_lines(source_directory / METADATA_NAME)]
    rows = [row for row in rows if row["source"] in ("peraire", "generated")]
    training_rows = [rows[len(rows) * quartile // 4] for quartile in (1, 2, 3)]
    other_rows = [row for row in rows if row not in training_rows]
    for name, split_rows in {"train": training_rows, "other": other_rows}.items():
        write_json_lines(output_directory / name / METADATA_NAME, split_rows)
        for row in split_rows:
            image_bytes = (source_directory / row["file_name"]).read_bytes()
            write_file(output_directory / name / row["file_name"], image_bytes)


def measure_pseudo_labels(directory, minutes):
    """Half of the other pages count as unlabeled. Both runs continue from the fine-tuned model."""
    rows = [row for _, row in read_json_lines(directory / "other" / METADATA_NAME)]
    unlabeled = [
        row | {"file_name": f"../other/{row['file_name']}", "regions": []} for row in rows[::2]
    ]
    write_json_lines(directory / "unlabeled" / METADATA_NAME, unlabeled)
    pages = subsample_evenly(read_dataset(directory / "other")[1::2], 16)
    paths = f"--input={directory / 'unlabeled'}", f"--output={directory / 'pseudo'}"
    labeling = ["--quality=balanced", "--language=auto", f"--model={directory / 'model'}"]
    labeling.append("--min-confidence=0.6")  # no line of so difficult a writer reaches the default
    subprocess.run(build_command("09_pseudo_label.py", *paths, *labeling), check=True)
    for name, extra in {"without": [], "with": [f"--silver={directory / 'pseudo'}"]}.items():
        paths = (
            f"--data={directory}",
            f"--start={directory / 'model'}",
            f"--output={directory / name}",
        )
        measure_command(
            build_command("03a_train_recognizer.py", *paths, f"--minutes={minutes / 2}", *extra)
        )
        cer = compute_metrics(evaluate_model(ReaderOptions(directory / name), pages))["region_cer"]
        print(
            f"{name} pseudo-labels of {len(unlabeled)} pages: CER {cer:.3f} on {len(pages)} others"
        )


if __name__ == "__main__":  # worker processes import this file again
    parser = create_parser(f"{__doc__} Unknown options go to `rukopys train`.")
    parser.add_argument("writer", choices=["peraire", "pen"])
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--pseudo-labels", action="store_true", help="also measure their gain")
    options, training_options = parser.parse_known_args()
    work_directory = WORK_DIRECTORY / f"writer-{options.writer}"
    model_directory = work_directory / "model"
    shutil.rmtree(work_directory, ignore_errors=True)

    source_directory = options.data / "latin-pages"
    if options.writer == "pen":
        source_directory = work_directory / "generated"
        generate_pen_writer_pages(options.data, source_directory)
    split_writer_pages(source_directory, work_directory)

    training_options += [f"--minutes={options.minutes}", f"--output={model_directory}"]
    command = build_command("train", f"--data={work_directory}", *training_options)
    seconds, _ = measure_command(command)
    if options.pseudo_labels:
        measure_pseudo_labels(work_directory, options.minutes)
    pages = subsample_evenly(read_dataset(work_directory / "other"), 16)
    before, after = (
        compute_metrics(evaluate_model(ReaderOptions(model), pages))["region_cer"]
        for model in (None, model_directory)
    )
    print(f"{seconds:.0f} s; CER on {len(pages)} other pages {before:.3f} -> {after:.3f}")
    pages = read_dataset(options.data / "rukopys-mini" / "val")
    before, after = (
        compute_metrics(evaluate_model(ReaderOptions(model), pages))["composite_score"]
        for model in (None, model_directory)
    )
    print(f"The score on val: {before:.3f} -> {after:.3f}")
