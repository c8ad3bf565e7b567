"""The interface of the language models and the attention decoder."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rukopys.arrays import FloatArray, IntArray


class ScoredSequences(NamedTuple):
    """Each class's log-probability, which is 0 for padding, and the state before it."""

    log_probs: FloatArray
    states: IntArray


class Scorer(Protocol):
    """Scores text one class at a time. A state is an int64 that only its scorer interprets."""

    def get_initial_states(self, line_count: int) -> IntArray: ...

    def score_classes(self, states: IntArray, classes: IntArray) -> tuple[FloatArray, IntArray]:
        """Return each class's log-probability after its state, and the next states."""

    def score_sequences(self, states: IntArray, sequences: IntArray) -> ScoredSequences:
        """Score each row of `sequences`, which is padded with 0, after its state."""

    def score_end(self, states: IntArray) -> FloatArray:
        """Return the log-probability that the line ends after each state."""


def pad_sequences(sequences: Sequence[Sequence[int]]) -> IntArray:
    """Return a (sequences, max length) array that is padded with 0, and has at least one column."""
    lengths = np.array(list(map(len, sequences)))
    padded = np.zeros((len(sequences), lengths.max(initial=1)), np.intp)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = [
        index for sequence in sequences for index in sequence
    ]
    return padded
