"""Exporting pages as one downloadable file, in which documents stay apart and keep their names."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import IO

from rukopys.document.page import Page
from rukopys.errors import PageUnreadError
from rukopys.export.planning import XML_FORMATS, Document, ExportFile, plan_exports
from rukopys.export.saving import find_whole_source
from rukopys.files import encode_chunks
from rukopys.imaging.loading import IMAGE_SUFFIXES
from rukopys.options import ExportFormat
from rukopys.server.page_store import PageStore

_PAGE_NAME = re.compile(r"(.*?)(?:, page (\d+))?")
_RESERVED_CHARACTERS = re.compile(r'[<>:"/\\|?*]')
_MAX_STEM_LENGTH = 100


def write_download(
    store: PageStore, page_ids: list[str], export_format: ExportFormat, file: IO[bytes]
) -> str:
    """Write the pages that have been read, and return a file name. Several files are zipped."""
    exports = list(_plan_download(store, page_ids, export_format))
    if not exports:
        raise PageUnreadError("there are no pages to export yet")
    if len(exports) == 1:
        file.writelines(encode_chunks(exports[0].render()))
        return exports[0].path.name
    with zipfile.ZipFile(file, "w") as archive:
        for export in exports:
            with archive.open(export.path.as_posix(), "w", force_zip64=True) as member:
                member.writelines(encode_chunks(export.render()))
    stem = exports[0].path.stem if len(page_ids) == 1 else store.directory.name
    return f"{stem}-{export_format}.zip"


def _plan_download(
    store: PageStore, page_ids: list[str], export_format: ExportFormat
) -> Iterator[ExportFile]:
    documents, used_stems = defaultdict(list), set[str]()
    with store.lock:
        entries = store.list_entries()
        for page_id in page_ids or entries:
            if page_id in entries and entries[page_id]["counts"]:
                name, number = _PAGE_NAME.fullmatch(entries[page_id]["name"]).groups()  # type: ignore[union-attr]
                reference = store.get_reference(page_id)
                # The pages of a document that release 0.1.0 stored share only their digest.
                key = page_id.partition("-")[0] if "-" in page_id else reference.source
                is_separate = len(page_ids) == 1 or export_format in XML_FORMATS
                suffix = f"-{int(number):04}" if number and is_separate else ""
                documents[key, name, suffix].append((page_id, reference))
    for (_, name, suffix), pages in documents.items():
        ids, references = zip(*pages, strict=True)
        stem = _choose_stem(name, suffix, used_stems)
        document = Document(name, len(ids), partial(_load_page, store, ids))
        if export_format == ExportFormat.PDF:
            document = replace(document, source=find_whole_source(references))
        for export in plan_exports(document, [export_format], Path(stem)):
            if export.page_number and export.path.suffix == ".jpg":
                render = partial(store.load_jpeg, ids[export.page_number - 1], True)
                export = replace(export, render=render)
            yield export


def _choose_stem(name: str, suffix: str, used_stems: set[str]) -> str:
    path = Path(_RESERVED_CHARACTERS.sub("_", name))
    stem = path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
    stem = (stem.strip(". ")[:_MAX_STEM_LENGTH] or "page") + suffix
    candidates = chain([stem], (f"{stem} ({number})" for number in count(2)))
    stem = next(each for each in candidates if each.casefold() not in used_stems)
    used_stems.add(stem.casefold())
    return stem


def _load_page(store: PageStore, page_ids: Sequence[str], page_number: int) -> Page:
    return store.load_page(page_ids[page_number - 1])
