"""The background work of the correction page: importing and reading pages, and fine-tuning."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from rukopys.batch.inputs import InputFile, find_inputs
from rukopys.document.regions import BoundingBox
from rukopys.errors import InputError
from rukopys.files import JsonObject
from rukopys.imaging.page_image import PageImage
from rukopys.models.manifest import has_component
from rukopys.reader.reader import Reader
from rukopys.server.fine_tuning import FineTuning
from rukopys.server.page_store import PageStore
from rukopys.server.workspace import OWN_DIRECTORY_NAMES, Workspace, compute_file_id
from rukopys.text.escaping import replace_unprintable

DEFAULT_TRAINING_MINUTES = 5.0


class CorrectionService:
    """`failures` are the latest errors of background work, for the page to show.

    `offered_files` are images in the workspace's directory that have not been added to it.
    """

    def __init__(self, store: PageStore, model: Path | None, quality: str, language: str) -> None:
        self.store, self.workspace = store, store if isinstance(store, Workspace) else None
        self.failures: deque[JsonObject] = deque(maxlen=20)
        self.offered_files: list[InputFile] = []
        self._quality, self._language = quality, language
        has_tuned_model = has_component(store.model_directory, "decoding")
        self._model = model or (store.model_directory if has_tuned_model else None)
        self._reader = Reader.load(self._model, quality, language=language)
        self._is_closed = threading.Event()
        self._reading_executor, self._import_executor = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.fine_tuning = FineTuning(store, self._adopt_model)
        self.fine_tuning.resume()
        self.schedule_unread_pages()
        self._import_executor.submit(self._find_offered_files)

    def schedule_unread_pages(self) -> None:
        self._reading_executor.submit(self._read_pages)

    def import_offered_files(self) -> None:
        entries, self.offered_files = self.offered_files, []
        for entry in entries:
            self._import_executor.submit(self._import_file, entry)

    def recognize_box(self, page_id: str, bbox: BoundingBox, rotation: int) -> str:
        """`rotation` is the clockwise degrees that make the page upright."""
        page = self.store.load_page(page_id)
        assert page.image
        crop = np.rot90(PageImage(page.image.load().rgb, page.size).crop_box(bbox), -rotation // 90)
        # One word is too little to tell the language by, so the page's is used.
        reader = self._reader
        transcriber = reader.identifier.transcribers.get(page.language or "", reader.transcriber)
        return reader.restrict_language(transcriber).recognize([crop.copy()])[0].text

    def start_training(self, minutes: float) -> None:
        self.fine_tuning.start(minutes, self._model, self._language)

    def close(self) -> None:
        self._is_closed.set()
        self._import_executor.shutdown(cancel_futures=True)
        self._reading_executor.shutdown(cancel_futures=True)
        self.store.close()

    def _find_offered_files(self) -> None:
        if not (workspace := self.workspace):
            return
        with workspace.lock:
            known_ids = {page_id.partition("-")[0] for page_id in workspace.list_entries()}
        known_ids |= {path.stem.partition("-")[0] for path in workspace.directory.glob("removed/*")}

        def is_excluded(path: Path) -> bool:
            is_own = path.relative_to(workspace.directory).parts[0] in OWN_DIRECTORY_NAMES
            return is_own or self._is_closed.is_set()

        self.offered_files = [
            entry
            for entry in find_inputs([workspace.directory], is_excluded)
            if entry.path.is_file()
            and not (
                known_ids
                and entry.page_count
                and compute_file_id(entry.path.read_bytes()) in known_ids
            )
        ]

    def _import_file(self, entry: InputFile) -> None:
        assert self.workspace
        try:
            self.workspace.add_file(entry.path, entry.relative_path.as_posix())
        except (InputError, OSError) as error:
            self._record_failure(str(entry.relative_path), error)
        self.schedule_unread_pages()

    def _read_pages(self) -> None:
        workspace = self.workspace
        while (
            workspace and not self._is_closed.is_set() and (page_id := workspace.find_unread_page())
        ):
            with workspace.lock:
                if page_id not in workspace.list_entries():
                    continue
                name, page = workspace.load_row(page_id)["name"], workspace.load_page(page_id)
            assert page.image
            try:
                page = self._reader.read_reference(page.image)
            except Exception as error:  # the page is stored as it is, so that lines can be added
                self._record_failure(name, error)
            try:
                workspace.store_recognition(page_id, page)
            except InputError as error:
                self._record_failure(name, error)
                return

    def _record_failure(self, name: str, error: Exception) -> None:
        self.failures.append({"name": replace_unprintable(name), "code": type(error).__name__})

    def _adopt_model(self) -> None:
        self._model = self.store.model_directory
        self._reader = Reader.load(self._model, self._quality, language=self._language)
        if self.workspace:
            self.workspace.mark_untouched_pages()
            self.schedule_unread_pages()
