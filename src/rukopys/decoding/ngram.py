"""A character n-gram model with backoff, queried for many hypotheses at once.

An n-gram is packed into one uint64, a byte per token, with the last token lowest. Tokens start
at 1, so sorting the integers sorts by length first, and the empty context is 0.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy

from rukopys.arrays import ByteArray, FloatArray, IntArray, Mask
from rukopys.decoding.scorer import ScoredSequences
from rukopys.errors import ModelError
from rukopys.files import write_file
from rukopys.models.manifest import Manifest
from rukopys.text.tokens import encode_tokens

MAX_ORDER = 8
TOKEN_BITS = np.uint64(8)
_SUFFIX_MASKS = np.array([(1 << 8 * length) - 1 for length in range(MAX_ORDER + 1)], np.uint64)
_QUANTIZATION_STEP = 1 / 14  # nats per level of a stored probability or backoff weight
_BACKOFF_ZERO_LEVEL = 32  # a backoff weight can slightly exceed 1
# The value of each stored level. Half precision is much finer than a level, and saves memory.
_LOG_PROBS = (-np.arange(256) * _QUANTIZATION_STEP).astype(np.float16)
_LOG_BACKOFFS = ((_BACKOFF_ZERO_LEVEL - np.arange(256)) * _QUANTIZATION_STEP).astype(np.float16)
_MIN_DIGIT_LOG_PROB = -2.5  # after another digit


def get_ngram_lengths(ngrams: IntArray) -> IntArray:
    return _SUFFIX_MASKS.searchsorted(ngrams)


def get_suffixes(ngrams: IntArray, length: IntArray | int) -> IntArray:
    """Keep the last `length` tokens of each n-gram."""
    return ngrams & _SUFFIX_MASKS[length]


@dataclass(frozen=True)
class NgramModel:
    """`ngrams` is sorted, starts with 0, and contains the context of each of its entries."""

    ngrams: IntArray
    log_probs: FloatArray
    log_backoffs: FloatArray

    def find_ngrams(self, ngrams: IntArray) -> tuple[IntArray, Mask]:
        """Return an index for each of `ngrams`, and whether the model has it at that index."""
        indices = np.minimum(self.ngrams.searchsorted(ngrams), len(self.ngrams) - 1)
        return indices, self.ngrams[indices] == ngrams

    def score_tokens(self, contexts: IntArray, tokens: IntArray) -> tuple[FloatArray, IntArray]:
        """Return each token's log-probability after its context, and the next contexts."""
        indices = np.empty(len(tokens), np.intp)
        pending, ngrams = np.arange(len(tokens)), contexts << TOKEN_BITS | tokens
        lengths = get_ngram_lengths(contexts)
        missed_rows, missed_ngrams = [pending[:0]], [ngrams[:0]]
        while len(pending):
            indices[pending], is_found = self.find_ngrams(ngrams)
            [missed] = (~is_found & (lengths > 0)).nonzero()  # every token has a unigram
            pending, ngrams, lengths = pending[missed], ngrams[missed], lengths[missed]
            missed_rows.append(pending)
            missed_ngrams.append(ngrams)
            ngrams, lengths = get_suffixes(ngrams, lengths), lengths - 1
        context_indices, is_found = self.find_ngrams(np.concatenate(missed_ngrams) >> TOKEN_BITS)
        log_backoffs = self.log_backoffs[context_indices].astype(np.float32) * is_found
        scores = self.log_probs[indices].astype(np.float32)
        np.add.at(scores, np.concatenate(missed_rows), log_backoffs)
        return scores, get_suffixes(self.ngrams[indices], MAX_ORDER - 1)

    def truncate(self, order: int) -> "NgramModel":
        """Return the model without its n-grams of more than `order` tokens."""
        lengths = get_ngram_lengths(self.ngrams)
        is_kept, log_backoffs = lengths <= order, self.log_backoffs * (lengths < order)
        return NgramModel(self.ngrams[is_kept], self.log_probs[is_kept], log_backoffs[is_kept])

    def save(self, path: Path) -> None:
        """Store a trie in breadth-first order, at up to four bytes per n-gram."""
        parents = self.ngrams.searchsorted(self.ngrams[1:] >> TOKEN_BITS)
        inner_backoffs = self.log_backoffs[: int(parents.max()) + 1]
        tensors = {
            "codes": get_suffixes(self.ngrams, 1),
            "children": np.bincount(parents),
            "probabilities": np.rint(-self.log_probs / _QUANTIZATION_STEP),
            "backoffs": np.rint(-inner_backoffs / _QUANTIZATION_STEP) + _BACKOFF_ZERO_LEVEL,
        }
        quantized = {key: np.clip(array, 0, 255).astype(np.uint8) for key, array in tensors.items()}
        write_file(path, safetensors.numpy.save(quantized))

    @classmethod
    def load(cls, path: Path) -> "NgramModel":
        try:
            tensors = safetensors.numpy.load_file(path)
            ngrams, child_counts = tensors["codes"].astype(np.uint64), tensors["children"]
            start, end = 0, 1  # the range of one trie level
            while start < len(child_counts):
                counts = child_counts[start:end]
                contexts = np.repeat(ngrams[start : start + len(counts)] << TOKEN_BITS, counts)
                ngrams[end : end + len(contexts)] |= contexts
                start, end = end, end + len(contexts)
            log_backoffs = np.zeros(len(ngrams), np.float16)
            log_backoffs[: len(child_counts)] = _LOG_BACKOFFS[tensors["backoffs"]]
            log_probs = _LOG_PROBS[tensors["probabilities"]]
        except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
            raise ModelError(f"{path}: missing or damaged") from error
        return cls(ngrams, log_probs, log_backoffs)


