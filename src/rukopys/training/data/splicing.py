"""Composing new lines from one real writer's letters.

A network soon memorizes a few real lines as wholes. Cut up and rearranged, they can only be
recognized letter by letter.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import FloatArray, GrayImage
from rukopys.datasets.samples import LineSample
from rukopys.decoding.ctc import align_classes
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.operations import shear_image
from rukopys.lines.crops import CROP_END_MARGIN, CROP_HALF_HEIGHT, crop_line
from rukopys.recognition.recognizer import Recognizer
from rukopys.training.data.line_cache import LineCache

_STRIP_HEIGHT = 64  # pixels
_X_HEIGHT = _STRIP_HEIGHT / (2 * CROP_HALF_HEIGHT)
_MAX_SEGMENT_LENGTH = 4  # characters
_MAX_LINE_COUNT = 2000  # a larger dataset is varied enough without splicing
_MIN_DISTINCT_CHARACTERS = 22


@dataclass(frozen=True)
class SegmentBank:
    """One writer's deslanted image segments by their text, and the slant that was removed."""

    segments: dict[str, list[GrayImage]]
    slant: float

    def compose_line(self, text: str, rng: Generator) -> LineSample:
        """Characters that the writer never wrote are omitted from the image and the label."""
        images, label = [], ""
        while text:
            max_length = min(len(text), int(rng.integers(1, _MAX_SEGMENT_LENGTH + 2)))
            prefixes = [text[:length] for length in range(max_length, 0, -1)] + [text[0].lower()]
            prefix = next((prefix for prefix in prefixes if prefix in self.segments), "")
            is_redundant_space = prefix.startswith(" ") and label[-1:] in ("", " ")
            if prefix and not is_redundant_space:
                images.append(self.segments[prefix][rng.integers(len(self.segments[prefix]))])
                label += prefix
            text = text[max(1, len(prefix)) :]
        margin = 3 * int(_X_HEIGHT)
        padding = np.zeros((_STRIP_HEIGHT, margin), np.uint8)
        ink = shear_image(np.hstack([padding, *images, padding]), -self.slant)
        xs = np.linspace(margin, ink.shape[1] - margin + 2, 2 + ink.shape[1] // 40)
        line = TextLine(np.c_[xs, np.full(len(xs), _STRIP_HEIGHT / 2)], _X_HEIGHT)
        gray = 255 - cv2.convertScaleAbs(ink, alpha=rng.uniform(0.5, 0.9))
        return LineSample(gray, line, label.strip(), "handwritten")


def build_segment_banks(lines: LineCache, recognizer: Recognizer) -> list[SegmentBank]:
    """Return a bank per page, with letters located by forced alignment."""
    if len(lines) > _MAX_LINE_COUNT:
        return []
    samples_by_page = defaultdict(list)
    for line_index, row in enumerate(lines.list_rows()):
        sample = lines[line_index]
        if sample.type == "handwritten" and recognizer.alphabet.can_encode(sample.text):
            samples_by_page[row.page_index].append(sample)
    banks = (_build_bank(samples, recognizer) for samples in samples_by_page.values())
    return [
        bank
        for bank in banks
        if sum(len(text) == 1 for text in bank.segments) >= _MIN_DISTINCT_CHARACTERS
    ]


def _build_bank(samples: list[LineSample], recognizer: Recognizer) -> SegmentBank:
    strips = [crop_line(sample.gray, sample.line, _STRIP_HEIGHT) for sample in samples]
    joined = np.hstack(strips)
    slants = np.arange(-0.4, 1.1, 0.1).tolist()
    slant = max(slants, key=lambda slant: shear_image(joined, slant).sum(axis=0).var())
    segments = defaultdict(list)
    for sample, strip, output in zip(
        samples, strips, recognizer.predict_lines(samples), strict=True
    ):
        text = sample.text
        frames, log_prob = align_classes(output.log_probs, recognizer.alphabet.encode_line(text))
        if log_prob < -0.6 * len(text) or len(text) < 4:  # the label or the centerline is wrong
            continue
        upright = shear_image(strip, slant)
        cuts = _find_cuts(upright, (frames[1:-1] + 0.5) * strip.shape[1] / output.frame_count)
        for start in range(len(text)):
            for end in range(start + 1, min(start + _MAX_SEGMENT_LENGTH, len(text)) + 1):
                if cuts[end] - cuts[start] > 3:
                    segments[text[start:end]].append(upright[:, cuts[start] : cuts[end]])
    return SegmentBank(dict(segments), slant)


def _find_cuts(strip: GrayImage, letter_xs: FloatArray) -> list[int]:
    """Return both ends, and between each two letters the column with least ink near the middle."""
    column_ink = cv2.blur(strip.sum(axis=0, dtype=np.float32)[None], (3, 1))[0] / 255
    cuts = [int(0.7 * CROP_END_MARGIN * _X_HEIGHT)]
    for left, right in pairwise(letter_xs):
        columns = np.arange(int(left), int(right) + 1).clip(max=len(column_ink) - 1)
        offsets = (columns - (left + right) / 2) / (right - left)
        cuts.append(int(columns[(column_ink[columns] + 25 * offsets**2).argmin()]))
    return [*cuts, len(column_ink) - cuts[0]]
