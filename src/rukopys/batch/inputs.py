"""Expanding a command's paths to input files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rukopys.errors import DocumentError, InputChangedError, OptionError, UnsupportedImageError
from rukopys.imaging.loading import IMAGE_SUFFIXES, count_pages

# Labels and results often lie beside the pages. Trying to open one would load every image library.
_TEXT_SUFFIXES = {".csv", ".json", ".jsonl", ".txt", ".xml"}


class FileState(NamedTuple):
    size: int
    modified_ns: int
    inode: int


@dataclass(frozen=True)
class InputFile:
    """A discovered file.

    relative_path: its path below the directory that was requested.
    state: as of its discovery.
    error: why it cannot be read; it then has no pages.
    page_ranges: the pages to read, if not all.
    """

    path: Path
    relative_path: Path
    page_count: int = 0
    state: FileState | None = None
    error: str | None = None
    page_ranges: Sequence[range] = ()

    @property
    def page_numbers(self) -> list[int]:
        numbers = range(1, self.page_count + 1)
        return [
            number
            for number in numbers
            if any(number in each for each in self.page_ranges or [numbers])
        ]

    def check_unchanged(self) -> None:
        """Raise if the file was modified, replaced or deleted since it was discovered."""
        if self.state and (state := _read_file_state(self.path)) != self.state:
            cause = "was deleted during the job" if state is None else "changed during the job"
            raise InputChangedError(f"{self.path}: {cause}; run the command again")


def find_inputs(
    paths: Iterable[Path],
    is_excluded: Callable[[Path], bool] = lambda _: False,
    page_ranges: Sequence[range] = (),
    merges_links: bool = True,
) -> list[InputFile]:
    """List each file once. `is_excluded` applies only to files found in directories."""
    inputs: dict[Path, InputFile] = {}
    for path in paths:
        if path.is_dir():
            empty = InputFile(path, path, error=f"{path}: no images or PDFs in this directory")
            entries = list(_scan_directory(path, is_excluded)) or [empty]
        else:
            entries = list(_inspect_file(path, Path(path.name), is_required=True))
        for entry in entries:
            key = entry.path.resolve() if merges_links else entry.path
            inputs.setdefault(key, replace(entry, page_ranges=page_ranges))
    page_count = max((entry.page_count for entry in inputs.values()), default=0)
    if page_ranges and 0 < page_count < min(each.start for each in page_ranges):
        raise OptionError(f"--pages selects nothing: the longest input has {page_count} page(s)")
    return list(inputs.values())


def _scan_directory(directory: Path, is_excluded: Callable[[Path], bool]) -> Iterator[InputFile]:
    """Search recursively in natural order, following links and skipping hidden names."""
    errors: list[OSError] = []
    paths, visited = [], set()
    for parent, subdirectories, names in os.walk(
        directory, onerror=errors.append, followlinks=True
    ):
        if (real_path := os.path.realpath(parent)) in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        paths += [Path(parent, name) for name in names if not name.startswith(".")]
    for error in errors:
        path = Path(error.filename)
        yield InputFile(path, path, error=f"{path}: {error.strerror}")
    for path in sorted(paths, key=_get_natural_sort_key):
        suffix = path.suffix.lower()
        is_candidate = suffix in IMAGE_SUFFIXES or (suffix not in _TEXT_SUFFIXES and path.is_file())
        if is_candidate and not is_excluded(path):
            yield from _inspect_file(path, path.relative_to(directory), suffix in IMAGE_SUFFIXES)


def _get_natural_sort_key(path: Path) -> list[str]:
    """Page 2 sorts before page 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _inspect_file(path: Path, relative_path: Path, is_required: bool) -> Iterator[InputFile]:
    """Yield nothing for a file that is not an image, unless it `is_required` to be one."""
    state = _read_file_state(path)  # first, so that it cannot be newer than the page count
    try:
        yield InputFile(path, relative_path, count_pages(path), state)
    except DocumentError as error:
        if is_required or not isinstance(error, UnsupportedImageError):
            yield InputFile(path, relative_path, error=str(error))


def _read_file_state(path: Path) -> FileState | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return FileState(status.st_size, status.st_mtime_ns, status.st_ino)
