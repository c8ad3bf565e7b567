"""The uploaded pages and their corrections, stored as a dataset that training can read."""

import hashlib
import json
import os
import sqlite3
import threading
from pathlib import Path

from rukopys.batch.collection import count_page
from rukopys.datasets.jsonl import METADATA_NAME, get_journal_path, read_metadata_rows
from rukopys.datasets.labels import UNCHECKED
from rukopys.document.page import Page
from rukopys.errors import PageNotFoundError, UnreadableImageError, WorkspaceError
from rukopys.files import JsonObject, append_line, read_text, write_file
from rukopys.imaging.loading import ImageReference, count_pages, get_plain_image_suffix, load_image
from rukopys.imaging.operations import encode_jpeg
from rukopys.indexing import index
from rukopys.server.page_store import PageStore, create_entry
from rukopys.text.escaping import replace_unprintable

OWN_DIRECTORY_NAMES = ("train", "originals", "removed", "model", "cache")
_MAX_UNJOURNALED_LENGTH = 500_000  # characters of metadata that are rewritten on every change


class Workspace(PageStore):
    """A page's id is the digest of its file, a hyphen, and its page number.

    A changed row is appended to a journal, which is merged into the metadata once it is as long.
    A region's id is never reused within its page.
    """

    def __init__(self, directory: Path) -> None:
        super().__init__(directory, directory / "model")
        self._metadata_path = directory / "train" / METADATA_NAME
        self._lines: dict[str, str] = {}  # as text, rows take a tenth of the memory
        self._entries: dict[str, JsonObject] = {}
        self._unread_ids: set[str] = set()
        self._unindexed_ids: set[str] = set()
        self._index_ids: dict[str, int] = {}
        self._index_lock = threading.Lock()
        self._database = sqlite3.connect("", check_same_thread=False)  # a temporary file
        self._database.executescript(index.SCHEMA)
        self._journal_length = 0
        if self._metadata_path.exists():
            for source_location, row in read_metadata_rows(self._metadata_path):
                if not isinstance(row, dict) or "id" not in row:
                    message = "not a correction workspace; name another directory"
                    raise WorkspaceError(f"{source_location}: {message}")
                self._cache_row(row)
            self._merge_journal()

    def list_entries(self) -> dict[str, JsonObject]:
        return {page_id: self._entries[page_id] for page_id in self._lines}

    def load_row(self, page_id: str) -> JsonObject:
        if page_id not in self._lines:
            raise PageNotFoundError(f"there is no page {page_id}")
        return json.loads(self._lines[page_id])

    def save_row(self, row: JsonObject) -> None:
        """Memory must not get ahead of the disk, or a retry would be taken as already saved."""
        line, length = _serialize_row(row), sum(map(len, self._lines.values()))
        if length < max(_MAX_UNJOURNALED_LENGTH, self._journal_length):
            self._merge_journal()  # replaying it must not undo this change
            self._write_metadata(self._lines | {row["id"]: line})
        else:
            append_line(get_journal_path(self._metadata_path), line)
            self._journal_length += len(line)
        self._cache_row(row)

    def get_reference(self, page_id: str) -> ImageReference:
        image_path, (digest, _, number) = self._get_image_path(page_id), page_id.partition("-")
        original = self.directory / "originals" / digest
        return (
            ImageReference(original, int(number))
            if original.is_file()
            else ImageReference(image_path)
        )

    def load_jpeg(self, page_id: str, is_full_size: bool) -> bytes:
        path = self._get_image_path(page_id)
        try:
            return path.read_bytes()
        except OSError as error:
            raise UnreadableImageError(f"{path}: {error.strerror}") from error

    def find_matches(self, query: str) -> list[tuple[str, index.Match]]:
        with self._index_lock:
            with self.lock:
                lines, stale_ids, self._unindexed_ids = (
                    dict(self._lines),
                    self._unindexed_ids,
                    set(),
                )
            for page_id in stale_ids:
                self._index_ids.setdefault(page_id, len(self._index_ids))
            page_ids = list(self._index_ids)

            def load_page(index_id: int) -> Page | None:
                row = json.loads(lines.get(page_ids[index_id], "{}"))
                return Page.from_dict(row) if row.get("regions") else None

            search_index = index.SearchIndex(self._database, load_page)
            with self._database:
                for index_id in map(self._index_ids.__getitem__, stale_ids):
                    search_index.add_page(index_id, load_page(index_id) or Page((1, 1), []))
            return [(page_ids[each.page_id], each) for each in search_index.find_matches(query)]

    def close(self) -> None:
        with self.lock:
            self._merge_journal()

    def add_file(self, path: Path, display_name: str) -> int:
        """Add the pages of `path` that the workspace lacks, and return their count."""
        content, page_count, added_count = path.read_bytes(), count_pages(path), 0
        digest = compute_file_id(content)
        # Labels are in stored pixels, so the stored image must be what a viewer shows.
        is_plain_jpeg = get_plain_image_suffix(path) == ".jpg"
        for page_number in range(1, page_count + 1):
            if (page_id := f"{digest}-{page_number}") in self._lines:
                continue
            added_count += 1
            if self._get_removed_path(page_id).exists():
                self.update_entry(page_id, {"isRemoved": False})
                continue
            image = load_image(path, page_number, is_full_size=not is_plain_jpeg)
            file_name = f"images/{page_id}.jpg"
            jpeg = content if is_plain_jpeg else encode_jpeg(image.rgb, 95)
            write_file(self._metadata_path.parent / file_name, jpeg)
            if not (is_plain_jpeg or (original := self.directory / "originals" / digest).exists()):
                write_file(original, content)
            page_suffix = f", page {page_number}" if page_count > 1 else ""
            row = {
                "id": page_id,
                "name": replace_unprintable(display_name) + page_suffix,
                "file_name": file_name,
                "image_width": image.size[0],
                "image_height": image.size[1],
                "source": "corrections",
                "regions": None,
            }
            with self.lock:
                if page_id not in self._lines:
                    self.save_row(row)
        return added_count

    def update_entry(self, page_id: str, fields: JsonObject) -> None:
        """Set a page's `name`, its `previous` page, or whether it `isRemoved`."""
        with self.lock:
            self._merge_journal()  # replaying it must not bring back a removed page
            removed_path = self._get_removed_path(page_id)
            is_removed = page_id not in self._lines and removed_path.is_file()
            row = json.loads(read_text(removed_path)) if is_removed else self.load_row(page_id)
            name = replace_unprintable(str(fields.get("name", "")).strip())
            row["name"] = name or row["name"]
            page_ids = [each for each in self._lines if each != page_id]
            position = len(page_ids) if is_removed else list(self._lines).index(page_id)
            if (previous := fields.get("previous", "")) is None or previous in page_ids:
                position = page_ids.index(previous) + 1 if previous else 0
            if is_removed := fields.get("isRemoved", is_removed):
                write_file(removed_path, _serialize_row(row))
            else:
                page_ids.insert(position, page_id)
            all_lines = self._lines | {page_id: _serialize_row(row)}
            self._write_metadata({each: all_lines[each] for each in page_ids})
            if not is_removed:
                self._cache_row(row)
                removed_path.unlink(missing_ok=True)

    def find_unread_page(self) -> str | None:
        """New pages come before those that a better model is to read again."""
        with self.lock:
            page_ids = [page_id for page_id in self._lines if page_id in self._unread_ids]
            return min(page_ids, key=lambda each: bool(self._entries[each]["counts"]), default=None)

    def store_recognition(self, page_id: str, page: Page) -> None:
        with self.lock:
            if page_id in self._lines and page_id in self._unread_ids:
                row, fields = self.load_row(page_id), page.to_dict()
                first_id = max((region["id"] + 1 for region in row["regions"] or ()), default=0)
                first_id = max(first_id, row.pop("next_region_id", 0))
                regions = [
                    region | {"legibility": UNCHECKED, "id": region_id}
                    for region_id, region in enumerate(fields["regions"], first_id)
                ]
                row.pop("outdated", None)
                self.save_row(row | fields | {"regions": regions})

    def mark_untouched_pages(self) -> None:
        """Have the pages that nobody has edited read again. Until then they keep their text."""
        for page_id in list(self._lines):
            with self.lock:
                counts = page_id in self._lines and self._entries[page_id]["counts"]
                if counts and not counts["checked_count"]:
                    self.save_row(self.load_row(page_id) | {"outdated": True})

    def _cache_row(self, row: JsonObject) -> None:
        page_id, counts = row["id"], None if row["regions"] is None else count_page(row)
        self._lines[page_id] = _serialize_row(row)
        self._entries[page_id] = create_entry(page_id, row["name"], counts)
        self._unindexed_ids.add(page_id)
        if row["regions"] is None or (row.get("outdated") and not row.get("edited")):
            self._unread_ids.add(page_id)
        else:
            self._unread_ids.discard(page_id)
        self.advance_revision()

    def _merge_journal(self) -> None:
        if get_journal_path(self._metadata_path).exists():
            self._write_metadata(self._lines)

    def _write_metadata(self, lines: dict[str, str]) -> None:
        write_file(self._metadata_path, lines.values())
        get_journal_path(self._metadata_path).unlink(missing_ok=True)
        self._lines, self._journal_length = lines, 0
        self.advance_revision()

    def _get_image_path(self, page_id: str) -> Path:
        with self.lock:
            return self._metadata_path.parent / self.load_row(page_id)["file_name"]

    def _get_removed_path(self, page_id: str) -> Path:
        return self.directory / "removed" / f"{os.path.basename(page_id)}.json"


def compute_file_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _serialize_row(row: JsonObject) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"
