"""Unsupervised adaptation to the writer of one page.

A writer forms a letter the same way each time. Where the language model has resolved a shape in
one line, that shape's nearest neighbors in the other lines take the same class.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rukopys.arrays import FloatArray, LogProbs
from rukopys.decoding.hypothesis import Hypothesis
from rukopys.recognition.recognizer import RecognizerOutput

_NEIGHBOR_WEIGHT = 0.5  # the fraction of a frame's non-blank probability that neighbors decide
_INVERSE_TEMPERATURE = 20  # of a neighbor's vote, over cosine distance
_SELF_VOTE = 0.05  # decides where the page has no similar shape
_MIN_LOG_PROB = -18  # lower values carry no information about the shape
_CERTAIN_LOG_PROB = -0.02  # frames with a more likely class are left unchanged
_BATCH_FRAME_COUNT = 256  # whose votes fit the cache


def adapt_outputs(
    outputs: Sequence[RecognizerOutput],
    drafted_outputs: Sequence[RecognizerOutput],
    drafts: Sequence[Hypothesis],
) -> list[RecognizerOutput]:
    """`drafts` are readings of `drafted_outputs`, which may be another view of the same lines."""
    pairs = zip(drafted_outputs, drafts, strict=True)
    exemplars = [output.log_probs[draft.frame_indices] for output, draft in pairs]
    adapted = adapt_log_probs([output.log_probs for output in outputs], exemplars, drafts)
    return [replace(output, log_probs=each) for output, each in zip(outputs, adapted, strict=True)]


def adapt_log_probs(
    line_log_probs: Sequence[LogProbs],
    line_exemplars: Sequence[LogProbs],
    first_pass: Sequence[Hypothesis],
) -> list[LogProbs]:
    """Return new log-probabilities, given each line's hypothesis and the frames of its classes."""
    class_counts = [len(hypothesis.classes) for hypothesis in first_pass]
    line_indices = np.repeat(np.arange(len(line_log_probs)), class_counts)
    if len(np.unique(line_indices)) < 2:
        return list(line_log_probs)
    exemplars = np.concatenate(line_exemplars)
    classes = np.array([each for hypothesis in first_pass for each in hypothesis.classes])
    order = classes.argsort(kind="stable")  # so that the votes for one class are adjacent
    exemplars, line_indices = exemplars[order], line_indices[order]
    voted_classes, starts = np.unique(classes[order], return_index=True)
    mean_log_probs = exemplars[:, 1:].clip(_MIN_LOG_PROB).mean(axis=0)
    exemplar_embeddings = _embed_frames(exemplars, mean_log_probs)
    adapted = np.concatenate(line_log_probs)
    frame_counts = list(map(len, line_log_probs))
    frame_lines = np.repeat(np.arange(len(frame_counts)), frame_counts)
    uncertain_frames = np.flatnonzero(adapted.max(axis=1) < _CERTAIN_LOG_PROB)
    for offset in range(0, len(uncertain_frames), _BATCH_FRAME_COUNT):
        frames = uncertain_frames[offset : offset + _BATCH_FRAME_COUNT]
        log_probs = adapted[frames]
        embeddings = _embed_frames(log_probs, mean_log_probs) * np.float32(_INVERSE_TEMPERATURE)
        votes = exemplar_embeddings @ embeddings.T  # (exemplars, frames)
        votes = np.exp(votes - _INVERSE_TEMPERATURE, out=votes)
        # A line does not vote on itself, which would only reinforce its first hypothesis.
        votes *= line_indices[:, None] != frame_lines[frames]
        original = np.exp(log_probs[:, 1:])
        voted = np.zeros_like(original)
        voted[:, voted_classes - 1] = np.add.reduceat(votes, starts).T
        vote_totals = voted.sum(axis=1, keepdims=True)
        voted *= original.sum(axis=1, keepdims=True)
        voted = (voted + _SELF_VOTE * original) / (vote_totals + _SELF_VOTE)
        mixed = (1 - _NEIGHBOR_WEIGHT) * original + _NEIGHBOR_WEIGHT * voted
        adapted[frames, 1:] = np.log(mixed + 1e-12)
    return np.split(adapted, np.cumsum(frame_counts)[:-1])


def _embed_frames(log_probs: LogProbs, mean_log_probs: LogProbs) -> FloatArray:
    """Return each frame's centered non-blank scores as a unit vector, which describes its ink."""
    scores = log_probs[:, 1:].clip(_MIN_LOG_PROB) - mean_log_probs
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-6)
