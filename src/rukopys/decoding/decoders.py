"""Decoding the lines of a page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from rukopys.decoding.adaptation import adapt_outputs
from rukopys.decoding.beam_search import BeamConfig, WeightedScorer, run_beam_search
from rukopys.decoding.ctc import decode_greedy
from rukopys.decoding.hypothesis import DecodedLine, Hypothesis
from rukopys.decoding.neural_scorers import AttentionScorer, LstmScorer
from rukopys.decoding.ngram import NgramModel, NgramScorer
from rukopys.decoding.scorer import Scorer, pad_sequences
from rukopys.decoding.scorer_weights import ScorerWeights
from rukopys.decoding.segments import join_segments, list_word_candidates, split_line
from rukopys.decoding.views import combine_views
from rukopys.models.backends.network import Network
from rukopys.models.backends.selection import open_network
from rukopys.models.manifest import Manifest
from rukopys.recognition.recognizer import RecognizerOutput
from rukopys.text.alphabet import Alphabet
from rukopys.text.tokens import encode_tokens

_MAX_LINES_PER_SEARCH = 64
_TYPICAL_LOG_PROB = -1.05  # per character; it neither raises nor lowers a word's confidence

type Views = Sequence[Sequence[RecognizerOutput]]  # indexed by view, then by line
type ScorerFactory = Callable[[], Scorer]


def decode_line_greedily(output: RecognizerOutput) -> DecodedLine:
    """Return what the recognizer alone reads, without a language model."""
    return DecodedLine(decode_greedy(output), output)


def load_language_scorer(
    directory: Path, component: str, alphabet: Alphabet, device: str
) -> ScorerFactory:
    """`alphabet` is that of the recognizer whose classes are scored."""
    manifest = Manifest.read(directory, component)
    class_tokens = encode_tokens(f"\0{alphabet.characters}", manifest.alphabet)
    if manifest.architecture == "lstm":
        step_network = open_network(directory, component, device, submodule="step")
        return partial(LstmScorer, step_network, class_tokens, get_lstm_state_size(manifest))
    model = NgramModel.load(directory / f"{component}.safetensors")
    is_digit = np.array([each.isdecimal() for each in f"\0{manifest.alphabet}".ljust(256)])
    return partial(NgramScorer, model, class_tokens, is_digit)


def get_lstm_state_size(manifest: Manifest) -> int:
    return 2 * manifest.config["layers"] * manifest.config["hidden"]


@dataclass(frozen=True)
class BeamDecoder:
    """Searches the segments of each line, between the neighbors that a draft of the line has.

    draft_beam: of a first pass, whose readings allow adapting to the writer.
    attention_step: the recognizer's attention decoder, if it has one.
    """

    weights: ScorerWeights
    beam: BeamConfig
    draft_beam: BeamConfig | None
    create_language_scorer: ScorerFactory
    space_class: int
    attention_step: Network | None = None

    def decode_lines(self, views: Views, is_one_writer: bool = False) -> list[DecodedLine]:
        """Results refer to the first view. `is_one_writer` permits adapting to the handwriting."""
        if not (line_count := len(views[0])):
            return []
        group_count = math.ceil(line_count / _MAX_LINES_PER_SEARCH)
        decoded = []
        for indices in np.array_split(np.arange(line_count), group_count):
            group = [[view[index] for index in indices.tolist()] for view in views]
            decoded += self._decode_group(group, is_one_writer)
        return decoded

    def _decode_group(self, views: Views, is_one_writer: bool) -> list[DecodedLine]:
        drafts = list(map(decode_greedy, views[0]))
        if self.draft_beam and is_one_writer:
            drafts, _ = self._search_lines(views[:1], drafts, self.draft_beam)
            views = [adapt_outputs(outputs, views[0], drafts) for outputs in views]
        lines, searches = self._search_lines(views, drafts, self.beam)
        scorer, sequences = self.create_language_scorer(), [line.classes for line in lines]
        initial_states = scorer.get_initial_states(len(lines))
        log_probs, _ = scorer.score_sequences(initial_states, pad_sequences(sequences))
        decoded = []
        for line, output, scores, search in zip(lines, views[0], log_probs, searches, strict=True):
            scores = scores[: len(line.classes)]
            prior = float((self.weights.language * scores + self.weights.insertion_bonus).sum())
            best = line._replace(score=line.score + prior, prior_score=prior)
            words = list_word_candidates(search, self.space_class)
            decoded.append(DecodedLine(best, output, scores - _TYPICAL_LOG_PROB, words))
        return decoded

    def _search_lines(
        self, views: Views, drafts: list[Hypothesis], beam: BeamConfig
    ) -> tuple[list[Hypothesis], list[list[list[Hypothesis]]]]:
        """Return each line's best reading, and the hypotheses of each of its segments."""
        lines = [
            split_line(outputs, draft, self.space_class)
            for *outputs, draft in zip(*views, drafts, strict=True)
        ]
        segments, counts = list(chain(*lines)), list(map(len, lines))
        cells = np.repeat(np.arange(len(lines)), counts), [each.position for each in segments]
        sequences, scorers = pad_sequences([draft.classes for draft in drafts]), []
        for scorer, weight in self._create_scorers(views[0]):
            _, states = scorer.score_sequences(scorer.get_initial_states(len(lines)), sequences)
            scorers.append(WeightedScorer(scorer, weight, states[cells].repeat(len(views))))
        inputs = [log_probs for segment in segments for log_probs in segment.log_probs]
        contexts = pad_sequences([each.right_context for each in segments]).repeat(len(views), 0)
        results = run_beam_search(inputs, scorers, beam, self.weights.insertion_bonus, contexts)
        remaining = iter(combine_views(inputs, results, len(views)))
        searches = [list(islice(remaining, count)) for count in counts]
        return list(map(join_segments, lines, searches)), searches

    def _create_scorers(self, outputs: Sequence[RecognizerOutput]) -> list[tuple[Scorer, float]]:
        scorers = [(self.create_language_scorer(), self.weights.language)]
        memories = [output.memory for output in outputs if output.memory is not None]
        if self.attention_step and memories:
            scorers.append((AttentionScorer(self.attention_step, memories), self.weights.attention))
        return [(scorer, weight) for scorer, weight in scorers if weight]
