"""A full-text index in SQLite's FTS5: of pages by their terms, and of terms by their trigrams."""

import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, groupby
from typing import NamedTuple

from rukopys.document.page import Page
from rukopys.document.regions import BoundingBox
from rukopys.errors import OptionError
from rukopys.geometry.boxes import compute_bounding_box
from rukopys.indexing.terms import (
    ALTERNATIVE_WEIGHT,
    Occurrence,
    count_allowed_edits,
    list_occurrences,
    score_terms,
    split_terms,
)

SCHEMA = """
    CREATE VIRTUAL TABLE IF NOT EXISTS page_terms
        USING fts5(best, other, tokenize=ascii, detail=column);
    CREATE TABLE IF NOT EXISTS terms (term TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE VIRTUAL TABLE IF NOT EXISTS term_trigrams
        USING fts5(term, tokenize=trigram, detail=none);
"""
DEFAULT_HIT_LIMIT = 100
_MAX_QUERY_TERM_COUNT, _MAX_TERM_LENGTH = 12, 60
_MAX_VARIANT_COUNT = 2000  # the best matching terms that are tried for one word of a query
_MAX_LOADED_PAGES_PER_HIT = 3  # for a query of several words, which a page may have far apart


class Match(NamedTuple):
    """`text` is as it was read, and `line` is the whole line. `score` is from 0 to 1."""

    page_id: int
    text: str
    bbox: BoundingBox
    score: float
    line: str


@dataclass(frozen=True)
class SearchIndex:
    """The caller commits. `load_page` returns None for a page that no longer exists."""

    database: sqlite3.Connection
    load_page: Callable[[int], Page | None]

    def add_page(self, page_id: int, page: Page) -> None:
        """Replace what the index has under `page_id`."""
        best, other = set[str](), set[str]()
        for occurrence in list_occurrences(page):
            (best if occurrence.weight == 1 else other).add(occurrence.term)
        row = page_id, " ".join(best), " ".join(other - best)
        self.database.execute(
            "INSERT OR REPLACE INTO page_terms (rowid, best, other) VALUES (?, ?, ?)", row
        )
        query = """INSERT OR IGNORE INTO terms SELECT value FROM json_each(?)
            RETURNING '^' || term || '$'"""
        new_terms = self.database.execute(query, [json.dumps([*best, *other])]).fetchall()
        self.database.executemany("INSERT INTO term_trigrams VALUES (?)", new_terms)

    def find_matches(self, query: str, limit: int = DEFAULT_HIT_LIMIT) -> list[Match]:
        """Return the best matches first. Several words must stand together, in any order."""
        query_terms = list(dict.fromkeys(split_terms(query)))
        if (
            not 0 < len(query_terms) <= _MAX_QUERY_TERM_COUNT
            or max(map(len, query_terms)) > _MAX_TERM_LENGTH
        ):
            raise OptionError(
                f"a query must have from 1 to {_MAX_QUERY_TERM_COUNT} words,"
                f" each of up to {_MAX_TERM_LENGTH} letters"
            )
        variants = sorted(map(self._find_variants, query_terms), key=len)
        matches: list[Match] = []
        for count, (page_id, bound) in enumerate(self._rank_pages(variants)):
            is_full = sum(match.score >= bound for match in matches) >= limit
            if is_full or count >= _MAX_LOADED_PAGES_PER_HIT * limit:
                break
            if page := self.load_page(page_id):
                matches += _match_page(page_id, page, variants)
        return sorted(matches, key=lambda match: (-match.score, match.page_id))[:limit]

    def _find_variants(self, query_term: str) -> dict[str, float]:
        """Return the indexed terms that match, with their scores, best first."""
        edit_count = count_allowed_edits(query_term)
        padded = f"^{query_term}$"
        trigrams = {
            padded[index : index + 3] for index in range(len(query_term) if edit_count else 1)
        }
        query = "SELECT json_group_array(substr(term, 2, length(term) - 2)) FROM term_trigrams(?)"
        [(terms_json,)] = self.database.execute(
            query, [" OR ".join(f'"{each}"' for each in trigrams)]
        )
        terms = json.loads(terms_json)
        scores = score_terms(query_term, terms) | {query_term: 1.0}
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return {term: scores[term] for term in ranked[:_MAX_VARIANT_COUNT]}

    def _rank_pages(self, variants: list[dict[str, float]]) -> Iterator[tuple[int, float]]:
        """Yield each page that has a variant of every word, with a falling bound on its score."""
        first, *others = variants
        required = "".join(f" AND {_format_any(terms)}" for terms in others)
        tiers = [
            (score * weight, column, list(terms))
            for score, group in groupby(first, key=first.__getitem__)
            for terms in batched(group, 500)
            for column, weight in (("best", 1.0), ("other", ALTERNATIVE_WEIGHT))
        ]
        seen = set()
        for bound, column, terms in sorted(tiers, reverse=True):
            query = f"{column}: {_format_any(terms)}{required}"
            for (page_id,) in self.database.execute("SELECT rowid FROM page_terms(?)", [query]):
                if page_id not in seen:
                    seen.add(page_id)
                    yield page_id, bound


def _format_any(terms: Iterable[str]) -> str:
    """Terms have only letters and digits, so they need no escaping."""
    return f"""({" OR ".join(f'"{term}"' for term in terms)})"""


def _match_page(page_id: int, page: Page, variants: list[dict[str, float]]) -> Iterator[Match]:
    # For each word of the query, the best occurrence and its score at each position.
    found: list[dict[int, tuple[float, Occurrence]]] = [{} for _ in variants]
    for occurrence in list_occurrences(page):
        for scores, best in zip(variants, found, strict=True):
            score = scores.get(occurrence.term, 0) * occurrence.weight
            if score > best.get(occurrence.position, (0,))[0]:
                best[occurrence.position] = score, occurrence
    for position, anchor in found[0].items():
        window = range(position - len(variants), position + len(variants) + 1)
        others = [max((best[i] for i in window if i in best), default=None) for best in found[1:]]
        parts = [anchor, *filter(None, others)]
        if len(parts) == len(variants):
            words = {
                each.position: each for _, each in sorted(parts, key=lambda part: part[1].position)
            }
            bbox = tuple(compute_bounding_box([each.bbox for each in words.values()]).tolist())
            text, score = (
                " ".join(each.text for each in words.values()),
                math.prod(score for score, _ in parts),
            )
            yield Match(page_id, text, bbox, round(score, 3), anchor[1].line_text)
