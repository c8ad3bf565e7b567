"""Attributing a line's character errors to its recognized words."""

from collections.abc import Sequence

import numpy as np

from rukopys.text.normalization import normalize_text


def count_word_errors(truth: str, words: Sequence[str]) -> list[int]:
    """Return the errors of each of `words`. An error at a space counts for the word before it."""
    from Levenshtein import editops  # Kaggle's image lacks it

    if not words:
        return []
    # The recognized words have a space before each bracket.
    expected = " ".join(normalize_text(truth).replace("(", " (").split())
    folded = [normalize_text(word) for word in words]
    word_ends = np.cumsum([len(word) + 1 for word in folded])
    offsets = [offset for _, _, offset in editops(expected, " ".join(folded))]
    indices = word_ends.searchsorted(offsets, "right")
    return np.bincount(indices, minlength=len(words)).tolist()
