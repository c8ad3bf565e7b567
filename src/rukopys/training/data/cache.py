"""Directories of prepared data, named by a hash of their inputs."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rukopys.datasets.labels import LabeledPage

_CACHE_VERSION = 3  # increment when line estimation or a cache's layout changes


def describe_pages(pages: Iterable[LabeledPage]) -> Iterator[object]:
    """Yield the values that a cache of `pages` depends on."""
    for page in pages:
        status = page.path.stat()
        yield page.path.name, page.page_number, page.labels, status.st_size, status.st_mtime


def get_cache_directory(
    root: Path, kind: str, inputs: Iterable[object], build: Callable[[Path], None]
) -> Path:
    """Return the directory for `inputs`, calling `build` to fill it if it does not exist."""
    digest = hashlib.sha256(str(_CACHE_VERSION).encode())
    for value in inputs:
        digest.update(repr(value).encode())
    directory = root / f"{kind}-{digest.hexdigest()[:16]}"
    if directory.exists():
        return directory
    root.mkdir(parents=True, exist_ok=True)
    temporary_directory = Path(tempfile.mkdtemp(prefix=".", dir=root))
    try:
        build(temporary_directory)
        try:
            temporary_directory.rename(directory)
        except OSError:
            if not directory.exists():  # otherwise another process finished the same work first
                raise
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
    return directory
