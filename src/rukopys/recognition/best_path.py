"""The most likely class of each frame, without repeats and blanks."""

from typing import NamedTuple

import numpy as np

from rukopys.arrays import FloatArray, IntArray, LogProbs


class BestPath(NamedTuple):
    """For each run of one class: the class, its first frame, and its highest log-probability.

    `score` is the log-probability of the whole path.
    """

    classes: IntArray
    frame_indices: IntArray
    peak_log_probs: FloatArray
    score: float


def find_best_path(log_probs: LogProbs) -> BestPath:
    classes = log_probs.argmax(axis=1)
    scores = log_probs[np.arange(len(classes)), classes]
    is_start = np.ones(len(classes), bool)
    is_start[1:] = classes[1:] != classes[:-1]
    [starts] = is_start.nonzero()
    peaks, is_kept = np.maximum.reduceat(scores, starts), classes[starts] != 0
    starts = starts[is_kept]
    return BestPath(classes[starts], starts, peaks[is_kept], float(scores.sum()))
