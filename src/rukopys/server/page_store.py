"""What the correction page needs from a directory of pages.

A row is a page's JSON, with an `id` and a `name`. Each of its regions has an `id` and a
`legibility`. Its `regions` are null until it has been read.
"""

import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path

from filelock import FileLock, Timeout

from rukopys.batch.collection import PageCounts
from rukopys.document.page import Page
from rukopys.errors import WorkspaceError
from rukopys.files import JsonObject
from rukopys.imaging.loading import ImageReference
from rukopys.indexing.index import Match
from rukopys.server.edits import apply_changes


class PageStore(ABC):
    """Callers hold `lock`. `revision` grows with every change, also across restarts."""

    def __init__(self, directory: Path, model_directory: Path) -> None:
        self.directory, self.model_directory = directory, model_directory
        self.lock, self.revision = threading.RLock(), 0
        self._process_lock = FileLock(directory / ".lock", timeout=0, thread_local=False)
        try:
            self._process_lock.acquire()
        except Timeout as error:
            message = f"{directory}: another `rukopys serve` is using this workspace"
            raise WorkspaceError(message) from error
        self.advance_revision()

    @abstractmethod
    def list_entries(self) -> dict[str, JsonObject]:
        """Return each page's `create_entry`, by id and in order."""

    @abstractmethod
    def load_row(self, page_id: str) -> JsonObject:
        """Raises `PageNotFoundError` for an unknown id."""

    @abstractmethod
    def save_row(self, row: JsonObject) -> None:
        """Store `row` durably."""

    @abstractmethod
    def get_reference(self, page_id: str) -> ImageReference:
        """Return the page in its original file."""

    @abstractmethod
    def load_jpeg(self, page_id: str, is_full_size: bool) -> bytes:
        """Return the page as a viewer shows it. This takes the lock only as long as it must."""

    @abstractmethod
    def find_matches(self, query: str) -> list[tuple[str, Match]]:
        """Return each match after its page's id. This takes the lock only as long as it must."""

    @abstractmethod
    def close(self) -> None:
        """Bring the directory's files up to date."""

    def advance_revision(self) -> None:
        self.revision = max(self.revision + 1, time.time_ns() // 1_000_000)

    def load_page(self, page_id: str) -> Page:
        with self.lock:
            row = self.load_row(page_id)
            fields = row | {"regions": row["regions"] or []}
            return Page.from_dict(fields, self.get_reference(page_id))

    def edit_page(self, page_id: str, changes: object) -> None:
        row = self.load_row(page_id)
        if (regions := apply_changes(row, changes)) != row["regions"]:
            self.save_row(row | {"regions": regions, "edited": True})


def create_entry(page_id: str, name: str, counts: PageCounts | None) -> JsonObject:
    """`counts` is None for a page that has not been read."""
    return {"id": page_id, "name": name, "counts": counts and counts._asdict()}
