"""CTC prefix beam search with weighted scorers, vectorized over many inputs at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rukopys.arrays import FloatArray, IntArray, LogProbs
from rukopys.decoding.hypothesis import Hypothesis
from rukopys.decoding.scorer import Scorer

_LOG_ZERO = -1e30
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SCORER_ALLOWANCE = 3.0  # nats that the scorers are expected to charge an input's best extension


class WeightedScorer(NamedTuple):
    """`initial_states` has one state per input. By default an input has no left context."""

    scorer: Scorer
    weight: float
    initial_states: IntArray | None = None


@dataclass(frozen=True)
class BeamConfig:
    """Pruning limits.

    width: hypotheses kept per input.
    candidate_count: classes tried per frame.
    min_log_prob: less likely classes are not tried.
    margin: hypotheses more than this many nats below their input's best are dropped.
    """

    width: int = 20
    candidate_count: int = 6
    min_log_prob: float = -7.0
    margin: float = 9.0


class _Rows(NamedTuple):
    """Parallel arrays, with a row for each hypothesis of every input.

    blank_scores, nonblank_scores: the CTC log-probability of the paths that end in a blank, and of
        the others.
    states: (rows, scorers).
    """

    inputs: IntArray
    hashes: IntArray
    nodes: IntArray
    last_classes: IntArray
    blank_scores: FloatArray
    nonblank_scores: FloatArray
    prior_scores: FloatArray
    states: IntArray

    def select(self, indices: IntArray) -> "_Rows":
        return _Rows._make(column.take(indices, axis=0) for column in self)


def _concatenate_rows(*parts: _Rows) -> _Rows:
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)))


def run_beam_search(
    inputs: Sequence[LogProbs],
    scorers: Sequence[WeightedScorer],
    beam: BeamConfig,
    insertion_bonus: float = 0.0,
    right_contexts: IntArray | None = None,
) -> list[list[Hypothesis]]:
    """Return the hypotheses of each input's (frames, classes) log-probabilities, best first.

    A hypothesis scores its CTC log-probability, plus each scorer's times its weight, plus
    `insertion_bonus` per class. The scorers also score the input's row of `right_contexts`, which
    is padded with 0, or the end of the line if that row is empty.
    """
    if not inputs:
        return []
    search = _BeamSearch(inputs, scorers, beam, insertion_bonus)
    rows, finished = search.create_initial_rows(), []
    for step in range(search.step_counts.max()):
        rows = search.advance(rows, step)
        is_finished = search.step_counts[rows.inputs] == step + 1
        if is_finished.any():
            finished.append(rows.select(is_finished.nonzero()[0]))
            rows = rows.select((~is_finished).nonzero()[0])
    if right_contexts is None:
        right_contexts = np.zeros((len(inputs), 1), np.intp)
    return search.collect_hypotheses(_concatenate_rows(*finished), right_contexts)


class _BeamSearch:
    def __init__(
        self,
        inputs: Sequence[LogProbs],
        scorers: Sequence[WeightedScorer],
        beam: BeamConfig,
        insertion_bonus: float,
    ) -> None:
        self.beam, self.scorers, self.insertion_bonus = beam, scorers, insertion_bonus
        self.log_probs = np.concatenate(inputs)
        self.first_frames = np.cumsum([0, *map(len, inputs)])
        candidates = _select_candidates(self.log_probs, beam)
        # Of a run of frames that have no candidate but the blank, only the first is a step.
        is_step = candidates[:, 0] > 0
        is_step[1:] |= candidates[:-1, 0] > 0
        is_step[self.first_frames[:-1]] = True
        self.step_frames, self.candidates = np.flatnonzero(is_step), candidates
        self.first_steps = self.step_frames.searchsorted(self.first_frames)
        self.step_counts = np.diff(self.first_steps)
        # Prefixes form a trie. A node has a parent, a class and a frame, and -1 is the root.
        self.trie_chunks: list[tuple[IntArray, IntArray, IntArray]] = []
        self.node_count = 0

    def create_initial_rows(self) -> _Rows:
        count = len(self.step_counts)
        states = np.zeros((count, len(self.scorers)), np.int64)
        for column, (scorer, _, initial) in zip(states.T, self.scorers, strict=True):
            column[:] = scorer.get_initial_states(count) if initial is None else initial
        return _Rows(
            inputs=np.arange(count),
            hashes=np.arange(1, count + 1, dtype=np.uint64) * _HASH_MULTIPLIER,
            nodes=np.full(count, -1),
            last_classes=np.zeros(count, np.intp),
            blank_scores=np.zeros(count),
            nonblank_scores=np.full(count, _LOG_ZERO),
            prior_scores=np.zeros(count),
            states=states,
        )

    def advance(self, rows: _Rows, step: int) -> _Rows:
        """Consume one frame of each input that has rows."""
        frames = self.step_frames[self.first_steps[rows.inputs] + step]
        total_scores = np.logaddexp(rows.blank_scores, rows.nonblank_scores)
        blank_scores = total_scores + self.log_probs[frames, 0]
        nonblank_scores = rows.nonblank_scores + self.log_probs[frames, rows.last_classes]

        # Extend each hypothesis by each candidate. A repeated class must follow a blank.
        candidates = self.candidates.take(frames, axis=0)
        parents, columns = candidates.nonzero()
        classes, frames, inputs = (
            candidates[parents, columns],
            frames[parents],
            rows.inputs[parents],
        )
        is_repeat = classes == rows.last_classes[parents]
        new_scores = np.where(is_repeat, rows.blank_scores[parents], total_scores[parents])
        new_scores += self.log_probs[frames, classes]
        hashes = rows.hashes[parents] + classes.astype(np.uint64)
        hashes = (hashes ^ hashes >> np.uint64(29)) * _HASH_MULTIPLIER
        nodes = np.arange(self.node_count, self.node_count + len(classes))
        self.trie_chunks.append((rows.nodes[parents], classes, frames))
        self.node_count += len(classes)

        # An extension that equals a live hypothesis adds its probability to that row.
        order = rows.hashes.argsort()
        matches = order.take(rows.hashes[order].searchsorted(hashes), mode="clip")
        is_merged = rows.hashes[matches] == hashes
        matches, merged_scores = matches[is_merged], new_scores[is_merged]
        is_dominant = merged_scores > np.maximum(nonblank_scores[matches], blank_scores[matches])
        rows.nodes[matches[is_dominant]] = nodes[is_merged][is_dominant]
        nonblank_scores[matches] = np.logaddexp(nonblank_scores[matches], merged_scores)
        old_scores = np.logaddexp(blank_scores, nonblank_scores) + rows.prior_scores

        # Scorer log-probabilities are <= 0, so an upper bound prunes extensions before scoring.
        prior_scores = rows.prior_scores[parents] + self.insertion_bonus
        upper_bounds = new_scores + prior_scores
        best_scores = np.full(len(self.step_counts), _LOG_ZERO)
        np.maximum.at(best_scores, rows.inputs, old_scores)
        np.maximum.at(best_scores, inputs, upper_bounds - _SCORER_ALLOWANCE)
        [new] = (~is_merged & (upper_bounds >= best_scores[inputs] - self.beam.margin)).nonzero()
        classes, new_scores, prior_scores = classes[new], new_scores[new], prior_scores[new]
        states = rows.states.take(parents[new], axis=0)
        for column, (scorer, weight, _) in zip(states.T, self.scorers, strict=True):
            scores, column[:] = scorer.score_classes(column, classes)
            prior_scores += weight * scores

        no_paths = np.full(len(new), _LOG_ZERO)
        rows = _concatenate_rows(
            rows._replace(blank_scores=blank_scores, nonblank_scores=nonblank_scores),
            _Rows(
                inputs[new],
                hashes[new],
                nodes[new],
                classes,
                no_paths,
                new_scores,
                prior_scores,
                states,
            ),
        )
        scores = np.concatenate((old_scores, new_scores + prior_scores))
        return rows.select(self._prune(rows.inputs, scores))

    def collect_hypotheses(self, rows: _Rows, right_contexts: IntArray) -> list[list[Hypothesis]]:
        contexts, prior_scores = right_contexts[rows.inputs], rows.prior_scores
        is_line_end = contexts[:, 0] == 0
        for states, (scorer, weight, _) in zip(rows.states.T, self.scorers, strict=True):
            prior_scores += weight * scorer.score_sequences(states, contexts).log_probs.sum(axis=1)
            prior_scores[is_line_end] += weight * scorer.score_end(states[is_line_end])
        scores = np.logaddexp(rows.blank_scores, rows.nonblank_scores) + prior_scores
        order = np.argsort(-scores, kind="stable")
        root = np.array([-1]), np.array([0]), np.array([0])  # its own parent
        parents, classes, frames = map(np.concatenate, zip(*self.trie_chunks, root, strict=True))
        ancestors, inputs = [rows.nodes[order]], rows.inputs[order]
        while ancestors[-1].max() >= 0:
            ancestors.append(parents[ancestors[-1]])
        paths = np.stack(ancestors[::-1], axis=1)
        lengths = (paths >= 0).sum(axis=1)
        nodes, ends = paths[paths >= 0], lengths.cumsum()
        all_classes = classes[nodes].tolist()
        all_frames = (frames[nodes] - self.first_frames[inputs].repeat(lengths)).tolist()
        hypotheses: list[list[Hypothesis]] = [[] for _ in self.step_counts]
        columns = inputs, ends - lengths, ends, scores[order], prior_scores[order]
        for index, start, end, score, prior in zip(
            *(each.tolist() for each in columns), strict=True
        ):
            hypotheses[index].append(
                Hypothesis(all_classes[start:end], all_frames[start:end], score, prior)
            )
        return hypotheses

    def _prune(self, inputs: IntArray, scores: FloatArray) -> IntArray:
        """Return the indices of the rows to keep."""
        best_scores = np.full(len(self.step_counts), _LOG_ZERO / 2)
        np.maximum.at(best_scores, inputs, scores)
        losses = best_scores[inputs] - scores
        [kept] = (losses <= self.beam.margin).nonzero()
        kept = kept[(inputs[kept] * (self.beam.margin + 1) + losses[kept]).argsort()]
        return kept[_rank_within_runs(inputs[kept]) < self.beam.width]


def _select_candidates(log_probs: LogProbs, beam: BeamConfig) -> IntArray:
    """Return the (frames, candidate_count) most likely classes but the blank, padded with 0."""
    is_likely = log_probs >= beam.min_log_prob
    is_likely[:, 0] = False
    frames, classes = np.divmod(np.flatnonzero(is_likely), log_probs.shape[1])
    order, ranks = np.lexsort((-log_probs[frames, classes], frames)), _rank_within_runs(frames)
    candidates = np.zeros((len(log_probs), beam.candidate_count), np.intp)
    is_kept = ranks < beam.candidate_count
    candidates[frames[is_kept], ranks[is_kept]] = classes[order[is_kept]]
    return candidates


def _rank_within_runs(sorted_keys: IntArray) -> IntArray:
    """Return how many equal keys precede each key."""
    return np.arange(len(sorted_keys)) - sorted_keys.searchsorted(sorted_keys)
