"""An output directory's SQLite database: the owner and digest of each file, and the pages read.

A person's corrections are stored beside the pages, so reading again never replaces them.
"""

import glob
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from rukopys.batch.inputs import InputFile
from rukopys.document.page import Page
from rukopys.errors import JobStoreError
from rukopys.files import JsonObject
from rukopys.imaging.loading import ImageReference

JOB_STORE_NAME = ".rukopys.sqlite"
# Release 0.1.0 had no `digests` table. `ResultWriter` fills it in for the files of that release.
_SCHEMA = """
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS files (name BLOB PRIMARY KEY, input BLOB, version TEXT);
    CREATE TABLE IF NOT EXISTS stems (stem BLOB PRIMARY KEY, input BLOB);
    CREATE INDEX IF NOT EXISTS files_by_input ON files (input);
    CREATE INDEX IF NOT EXISTS stems_by_input ON stems (input);
    CREATE TABLE IF NOT EXISTS digests (name BLOB, sha256 TEXT, PRIMARY KEY (name, sha256));
    CREATE TABLE IF NOT EXISTS pages (
        input BLOB, number INTEGER, version TEXT, page TEXT, PRIMARY KEY (input, number)
    );
    CREATE TABLE IF NOT EXISTS corrections (
        id INTEGER PRIMARY KEY, input BLOB, number INTEGER, revision INTEGER, signature BLOB,
        page TEXT, UNIQUE (input, number)
    );
    CREATE TABLE IF NOT EXISTS failures (
        input BLOB, number INTEGER, message TEXT, PRIMARY KEY (input, number)
    );
"""


class Correction(NamedTuple):
    """`page_number` is None if the input no longer has the image that `signature` identifies."""

    id: int
    page_number: int | None
    revision: int
    signature: bytes


