"""The probability that a word is right: a logistic model over features of its decoding."""

import math
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from rukopys.arrays import FloatArray, sigmoid
from rukopys.decoding.hypothesis import DecodedLine, Hypothesis
from rukopys.errors import ModelError
from rukopys.files import read_versioned_json, write_versioned_json
from rukopys.models.manifest import BUNDLED_MODEL

CONFIDENCE_NAME = "decoding-confidence.json"
OPTICAL_FEATURES = (
    "bias",
    "log_length",
    "support",
    "min_support",
    "boundary_support",
    "line_support",
    "has_digit",
    "has_punctuation",
    "is_capitalized",
)
LANGUAGE_FEATURES = ("language", "min_language", "posterior", "posterior_log_odds")
_POSTERIOR_TEMPERATURE = 2.0


@dataclass(frozen=True)
class ConfidenceModel:
    """Weights of `OPTICAL_FEATURES` for greedy decoding; for a beam, of both kinds of feature."""

    greedy: FloatArray
    beam: FloatArray

    @classmethod
    def load(cls, directory: Path) -> "ConfidenceModel":
        """A model that has no confidence weights gets the bundled ones."""
        path = directory / CONFIDENCE_NAME
        fields = read_versioned_json(path if path.exists() else BUNDLED_MODEL / CONFIDENCE_NAME)
        try:
            return cls(
                np.array([fields["greedy"][name] for name in OPTICAL_FEATURES]),
                np.array([fields["beam"][name] for name in OPTICAL_FEATURES + LANGUAGE_FEATURES]),
            )
        except (KeyError, TypeError) as error:
            raise ModelError(f"{path}: not the confidence weights of a rukopys model") from error

    def write(self, directory: Path) -> None:
        names = OPTICAL_FEATURES + LANGUAGE_FEATURES
        fields = {
            key: dict(zip(names, weights.round(3).tolist(), strict=False))
            for key, weights in {"greedy": self.greedy, "beam": self.beam}.items()
        }
        write_versioned_json(directory / CONFIDENCE_NAME, fields)

    def predict_probability(self, features: FloatArray) -> float:
        weights = self.greedy if len(features) == len(self.greedy) else self.beam
        return float(sigmoid(features @ weights))


def compute_word_features(
    line: DecodedLine, log_support: list[float], start: int, end: int, word: str
) -> FloatArray:
    """`word` is classes `start` to `end` of the best hypothesis. See `compute_log_support`."""
    support = log_support[start:end]
    # An uncertain space before or after a word makes the word uncertain.
    boundary_support = log_support[max(0, start - 1)] + log_support[min(end, len(log_support) - 1)]
    features = [
        1.0,
        math.log(end - start),
        *map(_squash, (sum(support), min(support), boundary_support)),
        _squash(10 * sum(log_support) / len(log_support)),
        any(map(str.isdigit, word)),
        not word.isalnum(),
        word[0].isupper(),
    ]
    if line.language_scores is not None:
        scores = line.language_scores[start : end + 1].tolist()
        posterior = _get_posterior(line, start)
        log_odds = math.log((posterior + 0.01) / (1.01 - posterior))
        features += [_squash(sum(scores)), min(scores) / 4, posterior, log_odds / 2]
    return np.array(features)


def compute_log_support(hypothesis: Hypothesis, log_probs: FloatArray) -> list[float]:
    """Return each class's peak log-probability, capped where another class competes after it."""
    classes, frames = np.array(hypothesis.classes), np.array(hypothesis.frame_indices)
    windows = (frames[:, None] + np.array([-1, 0, 1])).clip(0, len(log_probs) - 1)
    peaks = np.exp(log_probs[windows, classes[:, None]]).sum(axis=1).clip(max=1)
    rows = np.arange(len(log_probs))
    previous = (frames.searchsorted(rows, "right") - 1).clip(0)
    current_classes = classes[previous]
    next_classes = classes[(previous + 1).clip(max=len(classes) - 1)]
    # The probability, per frame, of the blank or of a class that the hypothesis has there.
    consistent = np.exp(log_probs[:, 0]) + np.exp(log_probs[rows, current_classes])
    consistent += np.exp(log_probs[rows, next_classes]) * (current_classes != next_classes)
    caps = np.ones(len(classes))
    np.minimum.at(caps, previous, consistent)
    return np.log(np.minimum(peaks, caps) + 1e-6).tolist()


def _get_posterior(line: DecodedLine, position: int) -> float:
    """Return the share of the chosen word among the candidates for the word at `position`."""
    if not (word := line.find_word(position)):
        return 1.0
    chosen = line.best.classes[word.start : word.end]
    best_score = word.candidates[0][1]
    weights = [
        math.exp((score - best_score) / _POSTERIOR_TEMPERATURE) for _, score in word.candidates
    ]
    is_chosen = [classes == chosen for classes, _ in word.candidates]
    return sum(compress(weights, is_chosen)) / sum(weights)


def _squash(value: float) -> float:
    """Grow logarithmically, so that one extreme word does not dominate the fit."""
    return math.asinh(value)
