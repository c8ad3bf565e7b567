"""Edit distance, and error rates pooled over (reference, hypothesis) pairs."""

from collections.abc import Hashable, Sequence


def compute_edit_distance(first: Sequence[Hashable], second: Sequence[Hashable]) -> int:
    # Imported here because Kaggle's image lacks it, and reading pages does not need it.
    from Levenshtein import distance

    return distance(first, second)


def compute_error_rates(pairs: Sequence[tuple[str, str]]) -> dict[str, float]:
    """Return the character and word error rates, and the fraction of exact matches."""
    word_pairs = [(reference.split(), hypothesis.split()) for reference, hypothesis in pairs]
    return {
        "cer": _compute_pooled_rate(pairs),
        "wer": _compute_pooled_rate(word_pairs),
        "exact": sum(reference == hypothesis for reference, hypothesis in pairs) / len(pairs),
    }


def _compute_pooled_rate(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> float:
    error_count = sum(compute_edit_distance(*pair) for pair in pairs)
    return error_count / max(1, sum(len(reference) for reference, _ in pairs))
