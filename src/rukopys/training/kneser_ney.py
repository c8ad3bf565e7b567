"""Estimating the n-gram model: Kneser-Ney per corpus, then mixing and pruning to a size."""

from dataclasses import dataclass

import numpy as np

from rukopys.arrays import ByteArray, FloatArray, IntArray
from rukopys.decoding.ngram import (
    MAX_ORDER,
    TOKEN_BITS,
    NgramModel,
    extract_ngrams,
    get_ngram_lengths,
    get_suffixes,
    score_ngrams,
)
from rukopys.text.tokens import UNKNOWN_TOKEN

_UNIGRAMS = np.arange(1, UNKNOWN_TOKEN + 1, dtype=np.uint64)
_LARGE_CORPUS_LENGTH = 2_000_000  # characters; in a larger corpus, singleton n-grams are dropped


@dataclass(frozen=True)
class CorpusModel:
    """`frequencies` has the fraction of the corpus's positions at which each n-gram ends."""

    model: NgramModel
    frequencies: FloatArray


def estimate_model(tokens: ByteArray) -> CorpusModel:
    """Interpolated modified Kneser-Ney, with three discounts per order."""
    # The text is treated as circular, so that every n-gram's context and suffix also occur.
    circular = np.resize(tokens, len(tokens) + MAX_ORDER - 1)
    ngrams, counts = np.unique(extract_ngrams(circular)[MAX_ORDER - 1 :], return_counts=True)
    # Per order, highest first: n-grams, their counts, and their continuation counts.
    levels: list[tuple[IntArray, IntArray, IntArray]] = [(ngrams, counts, counts)]
    for order in range(MAX_ORDER - 1, 0, -1):
        ngrams, inverse, continuation_counts = np.unique(
            get_suffixes(ngrams, order), return_inverse=True, return_counts=True
        )
        counts = np.bincount(inverse, counts).astype(int)
        levels.append((ngrams, counts, continuation_counts))
    seen_unigrams, unigram_counts, unigram_continuations = levels.pop()
    seen_indices = seen_unigrams.astype(int) - 1
    unigram_weights = np.full(UNKNOWN_TOKEN, 0.02)
    unigram_weights[seen_indices] += unigram_continuations
    # One array per order, starting with the empty context.
    keys: list[IntArray] = [np.zeros(1, np.uint64), _UNIGRAMS]
    totals: list[IntArray] = [
        np.zeros(1, int),
        np.bincount(seen_indices, unigram_counts, UNKNOWN_TOKEN),
    ]
    probabilities: list[FloatArray] = [np.ones(1), unigram_weights / unigram_weights.sum()]
    backoffs: list[FloatArray] = [np.ones(1)]
    for order, (level_ngrams, level_counts, adjusted) in enumerate(reversed(levels), start=2):
        parents = keys[-1].searchsorted(level_ngrams >> TOKEN_BITS)
        discounts = _estimate_discounts(adjusted)[np.minimum(adjusted, 3)]
        context_counts = np.bincount(parents, adjusted, len(keys[-1]))
        discounted = np.bincount(parents, discounts, len(keys[-1]))
        backoff = np.ones(len(context_counts))
        np.divide(discounted, context_counts, out=backoff, where=context_counts > 0)
        lower_order = probabilities[-1][
            keys[-1].searchsorted(get_suffixes(level_ngrams, order - 1))
        ]
        direct = (adjusted - discounts) / context_counts[parents]
        probabilities.append(direct + backoff[parents] * lower_order)
        backoffs.append(backoff)
        keys.append(level_ngrams)
        totals.append(level_counts)
    backoffs.append(np.ones(len(keys[-1])))
    log_probs, log_backoffs = (
        np.log(np.concatenate(values)).astype(np.float32) for values in (probabilities, backoffs)
    )
    frequencies = (np.concatenate(totals) / len(tokens)).astype(np.float32)
    return CorpusModel(NgramModel(np.concatenate(keys), log_probs, log_backoffs), frequencies)


def mix_models(parts: list[CorpusModel], weights: list[float], max_size: int) -> NgramModel:
    """Approximate the weighted mixture by one model of at most about `max_size` n-grams."""
    ngrams = _add_contexts(np.concatenate([_UNIGRAMS, *map(_select_candidates, parts)]))
    probabilities, frequencies, total_weights = np.zeros((3, len(ngrams)), np.float32)
    for part, weight in zip(parts, weights, strict=True):
        indices, is_found = part.model.find_ngrams(ngrams)
        frequencies += weight * part.frequencies[indices] * is_found
        # A corpus that has never seen the context is less informative about what follows it.
        has_context = part.model.find_ngrams(ngrams >> TOKEN_BITS)[1]
        part_weights = weight * np.where(has_context, 1, 0.4)
        total_weights += part_weights
        probabilities[1:] += part_weights[1:] * np.exp(score_ngrams(part.model, ngrams[1:]))
    probabilities[0] = total_weights[0]
    model = _fit_backoffs(ngrams, np.log(probabilities / total_weights))
    return model if len(ngrams) <= max_size else _prune_model(model, frequencies, max_size)


