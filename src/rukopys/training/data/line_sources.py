"""The sources of the recognizer's training lines. Each yields strips at random."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.augmentation.lines import jitter_line
from rukopys.datasets.samples import LineSample
from rukopys.datasets.strips import Strip, crop_strip
from rukopys.files import JsonObject, parse_json, read_text
from rukopys.synthesis.lines import LineGenerator
from rukopys.synthesis.texts import TextSampler
from rukopys.synthesis.word_edits import add_punctuation, edit_letters
from rukopys.training.data.line_cache import LineCache, StripCache
from rukopys.training.data.splicing import SegmentBank

logger = logging.getLogger(__name__)

_REPLAY_POOL_SIZE = 5000  # strips per generator and loader worker
_MAX_WORD_COUNT, _MAX_JOINED_ASPECT = 6, 20
_RUSSIAN_ONLY_LETTERS = set("ыэъ")


class LineSource(Protocol):
    def sample_strip(self, rng: Generator, height: int) -> Strip:
        """`height` is a preference, which stored strips ignore."""


@dataclass(frozen=True)
class WeightedSource:
    """`weight` is its fraction of the frames. `strength` scales its augmentation.

    domain: the name of its domain embedding, or "" for none.
    domain_dropout: the fraction of its lines that get no embedding.
    """

    source: LineSource
    weight: float
    domain: str = ""
    domain_dropout: float = 0.0
    strength: float = 1.0


@dataclass(frozen=True)
class LabeledLines:
    caches: Sequence[LineCache]

    def sample_strip(self, rng: Generator, height: int) -> Strip:
        cache = self.caches[int(rng.integers(len(self.caches)))]
        sample = cache[int(rng.integers(len(cache)))]
        return _convert_sample(replace(sample, line=jitter_line(sample.line, rng)), height)


@dataclass(frozen=True)
class StoredLines:
    cache: StripCache

    def sample_strip(self, rng: Generator, height: int) -> Strip:
        return self.cache[int(rng.integers(len(self.cache)))]


@dataclass(frozen=True)
class JoinedWords:
    """Joins words that are near each other in their pack, and so often by one writer.

    With `locations_path`, the words are edited to look Ukrainian.
    """

    cache: StripCache
    locations_path: Path | None = None

    def sample_strip(self, rng: Generator, height: int) -> Strip:
        index = int(rng.integers(len(self.cache)))
        line, mean_overlap = self._get_word(index, rng), int(rng.integers(6, 20))
        for offset in rng.integers(-25, 26, rng.integers(_MAX_WORD_COUNT)).tolist():
            word = self._get_word(index + offset, rng)
            left, right = line.image, word.image
            if left.shape[1] + right.shape[1] > _MAX_JOINED_ASPECT * len(left):
                break
            overlap = min(mean_overlap + int(rng.integers(-4, 5)), left.shape[1], right.shape[1])
            seam = np.maximum(left[:, -overlap:], right[:, :overlap])
            image = np.hstack([left[:, :-overlap], seam, right[:, overlap:]])
            line = replace(line, image=image, text=f"{line.text} {word.text}")
        return line

    @cached_property
    def _letter_locations(self) -> JsonObject:
        path = self.locations_path
        return parse_json(read_text(path), str(path)) if path else {}

    def _get_word(self, index: int, rng: Generator) -> Strip:
        index %= len(self.cache)
        word = self.cache[index]
        if not self.locations_path:
            return word
        if _RUSSIAN_ONLY_LETTERS & set(word.text) and rng.random() < 0.85:
            return self._get_word(index + int(rng.integers(-9, 10)), rng)
        if locations := self._letter_locations.get(str(index)):
            word = edit_letters(word, locations, rng)
        return add_punctuation(word, rng) if word.text.isalpha() and rng.random() < 0.16 else word


@dataclass(frozen=True)
class GeneratedLines:
    """Each line is used about `reuse_count` times, so that few cores can keep a GPU busy."""

    generator: LineGenerator
    reuse_count: float = 1.0
    pool: deque[Strip] = field(default_factory=lambda: deque(maxlen=_REPLAY_POOL_SIZE))

    def sample_strip(self, rng: Generator, height: int) -> Strip:
        if len(self.pool) > 20 and rng.random() * self.reuse_count > 1:
            return self.pool[int(rng.integers(len(self.pool)))]
        try:
            sample = self.generator.generate_line(rng)
            line = sample.line if rng.random() < 0.85 else replace(sample.line, mask_extents=None)
            strip = _convert_sample(replace(sample, line=line), height)
        except (ValueError, cv2.error) as error:  # one degenerate line must not end a long run
            logger.debug("skipped a generated line: %s", error)
            return Strip(np.zeros((height, height), np.uint8), "")
        if self.reuse_count > 1:
            self.pool.append(strip)
        return strip


@dataclass(frozen=True)
class SplicedLines:
    banks: Sequence[SegmentBank]
    text_sampler: TextSampler

    def sample_strip(self, rng: Generator, height: int) -> Strip:
        markup = self.text_sampler.sample_markup(rng, "handwritten", int(rng.integers(8, 40)))
        bank = self.banks[int(rng.integers(len(self.banks)))]
        sample = bank.compose_line(self.text_sampler.script.fold_text(markup), rng)
        return _convert_sample(sample, height)


def _convert_sample(sample: LineSample, height: int) -> Strip:
    return Strip(crop_strip(sample, height), sample.text, sample.type, "", sample.marked_text)
