"""The accuracy figures of docs/accuracy.md and the model card."""

from pathlib import Path

import cv2
import Levenshtein
import numpy as np
from common import create_parser
from layouts import measure_layouts
from scipy.optimize import linear_sum_assignment

from rukopys import Reader, normalize_text
from rukopys.batch.requests import ReaderOptions
from rukopys.datasets.jsonl import read_dataset
from rukopys.decoding.decoders import decode_line_greedily
from rukopys.document.regions import LOW_CONFIDENCE_THRESHOLD
from rukopys.evaluation.error_analysis import ErrorAnalysis
from rukopys.evaluation.model_scoring import evaluate_model
from rukopys.evaluation.word_errors import count_word_errors
from rukopys.files import read_json_lines
from rukopys.geometry.boxes import MIN_MATCHING_IOU, compute_iou_matrix
from rukopys.metric.report import (
    SCORE_COLUMNS,
    format_report,
    format_table,
)
from rukopys.metric.scoring import compute_metrics
from rukopys.options import QualityName
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.lines import LineGenerator
from rukopys.text.error_rates import compute_edit_distance, compute_error_rates

RARE_NAMES = "Ґудзенко Їжакевич Шпортько Кривопуск Дзюбій Мацьків Тхоржевська Хвиль Бздир Зюзь"
OLD_SPELLINGS = (
    "инший сьвіт житє мнї єго клясу пляну соціяльний роспорядження матеріял ріжний відділ"
)


def measure_real_pages():
    for name, pages in splits.items():
        runs = {
            quality.value: evaluate_model(ReaderOptions(options.model, quality), pages)
            for quality in QualityName
        }
        runs["balanced, torch"] = evaluate_model(ReaderOptions(options.model, device="cpu"), pages)
        metrics = {run_name: compute_metrics(scores) for run_name, scores in runs.items()}
        print(format_table(name, metrics, SCORE_COLUMNS))
        print(format_report(runs["balanced"]))
        print(ErrorAnalysis(reader, runs["balanced"]).tabulate_oracle_scores())


def list_words(page):
    """Yield each word of the prose, its number of character errors, and its line's label."""
    labels = [label for label in page.labels if label.is_fully_legible and label.type != "table"]
    regions = [region for region in reader.read(page.path).regions if region.words]
    # The boxes of slanted lines overlap so much that the text must decide between neighbors.
    ious = compute_iou_matrix([label.bbox for label in labels], [each.bbox for each in regions])
    similarities = [[Levenshtein.ratio(a.text, b.text) for b in regions] for a in labels]
    scores = (ious >= MIN_MATCHING_IOU) * (1 + np.array(similarities))
    for label_index, region_index in zip(*linear_sum_assignment(-scores), strict=True):
        truth, region = labels[label_index].text, regions[region_index]
        if scores[label_index, region_index] and region.type != "formula":
            counts = count_word_errors(truth, [word.text for word in region.words])
            yield from (
                (word, count, truth) for word, count in zip(region.words, counts, strict=True)
            )


def measure_confidence():
    for name, pages in splits.items():
        words = sorted(
            (each for page in pages for each in list_words(page)),
            key=lambda each: each[0].confidence,
        )
        confidences = np.array([word.confidence for word, _, _ in words])
        is_wrong = np.array([count > 0 for _, count, _ in words])
        is_highlighted = confidences < LOW_CONFIDENCE_THRESHOLD
        bin_gaps = np.bincount((10 * confidences).astype(int).clip(max=9), confidences - ~is_wrong)
        has_truth = [
            any(normalize_text(text) in normalize_text(truth).split() for text in word.alternatives)
            for word, count, truth in words
            if count
        ]
        print(
            f"{name}: {is_wrong.mean():.0%} of {len(words)} words are wrong; the least confident "
            f"fifth holds {is_wrong[: len(words) // 5].sum() / is_wrong.sum():.0%} of them, and the "
            f"highlighted {is_highlighted.mean():.0%} hold {is_wrong[is_highlighted].sum() / is_wrong.sum():.0%}; "
            f"calibration error {np.abs(bin_gaps).sum() / len(words):.3f} in ten bins; "
            f"an alternative is right for {np.mean(has_truth):.0%}"
        )


