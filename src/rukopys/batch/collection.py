"""The pages of a results directory, as they stand after corrections: summaries and search."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from rukopys.batch.job_store import JOB_STORE_NAME, JobStore
from rukopys.datasets.labels import UNCHECKED
from rukopys.document.page import Page
from rukopys.document.regions import LOW_CONFIDENCE_THRESHOLD, BoundingBox
from rukopys.errors import JobStoreError
from rukopys.files import JsonObject
from rukopys.imaging.loading import ImageReference
from rukopys.indexing import index

_PAGES_PER_TRANSACTION = 500
# All of this is derived from the job store's pages, and its triggers mark what is out of date.
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS summaries (
        id INTEGER PRIMARY KEY, input BLOB, number INTEGER, is_stale INTEGER DEFAULT 1,
        confidence REAL, line_count INTEGER, checked_count INTEGER, uncertain_count INTEGER,
        UNIQUE (input, number)
    );
    CREATE INDEX IF NOT EXISTS stale_summaries ON summaries (id) WHERE is_stale;
    INSERT OR IGNORE INTO summaries (input, number)
        SELECT input, number FROM pages WHERE NOT EXISTS (SELECT * FROM summaries) ORDER BY rowid;
""" + "".join(
    f"""
    CREATE TRIGGER IF NOT EXISTS {table}_{event}_{row} AFTER {event} ON {table}
    WHEN {row}.number BEGIN
        INSERT INTO summaries (input, number) VALUES ({row}.input, {row}.number)
            ON CONFLICT (input, number) DO UPDATE SET is_stale = 1;
    END;"""
    for table in ("pages", "corrections")
    for event, row in (("insert", "new"), ("update", "new"), ("update", "old"), ("delete", "old"))
)


class PageCounts(NamedTuple):
    """`uncertain_count` counts low-confidence words, and `checked_count` the checked lines."""

    confidence: float
    line_count: int
    checked_count: int
    uncertain_count: int

    @property
    def is_uncertain(self) -> bool:
        return self.confidence < LOW_CONFIDENCE_THRESHOLD


class PageSummary(NamedTuple):
    id: int
    file: Path
    page: int
    counts: PageCounts


def count_page(fields: JsonObject) -> PageCounts:
    page = Page.from_dict(fields)
    legibilities = [
        stored.get("legibility", UNCHECKED)
        for stored, region in zip(fields["regions"], page.regions, strict=True)
        if region.lines
    ]
    words = (word for region in page.regions for line in region.lines for word in line.words)
    return PageCounts(
        page.confidence,
        len(legibilities),
        sum(legibility != UNCHECKED for legibility in legibilities),
        sum(word.confidence < LOW_CONFIDENCE_THRESHOLD for word in words),
    )


@dataclass(frozen=True)
class SearchHit:
    """Where a query was found.

    file, page: the input that was read, and a 1-based page number.
    text, line: the words as they were read, and their whole line.
    bbox: in the pixels of the page's results; of the first part, if the word is split.
    score: 1 for an exact match, and less for an inflected or a misread word.
    """

    file: Path
    page: int
    text: str
    bbox: BoundingBox
    score: float
    line: str


class Collection:
    def __init__(self, store: JobStore) -> None:
        self.store, self._database = store, store.database
        has_schema = self._database.execute(
            "SELECT * FROM sqlite_master WHERE name = 'summaries'"
        ).fetchone()
        if not has_schema:
            self._database.executescript(f"BEGIN IMMEDIATE; {index.SCHEMA} {_SCHEMA} COMMIT;")
        self._index = index.SearchIndex(self._database, self.load_page)

    @classmethod
    @contextmanager
    def open(cls, directory: Path) -> Iterator["Collection"]:
        if not (directory / JOB_STORE_NAME).is_file():
            raise JobStoreError(
                f"{directory}: not a results directory; make one with `rukopys read --output`"
            )
        with JobStore.open(directory) as store:
            yield cls(store)

    def update_index(self) -> None:
        """Index and summarize the pages that are new or changed, whichever release wrote them."""
        stale_ids = [
            row[0] for row in self._database.execute("SELECT id FROM summaries WHERE is_stale")
        ]
        progress = tqdm(stale_ids, "Indexing", unit="page", leave=False, disable=None, delay=1)
        for page_ids in batched(progress, _PAGES_PER_TRANSACTION):
            with self._database as database:
                database.execute("BEGIN IMMEDIATE")  # so that no page changes before it is marked
                for page_id in page_ids:
                    self._update_page(page_id)

    def list_summaries(self) -> list[PageSummary]:
        """In the order in which the pages were first read."""
        self.update_index()
        get_path = cache(self.store.get_input_path)
        query = """SELECT id, input, number, confidence, line_count, checked_count, uncertain_count
            FROM summaries WHERE NOT is_stale ORDER BY id"""
        return [
            PageSummary(page_id, get_path(key), number, PageCounts(*values))
            for page_id, key, number, *values in self._database.execute(query)
        ]

    def find_hits(self, query: str, limit: int) -> list[SearchHit]:
        matches = self.find_matches(query, limit)
        return [SearchHit(*self.locate_page(page_id), *fields) for page_id, *fields in matches]  # type: ignore[arg-type]

    def find_matches(self, query: str, limit: int) -> list[index.Match]:
        self.update_index()
        return self._index.find_matches(query, limit)

    def locate_page(self, page_id: int) -> tuple[Path, int]:
        """Return the input and the page number. Raises KeyError for an unknown id."""
        if not (
            row := self._database.execute(
                "SELECT input, number FROM summaries WHERE id = ?", [page_id]
            ).fetchone()
        ):
            raise KeyError(page_id)
        return self.store.get_input_path(row[0]), row[1]

    def load_page(self, page_id: int) -> Page | None:
        fields = self.store.load_fields(*(location := self.locate_page(page_id)))
        return None if fields is None else Page.from_dict(fields, ImageReference(*location))

    def _update_page(self, page_id: int) -> None:
        fields = self.store.load_fields(*self.locate_page(page_id))
        page = Page((1, 1), []) if fields is None else Page.from_dict(fields)
        self._index.add_page(page_id, page)
        if fields is None:
            self._database.execute("DELETE FROM summaries WHERE id = ?", [page_id])
            return
        query = """UPDATE summaries SET is_stale = 0, confidence = ?, line_count = ?,
            checked_count = ?, uncertain_count = ? WHERE id = ?"""
        self._database.execute(query, (*count_page(fields), page_id))


def search(
    query: str, directory: str | os.PathLike[str], limit: int = index.DEFAULT_HIT_LIMIT
) -> list[SearchHit]:
    """Find `query` in the results that `rukopys read --output directory` wrote, best hit first."""
    with Collection.open(Path(directory)) as collection:
        return collection.find_hits(query, limit)
