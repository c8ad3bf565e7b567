"""The terms that a page is indexed by, and how well a term matches a word of a query."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from rukopys.document.page import Page
from rukopys.document.paragraphs import join_hyphenated, join_words
from rukopys.document.regions import LOW_CONFIDENCE_THRESHOLD, BoundingBox, Word
from rukopys.text.normalization import LATIN_TO_CYRILLIC

# Letters that spellings and readings confuse, and signs that they drop.
_FOLDING = str.maketrans(
    {key: value for key, value in LATIN_TO_CYRILLIC.items() if key.islower()}
    | dict(zip("ґїёѣ", "гіеі", strict=True))
    | dict.fromkeys("'’ʼ`ъ")
)
_TOKEN = re.compile(r"[^\W_]+")
# Of Ukrainian and Russian nouns and adjectives, after a stem of three letters or more.
_ENDING = re.compile(
    r"(?<=\w{3})(ого|ому|ими|ами|ями|ові|еві|его|ему|ыми|[іиыоеє][йюмх]|оі|[ая][мхя]|[іое]в|ую|[аяуюиіыоеєьй])$"
)
_MAX_ENDING_LENGTH = 3
_INFLECTION_SCORE, _PART_SCORE, _EDIT_FACTOR = 0.9, 0.6, 0.72
ALTERNATIVE_WEIGHT, _GUESSED_JOIN_WEIGHT = 0.85, 0.75


class Occurrence(NamedTuple):
    """`position` counts the page's words. `weight` is below 1 for another reading than the best."""

    term: str
    weight: float
    position: int
    text: str
    bbox: BoundingBox
    line_text: str


@lru_cache(maxsize=100_000)
def split_terms(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(unicodedata.normalize("NFKC", text).casefold().translate(_FOLDING)))


def list_occurrences(page: Page) -> Iterator[Occurrence]:
    lines = [line for region in page.regions for line in region.lines]
    words = [(word, index) for index, line in enumerate(lines) for word in join_words([line])]
    for position, ((word, index), following) in enumerate(pairwise([*words, None])):  # type: ignore[misc]
        readings = [(word.text, 1.0), *((text, ALTERNATIVE_WEIGHT) for text in word.alternatives)]
        if following:
            readings += _list_joined_readings(word, following[0], following[1] != index)
        for text, weight in readings:
            shown = text if weight == 1 or text not in word.alternatives else word.text
            for term in split_terms(text):
                yield Occurrence(term, weight, position, shown, word.bbox, lines[index].text)


def _list_joined_readings(
    first: Word, second: Word, is_line_break: bool
) -> list[tuple[str, float]]:
    """A word may be hyphenated, with or without the hyphen having been read, or broken by a gap."""
    if is_line_break and first.text.endswith("-"):
        joined = join_hyphenated(first.text, second.text)
        unbroken = first.text[:-1] + second.text
        return [(joined, 1.0), *[(unbroken, _GUESSED_JOIN_WEIGHT)] * (unbroken != joined)]
    is_uncertain = min(first.confidence, second.confidence) < LOW_CONFIDENCE_THRESHOLD
    if (is_line_break or is_uncertain) and second.text[0].islower():
        return [(first.text.rstrip(".,-=") + second.text, _GUESSED_JOIN_WEIGHT)]
    return []


def get_stem(term: str) -> str:
    return _ENDING.sub("", term)


def count_allowed_edits(query_term: str) -> int:
    """Numbers and short words must be read right."""
    return (
        0
        if query_term.isdigit()
        else min(3, max(0, len(query_term) - 2) // 2, 2 + len(query_term) // 10)
    )


def score_terms(query_term: str, terms: list[str]) -> dict[str, float]:
    """Return the terms that match: 1 for the same one, and less for an inflected or misread one."""
    limit, stem = count_allowed_edits(query_term), get_stem(query_term)
    stem_limit = min(limit, count_allowed_edits(stem))
    # Joined to a neighbor, or a derivative.
    scores = {term: _PART_SCORE for term in terms if stem in term} if len(stem) >= 5 else {}

    def find_near(
        target: str, choices: list[str], max_distance: int
    ) -> list[tuple[str, float, int]]:
        scorer: Any = Levenshtein.distance  # its stub's integer cutoff does not match `extract`'s
        return process.extract(
            target, choices, scorer=scorer, score_cutoff=max_distance, limit=None
        )

    inflected = [term for term, *_ in find_near(stem, terms, stem_limit + _MAX_ENDING_LENGTH)]
    for _, distance, index in find_near(stem, list(map(get_stem, inflected)), stem_limit):
        score = _INFLECTION_SCORE * _EDIT_FACTOR**distance
        scores[inflected[index]] = max(score, scores.get(inflected[index], 0))
    for term, distance, _ in find_near(query_term, terms, limit):
        scores[term] = max(_EDIT_FACTOR**distance, scores.get(term, 0))
    return scores
