"""Fixed-shape batches of lines: several segments are packed into each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import GrayImage
from rukopys.datasets.strips import STRIP_SCALE, Strip, get_strip_height
from rukopys.document.regions import TEXT_TYPES
from rukopys.recognition.recognizer import encode_domain
from rukopys.text.alphabet import Alphabet, count_required_frames
from rukopys.training.data.batches import ArrayBatch
from rukopys.training.data.line_sources import WeightedSource

_STRENGTHS_BY_TYPE = {"formula": 0.65, "printed": 0.2}  # more would change the text or the type
_PENDING_SEGMENT_COUNT = 16  # from which each row is filled
_MAX_COMPRESSION = 1.35  # of a line that is wider than a row
_MAX_FORMULA_STRETCH = 1.9


@dataclass(frozen=True)
class RowLayout:
    """`frame_width` is crop pixels per frame. Segments are `gap_frames` apart."""

    row_count: int
    frame_count: int
    frame_width: int
    crop_height: int
    gap_frames: int

    @property
    def crop_size(self) -> tuple[int, int]:
        return self.crop_height, self.frame_count * self.frame_width

    @property
    def strip_frame_width(self) -> float:
        return self.frame_width * STRIP_SCALE

    @property
    def strip_size(self) -> tuple[int, int]:
        return get_strip_height(self.crop_height), round(self.crop_size[1] * STRIP_SCALE)


class _Segment(NamedTuple):
    """`has_structure` is false for a formula whose structure markers are unknown."""

    image: GrayImage
    frame_count: int
    classes: list[int]
    has_structure: bool
    type_index: int
    domain: str
    strength: float


@dataclass(frozen=True)
class LineBatcher:
    """`domains` names the network's domain embeddings.

    If it is empty, one embedding marks all sources but those of `native_domain`.
    """

    sources: Sequence[WeightedSource]
    alphabet: Alphabet
    domains: Sequence[str]
    layout: RowLayout
    native_domain: str = ""

    def generate_batches(self, rng: Generator) -> Iterator[ArrayBatch]:
        segments, pending = self._generate_segments(rng), list[_Segment]()
        while True:
            rows = []
            for _ in range(self.layout.row_count):
                pending += [next(segments) for _ in range(_PENDING_SEGMENT_COUNT - len(pending))]
                row, pending = self._fill_row(pending)
                rows.append(row)
            yield self._collate_rows(rows)

    def _generate_segments(self, rng: Generator) -> Iterator[_Segment]:
        """Draw from the source that is furthest below its weight. A rejected line counts too."""
        weights = np.array([source.weight for source in self.sources])
        frame_totals = rng.uniform(0, 50, len(weights))
        while True:
            index = int((frame_totals / weights).argmin())
            source = self.sources[index]
            strip = source.source.sample_strip(rng, self.layout.strip_size[0])
            segment = self._build_segment(strip, source, rng)
            frame_totals[index] += segment.frame_count if segment else 10
            if segment:
                yield segment

    def _build_segment(
        self, strip: Strip, source: WeightedSource, rng: Generator
    ) -> _Segment | None:
        """Stretch and pad `strip` at random. Returns None if it is unusable."""
        layout, (height, row_width), image = self.layout, self.layout.strip_size, strip.image
        left, right = (rng.integers(0, len(image) // 9, 2) * (image.shape[1] > len(image))).tolist()
        image = image[:, left : image.shape[1] - right]
        width = image.shape[1] * height / len(image) * np.exp(rng.normal(0, 0.15))
        if strip.type == "formula" and rng.random() < 0.5:  # as when a formula is read again
            width = max(width, min(width * rng.uniform(1, _MAX_FORMULA_STRETCH), row_width))

        def get_min_width(text: str) -> float:
            return 1.15 * (count_required_frames(text) + 1) * layout.strip_frame_width

        marked = strip.marked_text
        is_marked = (
            bool(marked) and self.alphabet.can_encode(marked) and get_min_width(marked) < width
        )
        text = marked if is_marked else strip.text
        is_too_long = width > _MAX_COMPRESSION * row_width or get_min_width(text) > row_width
        if not text or is_too_long or not self.alphabet.can_encode(text):
            return None
        width = int(min(max(width, get_min_width(text)), row_width - 1))
        is_unmarked = source.domain == self.native_domain and not self.domains
        frame_count = int(width / layout.strip_frame_width) + 1 + int(8 * rng.random() ** 2)
        return _Segment(
            cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC),
            min(frame_count, layout.frame_count),
            self.alphabet.encode_line(text),
            is_marked or strip.type != "formula",
            TEXT_TYPES.index(strip.type),
            "" if is_unmarked or rng.random() < source.domain_dropout else source.domain,
            source.strength * _STRENGTHS_BY_TYPE.get(strip.type, 1.0),
        )

    def _fill_row(self, segments: list[_Segment]) -> tuple[list[_Segment], list[_Segment]]:
        """Return the segments that fit, first come first served, and the others."""
        row, remaining, free_frames = [], [], self.layout.frame_count
        for segment in segments:
            if segment.frame_count <= free_frames:
                row.append(segment)
                free_frames -= segment.frame_count + self.layout.gap_frames
            else:
                remaining.append(segment)
        return row, remaining

    def _collate_rows(self, rows: list[list[_Segment]]) -> ArrayBatch:
        layout, segments = self.layout, [segment for row in rows for segment in row]
        strips = np.zeros((len(rows), 1, *layout.strip_size), np.uint8)
        owners = np.zeros((len(rows), layout.frame_count), np.int64)
        is_valid = np.zeros(owners.shape, bool)
        targets = np.zeros((len(segments), max(len(each.classes) for each in segments)), np.int64)
        starts: list[int] = []
        for row_index, row in enumerate(rows):
            frame = 0
            for segment in row:
                window = strips[row_index, 0, :, int(frame * layout.strip_frame_width) :]
                window[:, : segment.image.shape[1]] = segment.image[:, : window.shape[1]]
                owners[row_index, max(0, frame - layout.gap_frames // 2) :] = len(starts)
                is_valid[row_index, frame : frame + segment.frame_count] = True
                targets[len(starts), : len(segment.classes)] = segment.classes
                starts.append(row_index * layout.frame_count + frame)
                frame += segment.frame_count + layout.gap_frames
        frame_counts = np.array([segment.frame_count for segment in segments])
        domains = [encode_domain(segment.domain, self.domains) for segment in segments]
        return {
            "targets": targets,
            "target_lengths": np.array([len(segment.classes) for segment in segments]),
            "frame_counts": frame_counts,
            "has_structure": np.array([segment.has_structure for segment in segments]),
            "types": np.array([segment.type_index for segment in segments]),
            "domains": np.array(domains),
            "strengths": np.array([segment.strength for segment in segments], np.float32),
            "strips": strips,
            "owners": owners,
            "is_valid": is_valid,
            "frame_indices": np.add.outer(starts, np.arange(frame_counts.max())) % owners.size,
        }
