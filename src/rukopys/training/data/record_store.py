"""Byte records in a memory-mapped file, each with a row of metadata."""

import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from rukopys.arrays import ByteArray


class RecordStore:
    """It pickles as its directory, so that each loader worker opens its own memory map."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def __len__(self) -> int:
        return len(self.rows)

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.directory,)

    @cached_property
    def rows(self) -> list[list[Any]]:
        return json.loads((self.directory / "rows.json").read_bytes())

    def read_record(self, index: int) -> ByteArray:
        return np.array(self._data[self._offsets[index] : self._offsets[index + 1]])

    @cached_property
    def _offsets(self) -> list[int]:
        return json.loads((self.directory / "offsets.json").read_bytes())

    @cached_property
    def _data(self) -> ByteArray:
        return np.memmap(self.directory / "records.bin", np.uint8, "r")


def write_records(directory: Path, records: Iterable[tuple[bytes, list[Any]]]) -> None:
    rows, offsets = [], [0]
    with (directory / "records.bin").open("wb") as file:
        for data, row in records:
            offsets.append(offsets[-1] + file.write(data))
            rows.append(row)
    for name, values in {"rows": rows, "offsets": offsets}.items():
        (directory / f"{name}.json").write_text(json.dumps(values), encoding="utf-8")
