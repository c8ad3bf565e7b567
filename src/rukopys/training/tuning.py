"""Tuning the scorer weights on validation lines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean

from rukopys.datasets.samples import LineSample
from rukopys.decoding.scorer_weights import ScorerWeights
from rukopys.reader.reader import Reader
from rukopys.text.error_rates import compute_edit_distance

_STEP_SIZES = {"language": 0.2, "insertion_bonus": 0.6, "attention": 0.5}
# A gain is noise unless it exceeds this, and the weight of this many lines.
_MIN_CER_GAIN, _MIN_GAINED_LINE_COUNT = 0.001, 0.25


def tune_scorer_weights(
    model_directory: Path, language: str, samples: Sequence[LineSample]
) -> ScorerWeights:
    """Run two rounds of coordinate descent on the mean CER, and save the result."""
    transcriber = Reader.load(model_directory, language=language).transcriber
    decoder, alphabet = transcriber.decoder, transcriber.recognizer.alphabet
    if not (samples := [sample for sample in samples if sample.type != "formula"]):
        return decoder.weights
    outputs = transcriber.recognizer.predict_lines(samples)

    @cache
    def compute_cer(weights: ScorerWeights) -> float:
        lines = replace(decoder, weights=weights).decode_lines([outputs])
        texts = (alphabet.decode(line.best.classes).strip() for line in lines)
        return fmean(
            min(1, compute_edit_distance(sample.text, text) / len(sample.text))
            for sample, text in zip(samples, texts, strict=True)
        )

    best, min_gain = decoder.weights, max(_MIN_CER_GAIN, _MIN_GAINED_LINE_COUNT / len(samples))
    names = [name for name in _STEP_SIZES if name != "attention" or decoder.attention_step]
    for name in names * 2:
        for step in (_STEP_SIZES[name], -_STEP_SIZES[name]):
            while (value := round(getattr(best, name) + step, 2)) >= 0:
                candidate = replace(best, **{name: value})
                if compute_cer(candidate) > compute_cer(best) - min_gain:
                    break
                best = candidate
    best.write(transcriber.pack.directory)
    return best
