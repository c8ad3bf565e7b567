"""The Cyrillic Handwriting Dataset: `train.tsv` (file name, tab, text) beside `train/`."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rukopys.arrays import GrayImage
from rukopys.datasets.strips import Strip, crop_strip
from rukopys.errors import MalformedFileError
from rukopys.files import read_text
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.loading import load_image
from rukopys.lines.centerline import estimate_line_candidates
from rukopys.lines.crops import ImageLine
from rukopys.text.normalization import normalize_text

_MIN_IMAGE_SIZE = 8  # pixels
_MIN_LETTER_WIDTH, _MAX_LETTER_WIDTH = 0.78, 2.3  # x-heights


def read_cyrillic_words(directory: Path) -> Iterator[Strip]:
    """Yield the training split in natural order, which keeps a writer's words together."""
    path, rows = directory / "train.tsv", []
    for line_number, line in enumerate(read_text(path).splitlines(), start=1):
        name, separator, label = line.partition("\t")
        if line.strip() and not separator:
            raise MalformedFileError(
                f"{path}:{line_number}: expected a file name, a tab and a text"
            )
        # The writers mostly omit the dots of ё, whatever the label says.
        if text := normalize_text(label.replace("ё", "е").replace("Ё", "Е")):
            rows.append((name.strip(), text))
    rows.sort(key=lambda row: re.sub(r"\d+", lambda match: match[0].zfill(9), row[0]))
    for name, text in rows:
        gray = load_image(directory / "train" / name).gray
        if min(gray.shape) >= _MIN_IMAGE_SIZE:
            image = crop_strip(ImageLine(gray, _estimate_line(gray, len(text))))
            yield Strip(image, text, group=re.sub(r"\d*\.\w+$", "", name))


def _estimate_line(gray: GrayImage, character_count: int) -> TextLine:
    """In a word of several letters, their width bounds their height."""
    line = next(estimate_line_candidates(gray))
    if character_count < 4:
        return line
    letter_width = (line.right - line.left) / character_count
    limits = letter_width / _MAX_LETTER_WIDTH, letter_width / _MIN_LETTER_WIDTH
    return TextLine(line.centerline, float(np.clip(line.x_height, *limits)))
