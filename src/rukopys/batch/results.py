"""Writing one input's result files, without ever replacing content that we did not write."""

import json
import logging
import os
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from rukopys.batch.corrections import reattach_correction
from rukopys.batch.inputs import InputFile, find_inputs
from rukopys.batch.job_store import JobStore
from rukopys.document.page import Page
from rukopys.errors import DocumentError
from rukopys.export.planning import IMAGE_FORMATS, Document, ExportFile, plan_exports
from rukopys.files import compute_sha256, encode_chunks, stage_file
from rukopys.options import ExportFormat
from rukopys.text.escaping import replace_unprintable

logger = logging.getLogger(__name__)

_PARTIAL_TEXT_INTERVAL_SECONDS = 3
_PARTIAL_VERSION = ""
_UNKNOWN_DIGEST = "unknown"  # matches no file
_PAGE_XML_DATES = re.compile(rb"<Metadata>.*?</Metadata>", re.DOTALL)
# Whatever saves a PDF again writes another header, or appends a second trailer.
_FORMAT_1_PDF = re.compile(rb"%PDF-1\.\d\n%.{4} ReportLab Generated PDF")


class ResultWriter:
    """A version identifies the input file's state together with the model and the options.

    `available_page_numbers` are those in the files: the up-to-date pages, and those that were
    read from the same file with other options and are not selected now.
    """

    def __init__(
        self, store: JobStore, entry: InputFile, version: str, formats: Sequence[ExportFormat]
    ) -> None:
        self.store, self.entry, self.version, self.formats = store, entry, version, formats
        versions = store.get_page_versions(entry.path)
        self.missing_page_numbers = [
            number for number in entry.page_numbers if versions.get(number) != version
        ]
        self._earlier_page_numbers = set(versions)
        self._unchanged_page_numbers = {
            number for number, each in versions.items() if each.split()[1:] == version.split()[1:]
        }
        self.available_page_numbers = self._unchanged_page_numbers - set(self.missing_page_numbers)
        self._load_revisions()

    def write_results(self, pages: Iterable[tuple[int, Page]], input_paths: set[Path]) -> None:
        """Store `pages`, which are the missing ones, and write every file that is out of date."""
        entry, store = self.entry, self.store
        entry.check_unchanged()
        document = self._create_document(entry.page_count, self.available_page_numbers)
        list_exports = partial(plan_exports, document, self.formats)
        stem = store.reserve_output_stem(
            entry, lambda stem: (e.path for e in list_exports(stem)), input_paths
        )
        exports = list_exports(stem)
        earlier_exports = self._list_earlier_exports(stem)
        for export in earlier_exports:
            self._backfill_digest(export)
        exports_by_page = defaultdict(list)
        for export in exports:
            exports_by_page[export.page_number].append(export)
        partial_text_time, corrected_count = time.monotonic(), len(self._revisions)
        has_corrections = bool(store.list_corrections(entry.path))
        for page_number, page in pages:
            if has_corrections and page_number not in self._unchanged_page_numbers:
                reattach_correction(store, entry.path, page_number)
                self._load_revisions()
            store.save_page(entry.path, page_number, self.version, page)
            self.available_page_numbers.add(page_number)
            self._write_exports(exports_by_page[page_number])
            interval = _PARTIAL_TEXT_INTERVAL_SECONDS + len(self.available_page_numbers) / 50
            if time.monotonic() > partial_text_time + interval:
                self._write_exports((e for e in exports if e.path.suffix == ".txt"), False)
                partial_text_time = time.monotonic()
        self._write_available_exports(exports)
        if earlier_exports and self.available_page_numbers:
            self._remove_stale_pages(
                earlier_exports, plan_exports(document, list(ExportFormat), stem)
            )
        self._load_revisions()
        if (count := corrected_count - len(self._revisions)) > 0:
            message = (
                f"{entry.path}: {count} corrected page(s) are gone; their corrections are kept"
            )
            logger.warning(replace_unprintable(message))

    def backfill_digests(self) -> None:
        """Call this before a stored page changes."""
        for stem in self.store.list_stems(self.entry.path):
            for export in self._list_earlier_exports(stem):
                self._backfill_digest(export)

    def refresh_results(self) -> None:
        """Rewrite those files of earlier runs that a correction has outdated."""
        document = self._create_document(self.entry.page_count, self.available_page_numbers)
        for stem in self.store.list_stems(self.entry.path):
            self._write_available_exports(
                export
                for export in plan_exports(document, self.formats, stem)
                if export.page_number in (None, *self._revisions)
                and export.path.exists()
                and self.store.get_version(export.path) is not None
                and self.store.is_available(export.path, self.entry)
            )

    def _load_revisions(self) -> None:
        corrections = self.store.list_corrections(self.entry.path)
        self._revisions = {
            each.page_number: (each.id, each.revision) for each in corrections if each.page_number
        }

    def _get_file_version(self, export: ExportFile) -> str:
        """A correction outdates the files of its page, and those of the whole document."""
        revisions = [
            item for item in self._revisions.items() if export.page_number in (None, item[0])
        ]
        suffix = f" {zlib.crc32(json.dumps(sorted(revisions)).encode())}" if revisions else ""
        return self.version + suffix

    def _write_available_exports(self, exports: Iterable[ExportFile]) -> None:
        if numbers := self.available_page_numbers:
            versions = self.store.get_page_versions(self.entry.path)
            is_complete = all(
                versions.get(index + 1) == self.version for index in range(self.entry.page_count)
            )
            self._write_exports(
                (e for e in exports if not e.page_number or e.page_number in numbers), is_complete
            )

    def _create_document(self, page_count: int, page_numbers: Collection[int]) -> Document:
        path = self.entry.path

        def get_page(page_number: int) -> Page | None:
            return self.store.load_page(path, page_number) if page_number in page_numbers else None

        return Document(path.name, page_count, get_page, path if self.entry.state else None)

    def _list_earlier_exports(self, stem: Path) -> list[ExportFile]:
        """The files on disk that an earlier run wrote, with the stored pages as their content."""
        if not (page_numbers := self._earlier_page_numbers):
            return []
        exports: dict[Path, ExportFile] = {}
        # The earlier page count is not stored, and it decides whether file names are numbered.
        for page_count in dict.fromkeys((max(page_numbers), 1, 2)):
            for export in plan_exports(
                self._create_document(page_count, page_numbers), list(ExportFormat), stem
            ):
                if export.page_number is None or export.page_number in page_numbers:
                    exports.setdefault(export.path, export)
        return [
            export
            for path, export in exports.items()
            if path.is_file() and self.store.is_available(path, self.entry)
        ]

    def _backfill_digest(self, export: ExportFile) -> None:
        """Release 0.1.0 stored no digests: a file is ours if the stored pages reproduce it."""
        if self.store.get_version(export.path) is None or self.store.get_digests(export.path):
            return
        try:
            content = export.path.read_bytes()
            if _FORMAT_1_PDF.match(content):
                is_ours = b"/Creator (rukopys)" in content and content.count(b"\n%%EOF") == 1
            else:
                expected = b"".join(encode_chunks(export.render()))
                is_ours = _PAGE_XML_DATES.sub(b"", content) == _PAGE_XML_DATES.sub(b"", expected)
        except (DocumentError, OSError):
            is_ours = False
        digest = compute_sha256(export.path) if is_ours else _UNKNOWN_DIGEST
        self.store.add_digest(export.path, self.entry, digest)

    def _write_exports(self, exports: Iterable[ExportFile], is_complete: bool = True) -> None:
        for export in exports:
            version = self._get_file_version(export)
            path = self._choose_path(export.path, version)
            if path.exists() and self.store.get_version(path) == version:
                continue
            with stage_file(path, export.render()) as temporary_path:
                self.entry.check_unchanged()  # the content may include the input's pixels
                path = self._choose_path(export.path, version)  # it may be edited by now
                is_new_file = not path.exists()
                digest = compute_sha256(temporary_path)
                self.store.add_digest(path, self.entry, digest)
                os.replace(temporary_path, path)
            self.store.mark_written(path, version if is_complete else _PARTIAL_VERSION, digest)
            if path != export.path and (is_new_file or is_complete):
                message = f"{export.path}: was edited, so it is kept; the new result is {path.name}"
                logger.warning(replace_unprintable(message))

    def _choose_path(self, path: Path, version: str) -> Path:
        """`path`, or else the first alternative that is absent, up to date or unedited."""
        return next(
            candidate
            for candidate in _generate_alternatives(path)
            if self.store.is_available(candidate, self.entry)
            and (
                not os.path.lexists(candidate)
                or self.store.get_version(candidate) == version
                or self._is_unedited(candidate)
            )
        )

    def _is_unedited(self, path: Path) -> bool:
        try:
            return compute_sha256(path) in self.store.get_digests(path)
        except OSError:
            return False

    def _remove_stale_pages(
        self, earlier_exports: list[ExportFile], exports: list[ExportFile]
    ) -> None:
        """Remove the per-page files of pages that the input no longer has."""
        current_paths = {export.path for export in exports}
        for path in (export.path for export in earlier_exports if export.path not in current_paths):
            if self._is_unedited(path):
                path.unlink()
            elif self.missing_page_numbers:
                logger.warning(
                    replace_unprintable(f"{path}: was edited, so it is kept; its page is gone")
                )
        self.store.delete_excess_pages(self.entry)


def format_version(fingerprint: str, entry: InputFile) -> str:
    assert entry.state
    return f"{fingerprint} {entry.state.size} {entry.state.modified_ns}"


def open_stored_results(store: JobStore, path: Path) -> ResultWriter:
    """Return a writer for the pages of the input `path` that were read last.

    If that file is gone or has changed, the writer leaves the formats that show its images.
    """
    versions, [entry] = store.get_page_versions(path), find_inputs([path])
    version, formats = list(versions.values())[-1], list(ExportFormat)
    if not entry.state or str(entry.state.size) != version.split()[1]:
        entry = InputFile(path, path, max(versions))
        formats = [name for name in formats if name not in IMAGE_FORMATS]
    # An empty selection makes every stored page available, whichever options it was read with.
    return ResultWriter(store, replace(entry, page_ranges=[range(0)]), version, formats)


def _generate_alternatives(path: Path) -> Iterator[Path]:
    """`scan.txt`, `scan.new.txt`, `scan.new-2.txt`, and so on."""
    yield path
    yield path.with_stem(f"{path.stem}.new")
    for number in count(2):
        yield path.with_stem(f"{path.stem}.new-{number}")