def infer_frequencies(model: NgramModel) -> CorpusModel:
    """Prepare a finished model for a new mixture, with the frequencies that it implies."""
    log_joint = model.log_probs.astype(np.float32)
    lengths = get_ngram_lengths(model.ngrams)
    for length in range(2, MAX_ORDER + 1):
        is_level = lengths == length
        log_joint[is_level] += log_joint[
            model.ngrams.searchsorted(model.ngrams[is_level] >> TOKEN_BITS)
        ]
    return CorpusModel(model, np.exp(log_joint) + 1 / _LARGE_CORPUS_LENGTH)


def _select_candidates(part: CorpusModel) -> IntArray:
    singleton_frequency = float(part.frequencies[part.frequencies > 0].min())
    is_frequent = part.frequencies * _LARGE_CORPUS_LENGTH > 0.9
    return part.model.ngrams[is_frequent | (part.frequencies > 1.5 * singleton_frequency)]


def _prune_model(model: NgramModel, frequencies: FloatArray, max_size: int) -> NgramModel:
    """Keep the n-grams that gain the most log-likelihood over backing off."""
    ngrams, lengths = model.ngrams, get_ngram_lengths(model.ngrams)
    is_prunable = lengths > 1
    prunable = ngrams[is_prunable]
    backed_off = score_ngrams(model, get_suffixes(prunable, lengths[is_prunable] - 1))
    backed_off += model.log_backoffs[ngrams.searchsorted(prunable >> TOKEN_BITS)]
    gains = np.full(len(ngrams), np.inf, np.float32)
    gains[is_prunable] = frequencies[is_prunable] * (model.log_probs[is_prunable] - backed_off)
    for length in range(MAX_ORDER, 1, -1):  # a context must be kept with its best extension
        is_level = lengths == length
        np.maximum.at(gains, ngrams.searchsorted(ngrams[is_level] >> TOKEN_BITS), gains[is_level])
    is_kept = ~is_prunable | (gains > np.partition(gains, -max_size)[-max_size])
    return _fit_backoffs(ngrams[is_kept], model.log_probs[is_kept])


def _estimate_discounts(counts: IntArray) -> FloatArray:
    """Return Chen and Goodman's discounts for counts of 0, 1, 2, and 3 or more."""
    count_of_counts = np.bincount(np.minimum(counts, 5), minlength=6)[1:5] + 1.0
    ratio = count_of_counts[0] / (count_of_counts[0] + 2 * count_of_counts[1])
    values = np.arange(1, 4)
    discounts = values - (values + 1) * ratio * count_of_counts[1:] / count_of_counts[:-1]
    return np.r_[0, np.clip(discounts, 0.3, 0.95 * values)]


def _add_contexts(ngrams: IntArray) -> IntArray:
    """Return the sorted, unique closure of `ngrams` under removing the last token."""
    levels = [np.sort(ngrams)]
    while levels[-1].any():
        levels.append(_drop_sorted_duplicates(levels[-1] >> TOKEN_BITS))
    return _drop_sorted_duplicates(np.sort(np.concatenate(levels)))


def _drop_sorted_duplicates(values: IntArray) -> IntArray:
    return values[np.r_[True, values[1:] != values[:-1]]]


def _fit_backoffs(ngrams: IntArray, log_probs: FloatArray) -> NgramModel:
    """Set the backoff weights, shortest contexts first, so that each distribution sums to 1."""
    model = NgramModel(ngrams, log_probs.astype(np.float32), np.zeros(len(ngrams), np.float32))
    lengths = get_ngram_lengths(ngrams)
    for length in range(2, MAX_ORDER + 1):
        is_level = lengths == length
        parents = ngrams.searchsorted(ngrams[is_level] >> TOKEN_BITS)
        lower_order = score_ngrams(model, get_suffixes(ngrams[is_level], length - 1))
        remaining, lower_remaining = (
            np.maximum(1.0 - np.bincount(parents, np.exp(values.astype(float)), len(ngrams)), 1e-4)
            for values in (log_probs[is_level], lower_order)
        )
        model.log_backoffs[:] += np.log(remaining / lower_remaining).clip(max=2)
    return model