class JobStore:
    """A `version` identifies an input file's state together with the model and the options."""

    def __init__(self, directory: Path, database: sqlite3.Connection) -> None:
        self.directory, self.database = directory, database

    @classmethod
    @contextmanager
    def open(cls, directory: Path) -> Iterator["JobStore"]:
        try:
            directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"{directory}: cannot be created as a directory ({error.strerror})"
            raise JobStoreError(message) from error
        try:
            with closing(
                sqlite3.connect(directory / JOB_STORE_NAME, timeout=60, check_same_thread=False)
            ) as database:
                database.executescript(_SCHEMA)
                yield cls(directory.resolve(), database)
        except sqlite3.Error as error:
            raise JobStoreError(f"{directory / JOB_STORE_NAME}: {error}") from error

    def reserve_output_stem(
        self, entry: InputFile, list_paths: Callable[[Path], Iterable[Path]], input_paths: set[Path]
    ) -> Path:
        """Return a stem for which `list_paths` collides with no input and no foreign file."""
        input_key, name = self._get_input_key(entry.path), entry.relative_path
        numbered_names = (Path(f"{name}-{number}") for number in count(2))
        for candidate in chain((name.with_suffix(""), name), numbered_names):
            stem = self.directory / candidate
            owner = self._fetch_value("SELECT input FROM stems WHERE stem = ?", stem)
            paths = list(list_paths(stem))
            if owner in (None, input_key) and all(
                path not in input_paths and self.is_available(path, entry) for path in paths
            ):
                break
        with self.database as database:
            stem_row = self._get_file_key(stem), input_key
            database.execute("INSERT OR IGNORE INTO stems VALUES (?, ?)", stem_row)
            self._reserve_files(paths, entry)
        return stem

    def is_available(self, path: Path, entry: InputFile) -> bool:
        """Whether `path` is reserved for `entry`, or is neither reserved nor on disk."""
        owner = self._fetch_value("SELECT input FROM files WHERE name = ?", path)
        return (
            not os.path.lexists(path) if owner is None else owner == self._get_input_key(entry.path)
        )

    def is_result(self, path: Path) -> bool:
        """Whether a result was ever written to `path`."""
        path = path.resolve()
        if not path.is_relative_to(self.directory):
            return False
        return self.get_version(path) is not None or bool(self.get_digests(path))

    def get_version(self, path: Path) -> str | None:
        """Return the version last written to `path`, or None if it was never written."""
        return self._fetch_value("SELECT version FROM files WHERE name = ?", path)

    def get_digests(self, path: Path) -> set[str]:
        """Return the SHA-256 of what we wrote to `path`; two after an interrupted write."""
        query = "SELECT sha256 FROM digests WHERE name = ?"
        return {digest for (digest,) in self.database.execute(query, [self._get_file_key(path)])}

    def lacks_digests(self, input_path: Path) -> bool:
        """Whether release 0.1.0 wrote a file for this input that no later one has looked at."""
        query = """SELECT 1 FROM files WHERE input = ? AND version IS NOT NULL
            AND name NOT IN (SELECT name FROM digests)"""
        return bool(self.database.execute(query, [self._get_input_key(input_path)]).fetchone())

    def add_digest(self, path: Path, entry: InputFile, digest: str) -> None:
        with self.database as database:
            self._reserve_files([path], entry)
            row = self._get_file_key(path), digest
            database.execute("INSERT OR IGNORE INTO digests VALUES (?, ?)", row)

    def mark_written(self, path: Path, version: str, digest: str) -> None:
        key = self._get_file_key(path)
        with self.database as database:
            database.execute("UPDATE files SET version = ? WHERE name = ?", (version, key))
            database.execute("DELETE FROM digests WHERE name = ? AND sha256 != ?", (key, digest))

    def get_page_versions(self, path: Path) -> dict[int, str]:
        """Return the version of each stored page of the input `path`, the latest last."""
        query = "SELECT number, version FROM pages WHERE input = ? ORDER BY rowid"
        return dict(self.database.execute(query, [self._get_input_key(path)]))

    def load_fields(self, path: Path, page_number: int) -> JsonObject | None:
        """Return a page as it was corrected, or else as it was read."""
        query = """SELECT coalesce(corrections.page, pages.page) FROM pages
            LEFT JOIN corrections USING (input, number) WHERE input = ? AND number = ?"""
        row = self.database.execute(query, (self._get_input_key(path), page_number)).fetchone()
        return row and json.loads(row[0])

    def load_page(self, path: Path, page_number: int) -> Page | None:
        fields = self.load_fields(path, page_number)
        return Page.from_dict(fields, ImageReference(path, page_number)) if fields else None

    def save_page(self, path: Path, page_number: int, version: str, page: Page) -> None:
        content = json.dumps(page.to_dict(), ensure_ascii=False)
        row = self._get_input_key(path), page_number, version, content
        with self.database as database:
            database.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?)", row)

    def delete_excess_pages(self, entry: InputFile) -> None:
        """Delete the stored pages beyond the input's current page count."""
        parameters = self._get_input_key(entry.path), entry.page_count
        with self.database as database:
            for action in ("DELETE FROM pages", "UPDATE corrections SET number = NULL"):
                database.execute(f"{action} WHERE input = ? AND number > ?", parameters)

    def list_corrections(self, path: Path) -> list[Correction]:
        query = "SELECT id, number, revision, signature FROM corrections WHERE input = ?"
        return [
            Correction(*row) for row in self.database.execute(query, [self._get_input_key(path)])
        ]

    def list_corrected_inputs(self) -> list[Path]:
        rows = self.database.execute("SELECT DISTINCT input FROM corrections")
        return [self.get_input_path(key) for (key,) in rows]

    def save_correction(self, path: Path, page_number: int, fields: JsonObject) -> None:
        query = """INSERT INTO corrections VALUES (NULL, ?, ?, 1, x'', ?)
            ON CONFLICT (input, number) DO UPDATE
            SET revision = revision + 1, page = excluded.page"""
        content = json.dumps(fields, ensure_ascii=False)
        with self.database as database:
            database.execute(query, (self._get_input_key(path), page_number, content))

    def save_signature(self, correction_id: int, signature: bytes) -> None:
        with self.database as database:
            database.execute(
                "UPDATE corrections SET signature = ? WHERE id = ?", (signature, correction_id)
            )

    def attach_correction(self, path: Path, page_number: int, correction_id: int | None) -> None:
        """Detach the page's correction, and give it another or none."""
        with self.database as database:
            query = "UPDATE corrections SET number = NULL WHERE input = ? AND number = ?"
            database.execute(query, (self._get_input_key(path), page_number))
            database.execute(
                "UPDATE corrections SET number = ? WHERE id = ?", (page_number, correction_id)
            )

    def replace_failures(
        self, path: Path, attempted: Iterable[int], messages: Mapping[int, str]
    ) -> None:
        """Record the outcome for the `attempted` page numbers. Number 0 is the whole input."""
        key = self._get_input_key(path)
        with self.database as database:
            query = "DELETE FROM failures WHERE input = ? AND number = ?"
            database.executemany(query, ((key, number) for number in (0, *attempted)))
            rows = ((key, *item) for item in messages.items())
            database.executemany("INSERT INTO failures VALUES (?, ?, ?)", rows)

    def list_failures(self) -> list[tuple[Path, int, str]]:
        """Return the input, page number and message of each failure whose file still exists."""
        rows = [
            (self.get_input_path(key), number, message)
            for key, number, message in self.database.execute("SELECT * FROM failures")
        ]
        return [row for row in rows if row[0].is_file()]

    def list_stems(self, path: Path) -> Iterator[Path]:
        """Yield the stems of the input `path`. They are stored without their letter case."""
        query = "SELECT stem FROM stems WHERE input = ?"
        for (key,) in self.database.execute(query, [self._get_input_key(path)]).fetchall():
            folded = os.fsdecode(key)
            name = "/".join(path.parts[-len(Path(folded).parts) :])
            candidates = (
                str(Path(name).with_suffix("")),
                name + folded.removeprefix(name.casefold()),
            )
            # An input that is a link has results under another name than its own.
            files = self.directory.glob(f"{glob.escape(folded)}[.-]*", case_sensitive=False)
            prefixes = (
                each.relative_to(self.directory).as_posix()[: len(folded)] for each in files
            )
            matches = (
                each
                for each in chain(candidates, prefixes)
                if Path(each).as_posix().casefold() == folded
            )
            yield self.directory / next(matches, folded)

    def get_input_path(self, key: bytes) -> Path:
        return Path(os.path.normpath(self.directory / os.fsdecode(key)))

    def _reserve_files(self, paths: list[Path], entry: InputFile) -> None:
        input_key = self._get_input_key(entry.path)
        rows = [(self._get_file_key(path), input_key) for path in paths]
        self.database.executemany("INSERT OR IGNORE INTO files VALUES (?, ?, NULL)", rows)

    def _fetch_value(self, query: str, path: Path) -> Any:
        row = self.database.execute(query, [self._get_file_key(path)]).fetchone()
        return row and row[0]

    def _get_file_key(self, path: Path) -> bytes:
        """Case-folded, because many file systems are case-insensitive."""
        return os.fsencode(path.relative_to(self.directory).as_posix().casefold())

    def _get_input_key(self, path: Path) -> bytes:
        """Relative where possible, so that inputs and results can be moved together."""
        path = path.resolve()
        is_same_drive = path.anchor == self.directory.anchor
        return os.fsencode(os.path.relpath(path, self.directory) if is_same_drive else path)
