"""Combining the searches of several views of the same ink, or of an ensemble's recognizers."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from rukopys.arrays import LogProbs
from rukopys.decoding.ctc import compute_log_likelihoods
from rukopys.decoding.hypothesis import Hypothesis

_HYPOTHESES_PER_VIEW = 5
_MAX_VIEW_LOSS = 25.0  # nats; keeps one view, which may be cut badly, from vetoing a hypothesis


def combine_views(
    inputs: Sequence[LogProbs], searches: list[list[Hypothesis]], view_count: int
) -> list[list[Hypothesis]]:
    """Pool the hypotheses of each `view_count` inputs, and rescore them by mean CTC likelihood."""
    if view_count == 1:
        return searches
    firsts = range(0, len(inputs), view_count)
    pools = [
        _pool_hypotheses(inputs[first : first + view_count], searches[first : first + view_count])
        for first in firsts
    ]
    pooled, sizes = [each for pool in pools for each in pool], list(map(len, pools))
    sequences, indices = [each.classes for each in pooled], np.arange(len(pools)).repeat(sizes)
    likelihoods = np.array(
        [
            compute_log_likelihoods(inputs[view::view_count], indices, sequences)
            for view in range(view_count)
        ]
    )
    likelihoods = likelihoods.clip(likelihoods.max(axis=0) - _MAX_VIEW_LOSS).mean(axis=0)
    rescored = (
        each._replace(score=likelihood + each.prior_score)
        for each, likelihood in zip(pooled, likelihoods.tolist(), strict=True)
    )
    return [sorted(islice(rescored, size), key=lambda each: -each.score) for size in sizes]


def _pool_hypotheses(
    inputs: Sequence[LogProbs], searches: Sequence[list[Hypothesis]]
) -> list[Hypothesis]:
    """Return the distinct hypotheses, with the frame indices of the first view."""
    pool: dict[tuple[int, ...], Hypothesis] = {}
    for log_probs, hypotheses in zip(inputs, searches, strict=True):
        ratio = (len(inputs[0]) - 1) / max(1, len(log_probs) - 1)
        for hypothesis in hypotheses[:_HYPOTHESES_PER_VIEW]:
            if (key := tuple(hypothesis.classes)) not in pool:
                frames = [round(frame * ratio) for frame in hypothesis.frame_indices]
                pool[key] = hypothesis._replace(frame_indices=frames)
    return list(pool.values())
