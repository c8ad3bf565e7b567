"""Networks as beam search scorers. Each prefix is evaluated once, and only if it is extended."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from rukopys.arrays import ByteArray, FloatArray, IntArray, LogProbs
from rukopys.decoding.scorer import ScoredSequences
from rukopys.models.backends.network import Network

_NO_PARENT = -1


class _Prefix(NamedTuple):
    line_index: int
    parent_state: int
    token: int


class _CachingScorer(ABC):
    """A state is an index into `prefixes`. Network outputs are cached for the whole search."""

    def __init__(self, step_network: Network) -> None:
        self.step_network = step_network
        self.prefixes: list[_Prefix] = []
        self.child_states: dict[tuple[int, int], int] = {}
        self.log_probs: dict[int, LogProbs] = {}
        self.hidden_states: dict[int, FloatArray] = {}

    def get_initial_states(self, line_count: int) -> IntArray:
        self.prefixes = [_Prefix(line_index, _NO_PARENT, 0) for line_index in range(line_count)]
        return np.arange(line_count)

    def score_classes(self, states: IntArray, classes: IntArray) -> tuple[FloatArray, IntArray]:
        next_states = []
        for state, token in zip(states.tolist(), classes.tolist(), strict=True):
            if (state, token) not in self.child_states:
                self.child_states[state, token] = len(self.prefixes)
                self.prefixes.append(_Prefix(self.prefixes[state].line_index, state, token))
            next_states.append(self.child_states[state, token])
        return self._get_log_probs(states, classes), np.array(next_states, int)

    def score_sequences(self, states: IntArray, sequences: IntArray) -> ScoredSequences:
        result = ScoredSequences(np.zeros(sequences.shape), np.zeros(sequences.shape, np.int64))
        states = states.copy()
        for position, classes in enumerate(sequences.T):
            result.states[:, position], rows = states, classes.nonzero()[0]
            scores, states[rows] = self.score_classes(states[rows], classes[rows])
            result.log_probs[rows, position] = scores
        return result

    def _get_log_probs(self, states: IntArray, tokens: IntArray) -> FloatArray:
        if missing := sorted(set(states.tolist()) - self.log_probs.keys()):
            self._evaluate_states(missing)
        pairs = zip(states.tolist(), tokens.tolist(), strict=True)
        return np.array([self.log_probs[state][token] for state, token in pairs], np.float32)

    @abstractmethod
    def _evaluate_states(self, states: list[int]) -> None:
        """Fill the caches for `states`, through `_run_step`."""

    def _run_step(self, states: list[int], *inputs: FloatArray | IntArray) -> None:
        tokens = np.array([self.prefixes[state].token for state in states], np.int64)
        log_probs, hidden_states = self.step_network(tokens, *inputs)
        self.log_probs.update(zip(states, log_probs, strict=True))
        self.hidden_states.update(zip(states, hidden_states, strict=True))


class LstmScorer(_CachingScorer):
    """`class_tokens` maps the recognizer's classes to the language model's tokens."""

    def __init__(self, step_network: Network, class_tokens: ByteArray, state_size: int) -> None:
        super().__init__(step_network)
        self.class_tokens = class_tokens
        self.hidden_states[_NO_PARENT] = np.zeros(state_size, np.float32)

    def score_classes(self, states: IntArray, classes: IntArray) -> tuple[FloatArray, IntArray]:
        return super().score_classes(states, self.class_tokens[classes])

    def score_end(self, states: IntArray) -> FloatArray:
        return np.zeros(len(states))

    def _evaluate_states(self, states: list[int]) -> None:
        parents = (self.prefixes[state].parent_state for state in states)
        self._run_step(states, np.array([self.hidden_states[parent] for parent in parents]))


class AttentionScorer(_CachingScorer):
    """`memories` has each line's encoder keys and values. A hidden state is one KV cache row."""

    def __init__(self, step_network: Network, memories: list[FloatArray]) -> None:
        super().__init__(step_network)
        self.memories = memories

    def score_end(self, states: IntArray) -> FloatArray:
        return self._get_log_probs(states, np.zeros_like(states))

    def _evaluate_states(self, states: list[int]) -> None:
        for line_index in {self.prefixes[state].line_index for state in states}:
            group = [state for state in states if self.prefixes[state].line_index == line_index]
            histories = [self._collect_cache_rows(state) for state in group]
            lengths = np.array([len(history) for history in histories], np.int64)
            memory = self.memories[line_index]
            shape = len(group), max(1, int(lengths.max())), memory.shape[1]
            kv_cache = np.zeros(shape, np.float32)
            for rows, history in zip(kv_cache, histories, strict=True):
                rows[: len(history)] = np.reshape(history, (-1, memory.shape[1]))
            self._run_step(group, lengths, kv_cache, memory)

    def _collect_cache_rows(self, state: int) -> list[FloatArray]:
        rows = []
        while (state := self.prefixes[state].parent_state) != _NO_PARENT:
            rows.append(self.hidden_states[state])
        return rows[::-1]
