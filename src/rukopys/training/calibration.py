"""Fitting the confidence model on lines that the recognizer never trained on."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from rukopys.arrays import FloatArray, sigmoid
from rukopys.datasets.samples import LineSample
from rukopys.decoding.confidence import ConfidenceModel
from rukopys.decoding.decoders import decode_line_greedily
from rukopys.decoding.transcription import LineTranscription
from rukopys.evaluation.word_errors import count_word_errors
from rukopys.reader.reader import Reader

_PRIOR_STRENGTH = 3.0  # of the pull toward the previous weights; a few words hardly move them
_NEWTON_STEP_COUNT = 30


def calibrate_confidence(
    model_directory: Path,
    language: str,
    pages: Sequence[Sequence[LineSample]],
    is_one_writer: bool = True,
) -> None:
    """Refit the weights of the language's pack, and save them.

    `pages` has each page's lines. `is_one_writer` says that a page is in one handwriting.
    """
    reader = Reader.load(model_directory, language=language)
    builder, samples = reader.transcriber.builder, list(chain(*pages))
    searched = [line for page in pages for line in reader.read_lines(page, is_one_writer)]
    greedy = [
        builder.build_transcription(decode_line_greedily(output), sample.type)
        for sample, output in zip(samples, reader.recognizer.predict_lines(samples), strict=True)
    ]

    def fit_weights(lines: list[LineTranscription], prior: FloatArray) -> FloatArray:
        features, is_right = [], []
        for sample, line in zip(samples, lines, strict=True):
            truth = builder.script.unfold_text(sample.text, sample.type == "formula")[0]
            counts = count_word_errors(truth, [span.text for span in line.spans])
            features += [span.features for span in line.spans]
            is_right += [count == 0 for count in counts]
        inputs = np.reshape(features, (-1, len(prior)))
        return fit_logistic_model(inputs, np.array(is_right, float), prior)

    model = builder.confidence_model
    fitted = ConfidenceModel(fit_weights(greedy, model.greedy), fit_weights(searched, model.beam))
    fitted.write(reader.transcriber.pack.directory)


def fit_logistic_model(features: FloatArray, targets: FloatArray, prior: FloatArray) -> FloatArray:
    """Return the maximum a posteriori weights, under a Gaussian around `prior`."""
    weights = prior
    # The Hessian's upper bound gives steps that never overshoot.
    curvature = features.T @ features / 4 + _PRIOR_STRENGTH * np.eye(len(prior))
    for _ in range(_NEWTON_STEP_COUNT):
        gradient = features.T @ (sigmoid(features @ weights) - targets)
        weights = weights - np.linalg.solve(
            curvature, gradient + _PRIOR_STRENGTH * (weights - prior)
        )
    return weights
