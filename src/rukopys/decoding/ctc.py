"""Greedy decoding, exact likelihood and forced alignment on (frames, classes) log-probabilities."""

from collections.abc import Sequence

import numpy as np

from rukopys.arrays import FloatArray, IntArray, LogProbs
from rukopys.decoding.hypothesis import Hypothesis
from rukopys.decoding.scorer import pad_sequences
from rukopys.recognition.recognizer import RecognizerOutput


def decode_greedy(output: RecognizerOutput) -> Hypothesis:
    path = output.best_path
    return Hypothesis(path.classes.tolist(), path.frame_indices.tolist(), path.score, 0.0)


def compute_log_likelihoods(
    inputs: Sequence[LogProbs], input_indices: IntArray, sequences: Sequence[Sequence[int]]
) -> FloatArray:
    """Run the forward algorithm for each class sequence, on the input that its index selects."""
    log_probs, first_frames = np.concatenate(inputs), np.cumsum([0, *map(len, inputs)])
    # Longest input first, so that the unfinished sequences are always the first rows.
    frame_counts = np.diff(first_frames)[input_indices]
    order = np.argsort(-frame_counts)
    frame_counts, offsets = frame_counts[order], first_frames[input_indices][order]
    classes = pad_sequences(sequences)[order]
    lengths = np.count_nonzero(classes, axis=1)
    labels = np.zeros((len(classes), 2 * classes.shape[1] + 1), np.intp)
    labels[:, 1::2] = classes
    can_skip = labels[:, 2:] != labels[:, :-2]
    is_valid = np.arange(labels.shape[1]) <= 2 * lengths[:, None]
    alphas, log_scales = np.zeros(labels.shape), np.zeros(len(labels))
    alphas[:, 0] = 1
    for frame in range(frame_counts[0]):
        rows = slice(np.count_nonzero(frame_counts > frame))
        cells = rows, slice(min(2 * frame + 2, 2 * lengths[rows].max() + 1))
        alpha = alphas[cells]
        advanced = alpha.copy()
        advanced[:, 1:] += alpha[:, :-1]
        advanced[:, 2:] += alpha[:, :-2] * can_skip[rows, : max(0, alpha.shape[1] - 2)]
        advanced *= np.exp(log_probs[offsets[rows, None] + frame, labels[cells]]) * is_valid[cells]
        totals = advanced.sum(axis=1) + 1e-300  # rescaling each frame prevents an underflow
        alphas[cells] = advanced / totals[:, None]
        log_scales[rows] += np.log(totals)
    indices = np.arange(len(labels))
    final = alphas[indices, 2 * lengths] + alphas[indices, 2 * lengths - 1] * (lengths > 0)
    return (log_scales + np.log(final + 1e-300))[order.argsort()]


def align_classes(log_probs: LogProbs, classes: Sequence[int]) -> tuple[FloatArray, float]:
    """Return each class's center frame on the Viterbi path, and that path's log-probability."""
    labels = np.zeros(2 * len(classes) + 1, np.intp)
    labels[1::2] = classes
    skip_scores = np.where(labels[2:] != labels[:-2], 0, -np.inf)
    scores = np.r_[0, np.full(len(labels) - 1, -np.inf)]
    candidates, backpointers = np.full((3, len(labels)), -np.inf), []
    for emissions in log_probs[:, labels]:
        candidates[0] = scores
        candidates[1, 1:] = scores[:-1]
        candidates[2, 2:] = scores[:-2] + skip_scores
        backpointers.append(candidates.argmax(axis=0))
        scores = candidates.max(axis=0) + emissions
    path = [len(labels) - 2 + int(scores[-2:].argmax())]
    for steps in backpointers[:0:-1]:
        path.append(path[-1] - steps[path[-1]])
    frame_counts = np.bincount(path, minlength=len(labels)).clip(1)
    centers = np.bincount(path[::-1], np.arange(len(path)), len(labels)) / frame_counts
    return centers[1::2], float(scores[-2:].max())