def extract_ngrams(tokens: ByteArray) -> IntArray:
    """Return the `MAX_ORDER` tokens that end at each position of the last axis, or fewer."""
    ngrams = tokens.astype(np.uint64)
    for distance in range(1, MAX_ORDER):
        ngrams[..., distance:] |= tokens[..., :-distance].astype(np.uint64) << np.uint64(
            8 * distance
        )
    return ngrams


def score_ngrams(model: NgramModel, ngrams: IntArray) -> FloatArray:
    """Return the log-probability of each n-gram's last token, given the others."""
    return model.score_tokens(ngrams >> TOKEN_BITS, get_suffixes(ngrams, 1))[0]


@dataclass(frozen=True)
class TextScorer:
    model: NgramModel
    alphabet: str

    @classmethod
    def load(cls, directory: Path, component: str) -> "TextScorer":
        model = NgramModel.load(directory / f"{component}.safetensors")
        return cls(model, Manifest.read(directory, component).alphabet)

    def score_characters(self, text: str) -> FloatArray:
        """Return the log-probability of each character of folded `text`."""
        return score_ngrams(self.model, extract_ngrams(encode_tokens(text, self.alphabet)))


@dataclass(frozen=True)
class NgramScorer:
    """`class_tokens` maps the recognizer's classes to the model's tokens.

    `is_digit` has an entry for each token. Within a number, no digit scores much below chance:
    the corpus says little about a number that it lacks.
    """

    model: NgramModel
    class_tokens: ByteArray
    is_digit: Mask = field(default_factory=lambda: np.zeros(256, bool))

    def get_initial_states(self, line_count: int) -> IntArray:
        return np.zeros(line_count, np.int64)

    def score_classes(self, states: IntArray, classes: IntArray) -> tuple[FloatArray, IntArray]:
        return self._score_tokens(states.astype(np.uint64), self.class_tokens[classes])

    def score_sequences(self, states: IntArray, sequences: IntArray) -> ScoredSequences:
        """A state is the preceding tokens, so all positions are scored at once."""
        tokens, is_class = self.class_tokens[sequences], sequences > 0
        contexts = extract_ngrams(tokens) >> TOKEN_BITS
        shifts = TOKEN_BITS * np.arange(min(sequences.shape[1], MAX_ORDER - 1), dtype=np.uint64)
        contexts[:, : len(shifts)] |= states.astype(np.uint64)[:, None] << shifts
        contexts, log_probs = get_suffixes(contexts, MAX_ORDER - 1), np.zeros(sequences.shape)
        log_probs[is_class], _ = self._score_tokens(contexts[is_class], tokens[is_class])
        return ScoredSequences(log_probs, contexts.astype(np.int64))

    def score_end(self, states: IntArray) -> FloatArray:
        return np.zeros(len(states))

    def _score_tokens(self, contexts: IntArray, tokens: IntArray) -> tuple[FloatArray, IntArray]:
        scores, next_contexts = self.model.score_tokens(contexts, tokens)
        is_in_number = self.is_digit[tokens] & self.is_digit[contexts.astype(np.uint8)]
        np.maximum(scores, _MIN_DIGIT_LOG_PROB, out=scores, where=is_in_number)
        return scores, next_contexts
