"""An ablation of the five steps in trolmark's write-up of the competition, at equal training time."""

import shutil
import subprocess

from common import WORK_DIRECTORY, build_command, create_parser, remove_int8_exports

from rukopys.batch.requests import ReaderOptions
from rukopys.datasets.jsonl import read_dataset
from rukopys.decoding.scorer_weights import ScorerWeights
from rukopys.evaluation.model_scoring import evaluate_model
from rukopys.metric.bootstrap import compare_scores, compute_score_interval
from rukopys.metric.scoring import compute_metrics
from rukopys.models.manifest import BUNDLED_MODEL, copy_component
from rukopys.options import LineMethod

# Narrow enough to train in minutes on a CPU.
TRAINING_COMMANDS = {
    "crnn": (
        "03a_train_recognizer.py",
        "--preset=crnn",
        "--set=recognizer.channels=[16,32,64,64,128,128]",
        "--set=recognizer.hidden=128",
    ),
    "conformer": (
        "03a_train_recognizer.py",
        "--preset=compact",
        "--set=recognizer.decoder_layers=3",
    ),
    "lstm": ("03b_train_lm.py", "--preset=full", "--set=language.hidden=256"),
}
# The recognizer, the language model, the line method, and the scorers' weights.
NO_SCORERS, LANGUAGE_ONLY = ScorerWeights(0, 0, 0), ScorerWeights(attention=0)
STEPS = {
    "CRNN, no language model, graph lines": ("crnn", "lstm", "graph", NO_SCORERS),
    "+ watershed": ("crnn", "lstm", "watershed", NO_SCORERS),
    "+ LSTM language model": ("crnn", "lstm", "watershed", LANGUAGE_ONLY),
    "Conformer with guided CTC": ("conformer", "lstm", "watershed", LANGUAGE_ONLY),
    "+ joint decoding": ("conformer", "lstm", "watershed", ScorerWeights()),
    "n-gram for LSTM, no decoder": ("conformer", BUNDLED_MODEL, "watershed", LANGUAGE_ONLY),
}


def train_missing_components():
    for name, command in TRAINING_COMMANDS.items():
        if not (work_directory / name / "decoding.json").exists():
            training_options = (
                f"--data={options.data / 'rukopys-mini'}",
                f"--materials={options.data}",
                f"--foreign={options.data / 'latin-pages'}",
                f"--minutes={options.minutes}",
                f"--output={work_directory / name}",
                "--threads=1",
            )
            subprocess.run(build_command(*command, *training_options), check=True)


def assemble_model(model_directory, recognizer, language, weights):
    shutil.rmtree(model_directory, ignore_errors=True)
    sources = {"detector": BUNDLED_MODEL, "recognizer": recognizer, "language": language}
    for component, source in sources.items():
        copy_component(work_directory / source, model_directory, component)
    remove_int8_exports(model_directory)
    weights.write(model_directory)


def format_cells(scores, previous_scores):
    score = compute_metrics(scores)["composite_score"]
    cell = "{:.3f} ({:.2f} to {:.2f}) | ".format(score, *compute_score_interval(scores))
    if previous_scores:
        gain = compare_scores(previous_scores, scores)
        cell += "{gain:+.3f} ({low:+.3f} to {high:+.3f})".format(**gain)
    return cell


if __name__ == "__main__":  # worker processes import this file again
    parser = create_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=4, help="for each network")
    options = parser.parse_args()
    work_directory = WORK_DIRECTORY / f"steps-{options.minutes:g}"
    train_missing_components()

    previous_scores = {}
    print("| Step | val | gain | val-mixed | gain |\n|---|---|---|---|---|")
    for index, (step, configuration) in enumerate(STEPS.items()):
        recognizer, language, line_method, weights = configuration
        model_directory = work_directory / f"assembled-{index}"
        assemble_model(model_directory, recognizer, language, weights)
        reader_options = ReaderOptions(model_directory, line_method=LineMethod(line_method))
        cells = []
        for split in ("val", "val-mixed"):
            pages = read_dataset(options.data / "rukopys-mini" / split)
            scores = evaluate_model(reader_options, pages)
            cells.append(format_cells(scores, previous_scores.get(split)))
            previous_scores[split] = scores
        print(f"| {step} | {' | '.join(cells)} |", flush=True)