def rasterize_strokes(strokes):
    points = np.concatenate(strokes)
    origin, extent = points.min(axis=0), np.ptp(points, axis=0)
    scale = 36 / np.median([np.ptp(stroke, axis=0).max() for stroke in strokes])
    image = np.full((extent[::-1] * scale + 40).astype(int), 255, np.uint8)
    # The first point is repeated, so that a stroke of one point is drawn.
    polylines = [
        ((stroke[[0, *range(len(stroke))]] - origin) * scale + 20).astype(np.int32)
        for stroke in strokes
    ]
    return cv2.polylines(image, polylines, False, 30, 2, cv2.LINE_AA)


def measure_formulas():
    formula_reader, cers = Reader.load(options.model, language="uk"), []
    for _, row in read_json_lines(options.data / "val-formulas" / "formulas.jsonl"):
        image = rasterize_strokes([np.array(stroke, float) for stroke in row["strokes"]])
        [line] = formula_reader.recognize([image])
        spaced = [normalize_text(text, "formula") for text in (row["text"], line.text)]
        unspaced = [text.replace(" ", "") for text in spaced]
        cers.append([compute_edit_distance(*pair) / len(pair[0]) for pair in (spaced, unspaced)])
    print("val-formulas: mean CER {:.3f}; without spaces {:.3f}".format(*np.mean(cers, axis=0)))


def compare_decoders(name, samples):
    cers, outputs = [], reader.recognizer.predict_lines(samples)
    greedy = [
        reader.transcriber.builder.build_transcription(decode_line_greedily(output), sample.type)
        for sample, output in zip(samples, outputs, strict=True)
    ]
    for lines in (greedy, reader.read_lines(samples)):
        pairs = [
            (sample.text, normalize_text(line.text, sample.type))
            for sample, line in zip(samples, lines, strict=True)
        ]
        cers.append(compute_error_rates(pairs)["cer"])
    print("{}: CER {:.3f} greedy, {:.3f} with the language model".format(name, *cers))


def measure_held_out_writers():
    generator, rng = LineGenerator(assets), np.random.default_rng(0)
    compare_decoders("generated lines", [generator.generate_line(rng) for _ in range(400)])


def measure_unpredictable_text():
    """Check whether the language model harms text that it cannot predict."""
    generator, rng = LineGenerator(assets), np.random.default_rng(0)
    text_samplers = {
        "rare names": lambda *_: " ".join(rng.choice(RARE_NAMES.split(), 3)),
        "numbers": lambda *_: " ".join(map(str, rng.integers(10, 99_999, 4))),
        "old spellings": lambda *_: " ".join(rng.choice(OLD_SPELLINGS.split(), 3)),
    }
    for name, sample_markup in text_samplers.items():
        generator.text_sampler.sample_markup = sample_markup
        samples = (generator.generate_line(rng) for _ in range(400))
        compare_decoders(name, [sample for sample in samples if sample.type == "handwritten"])


MEASUREMENTS = {
    "real_pages": measure_real_pages,
    "confidence": measure_confidence,
    "formulas": measure_formulas,
    "reserved_hands": measure_held_out_writers,
    "unpredictable_text": measure_unpredictable_text,
    "layouts": lambda: measure_layouts(reader, assets),
}
if __name__ == "__main__":  # worker processes import this file again
    parser = create_parser(__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    options = parser.parse_args()
    reader, assets = Reader.load(options.model), SynthesisAssets(options.data, is_held_out=True)
    splits = {
        name: read_dataset(options.data / "rukopys-mini" / name)
        for name in ("val", "val-mixed", "val-extra")
    }
    for measurement_name in options.only:
        MEASUREMENTS[measurement_name]()
