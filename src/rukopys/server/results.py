"""A results directory as a page store. Corrections flow into its files in the background."""

import logging
import os
import threading
from contextlib import ExitStack
from pathlib import Path

from rukopys.batch.collection import Collection, count_page
from rukopys.batch.corrections import sign_corrections
from rukopys.batch.job_store import JobStore
from rukopys.batch.results import open_stored_results
from rukopys.datasets.labels import UNCHECKED
from rukopys.errors import InputError, PageNotFoundError
from rukopys.files import JsonObject
from rukopys.imaging.loading import ImageReference, get_plain_image_suffix
from rukopys.imaging.operations import encode_jpeg
from rukopys.indexing.index import DEFAULT_HIT_LIMIT, Match
from rukopys.server.page_store import PageStore, create_entry
from rukopys.text.escaping import replace_unprintable

logger = logging.getLogger(__name__)

_EXPORT_DELAY_SECONDS = 1.0  # after the last correction


class ResultsStore(PageStore):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory, directory / "rukopys-model")
        self._stack = ExitStack()
        self._store = self._stack.enter_context(JobStore.open(directory))
        self._collection = Collection(self._store)
        self._entries: dict[str, JsonObject] = {}
        self._data_version = None
        # A server may have been killed between a correction and its files.
        self._stale_inputs = set(self._store.list_corrected_inputs())
        self._export_lock = threading.Lock()
        self._timer = threading.Timer(0, self._refresh_files)
        self._timer.start()
        self.list_entries()

    def list_entries(self) -> dict[str, JsonObject]:
        """The data version changes when another connection, such as a running batch, writes."""
        [(version,)] = self._store.database.execute("PRAGMA data_version")
        if version != self._data_version:
            self._data_version, summaries = version, self._collection.list_summaries()
            documents = {each.file for each in summaries if each.page > 1}
            parents = {each.file.parent for each in summaries}
            is_one_drive = len({parent.anchor for parent in parents}) == 1
            prefix = os.path.join(os.path.commonpath(parents), "") if is_one_drive else ""
            self._entries = {}
            for each in summaries:
                name = replace_unprintable(str(each.file).removeprefix(prefix))
                name += f", page {each.page}" * (each.file in documents)
                self._entries[str(each.id)] = create_entry(str(each.id), name, each.counts)
            self.advance_revision()
        return self._entries

    def load_row(self, page_id: str) -> JsonObject:
        if not (fields := self._store.load_fields(*self._locate_page(page_id))):
            raise PageNotFoundError(f"there is no page {page_id}")
        regions = [
            {"id": index, "legibility": UNCHECKED} | each
            for index, each in enumerate(fields["regions"])
        ]
        return fields | {"id": page_id, "name": self._entries[page_id]["name"], "regions": regions}

    def save_row(self, row: JsonObject) -> None:
        path, page_number = self._locate_page(page_id := row["id"])
        if self._store.lacks_digests(path):
            open_stored_results(self._store, path).backfill_digests()
        self._store.save_correction(path, page_number, row)
        self._entries[page_id] = create_entry(page_id, row["name"], count_page(row))
        self._stale_inputs.add(path)
        self._timer.cancel()
        self._timer = threading.Timer(_EXPORT_DELAY_SECONDS, self._refresh_files)
        self._timer.start()
        self.advance_revision()

    def get_reference(self, page_id: str) -> ImageReference:
        return ImageReference(*self._locate_page(page_id))

    def load_jpeg(self, page_id: str, is_full_size: bool) -> bytes:
        path, page_number = self._locate_page(page_id)
        if get_plain_image_suffix(path) == ".jpg":
            return path.read_bytes()
        return encode_jpeg(ImageReference(path, page_number).load(is_full_size).rgb, 92)

    def find_matches(self, query: str) -> list[tuple[str, Match]]:
        with Collection.open(self.directory) as collection:
            return [
                (str(each.page_id), each)
                for each in collection.find_matches(query, DEFAULT_HIT_LIMIT)
            ]

    def close(self) -> None:
        self._timer.cancel()
        self._refresh_files()
        self._stack.close()

    def _locate_page(self, page_id: str) -> tuple[Path, int]:
        with self.lock:
            if page_id not in self.list_entries():
                raise PageNotFoundError(f"there is no page {page_id}")
            return self._collection.locate_page(int(page_id))

    def _refresh_files(self) -> None:
        """This has its own connection, so that a long export does not delay the next save."""
        with self._export_lock, JobStore.open(self.directory) as store:
            with self.lock:
                paths, self._stale_inputs = self._stale_inputs, set()
            for path in paths:
                try:
                    sign_corrections(store, path)
                    open_stored_results(store, path).refresh_results()
                except InputError as error:
                    logger.error(replace_unprintable(str(error)))
