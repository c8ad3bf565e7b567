"""Real lines, extracted once: samples of labeled pages, and the strips of a pack."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rukopys.datasets.labels import LabeledPage
from rukopys.datasets.samples import LineSample
from rukopys.datasets.strips import INDEX_NAME, Strip, read_strip_pack
from rukopys.files import compute_sha256
from rukopys.geometry.text_line import TextLine
from rukopys.sampling import subsample_evenly
from rukopys.training.data.cache import describe_pages, get_cache_directory
from rukopys.training.data.line_extraction import LineExtractor
from rukopys.training.data.record_store import RecordStore, write_records


class LineRow(NamedTuple):
    page_index: int
    text: str
    type: str
    height: int
    width: int
    x_height: float


class LineCache(RecordStore):
    """A record is a line's pixels, then its centerline and mask extents as float32."""

    @classmethod
    def load_or_build(
        cls, pages: Sequence[LabeledPage], root: Path, extractor: LineExtractor
    ) -> "LineCache":
        build = partial(write_records, records=_serialize_lines(extractor.extract_pages(pages)))
        inputs = [extractor.describe_settings(), *describe_pages(pages)]
        return cls(get_cache_directory(root, "lines", inputs, build))

    def __getitem__(self, index: int) -> LineSample:
        row, data = LineRow(*self.rows[index]), self.read_record(index)
        gray = data[: row.height * row.width].reshape(row.height, row.width)
        geometry = np.frombuffer(data[gray.size :].tobytes(), np.float32)
        centerline, mask_extents = geometry.reshape(2, -1, 2)
        return LineSample(
            gray, TextLine(centerline, row.x_height, mask_extents), row.text, row.type
        )

    def list_rows(self) -> list[LineRow]:
        return [LineRow(*row) for row in self.rows]

    def load_subsample(self, max_count: int) -> list[LineSample]:
        return [self[index] for index in subsample_evenly(range(len(self)), max_count)]

    def load_pages(self, max_line_count: int) -> list[list[LineSample]]:
        """Return the lines of evenly spaced pages, about `max_line_count` in all."""
        rows = groupby(enumerate(self.list_rows()), key=lambda pair: pair[1].page_index)
        pages = [[index for index, _ in page] for _, page in rows]
        page_count = max(1, len(pages) * max_line_count // len(self))
        return [[self[index] for index in page] for page in subsample_evenly(pages, page_count)]


class StripCache(RecordStore):
    """A strip pack, decoded for random access."""

    @classmethod
    def load_or_build(cls, pack_directory: Path, root: Path) -> "StripCache":
        records = (
            (strip.image.tobytes(), [len(strip.image), strip.text, strip.type])
            for strip in read_strip_pack(pack_directory)
        )
        inputs = [compute_sha256(pack_directory / INDEX_NAME)]
        build = partial(write_records, records=records)
        return cls(get_cache_directory(root, "strips", inputs, build))

    def __getitem__(self, index: int) -> Strip:
        height, text, line_type = self.rows[index]
        return Strip(self.read_record(index).reshape(height, -1), text, line_type)


def _serialize_lines(
    pages: Iterable[list[LineSample]],
) -> Iterator[tuple[bytes, list[Any]]]:
    for page_index, samples in enumerate(pages):
        for sample in samples:
            line, (height, width) = sample.line, sample.gray.shape
            geometry = np.array([line.centerline, line.mask_extents], np.float32)
            row = LineRow(page_index, sample.text, sample.type, height, width, line.x_height)
            yield sample.gray.tobytes() + geometry.tobytes(), list(row)
