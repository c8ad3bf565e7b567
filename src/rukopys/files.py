"""File reads whose errors name the file, atomic writes, and versioned JSON."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rukopys.errors import (
    MalformedFileError,
    NewerFormatError,
    UnreadableFileError,
    UnwritableFileError,
)

FORMAT_VERSION = 1  # of models, checkpoints, cleaning decisions and JSON results

type JsonObject = dict[str, Any]
type FileContent = str | bytes | Iterable[str] | Iterable[bytes]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UnreadableFileError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise MalformedFileError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def parse_json(text: str, source_location: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise MalformedFileError(f"{source_location}: not valid JSON ({error.msg})") from error


def read_json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each non-empty row after its source location, `path:line_number`."""
    for line_number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            source_location = f"{path}:{line_number}"
            yield source_location, parse_json(line, source_location)


def read_versioned_json(path: Path) -> JsonObject:
    """Return the file's fields, except the `format` version."""
    fields = parse_json(read_text(path), str(path))
    if not isinstance(fields, dict) or not isinstance(version := fields.pop("format", None), int):
        raise MalformedFileError(f"{path}: not a rukopys file: it has no format version")
    check_format_version(version, path)
    return fields


def check_format_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormatError(f"{path}: format {version} needs a newer rukopys")


def write_file(path: Path, content: FileContent) -> None:
    """Replace `path` atomically, so that a crash or a full disk never leaves a partial file."""
    with stage_file(path, content) as temporary_path:
        os.replace(temporary_path, path)


@contextmanager
def stage_file(path: Path, content: FileContent) -> Iterator[Path]:
    """Write `content` durably to a temporary file beside `path`, for the caller to rename."""
    temporary_path = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("wb") as file:
                file.writelines(encode_chunks(content))
                file.flush()
                os.fsync(file.fileno())
            yield temporary_path
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise UnwritableFileError(f"{path}: cannot be written ({error.strerror})") from error


def append_line(path: Path, line: str) -> None:
    """Append durably. A write that fails is undone."""
    try:
        with path.open("ab") as file:
            size = file.tell()
        try:
            with path.open("ab") as file:
                file.writelines(encode_chunks(line))
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            os.truncate(path, size)
            raise
    except OSError as error:
        raise UnwritableFileError(f"{path}: cannot be written ({error.strerror})") from error


def write_json(path: Path, content: object) -> None:
    write_file(path, json.dumps(content, ensure_ascii=False, indent=1) + "\n")


def write_json_lines(path: Path, rows: Iterable[object]) -> None:
    write_file(path, (json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def write_versioned_json(path: Path, fields: JsonObject) -> None:
    write_json(path, {"format": FORMAT_VERSION, **fields})


def encode_chunks(content: FileContent) -> Iterator[bytes]:
    for chunk in [content] if isinstance(content, str | bytes) else content:
        yield chunk.encode(errors="replace") if isinstance(chunk, str) else chunk


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
