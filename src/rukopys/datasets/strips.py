"""Strips: straightened lines with a margin for augmentation, and the packs that store them.

A pack is a directory of WebP sheets `000.webp`, `001.webp`, … and `index.jsonl`, whose rows are
[sheet number, x, y, width, height, type, group, text]. Text is folded.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from rukopys.arrays import GrayImage
from rukopys.errors import DatasetError
from rukopys.files import read_json_lines, write_file, write_json_lines
from rukopys.lines.crops import CROP_HALF_HEIGHT, ImageLine, crop_line

INDEX_NAME = "index.jsonl"
STRIP_HALF_HEIGHT = 2.1  # x-heights above and below the centerline
STRIP_SCALE = 1.2  # strip pixels per pixel of the recognizer's crop
STORED_HEIGHT = 56  # pixels; this suits a crop of 40
_SHEET_WIDTH, _SHEET_ROW_COUNT = 4096, 64
_WEBP_QUALITY = 40


@dataclass(frozen=True)
class Strip:
    """`image` has paper at 0 and ink near 255. Strips of one `group` may share a writer.

    marked_text: a formula's text with structure markers, where the structure is known.
    """

    image: GrayImage
    text: str
    type: str = "handwritten"
    group: str = ""
    marked_text: str = ""


def get_strip_height(crop_height: int) -> int:
    return round(crop_height * STRIP_SCALE * STRIP_HALF_HEIGHT / CROP_HALF_HEIGHT)


def crop_strip(item: ImageLine, height: int = STORED_HEIGHT) -> GrayImage:
    x_height = item.line.x_height * STRIP_HALF_HEIGHT / CROP_HALF_HEIGHT
    return crop_line(item.gray, replace(item.line, x_height=x_height), height)


def convert_strip_to_crop(image: GrayImage, crop_height: int) -> GrayImage:
    margin = round(len(image) / 2 * (1 - CROP_HALF_HEIGHT / STRIP_HALF_HEIGHT))
    image = image[margin:-margin]
    size = round(image.shape[1] * crop_height / len(image)), crop_height
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def read_strip_pack(directory: Path) -> Iterator[Strip]:
    rows = (row for _, row in read_json_lines(directory / INDEX_NAME))
    for sheet_number, sheet_rows in groupby(rows, key=lambda row: row[0]):
        path = directory / f"{sheet_number:03d}.webp"
        sheet = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
        if sheet is None:
            raise DatasetError(f"{path}: not a WebP image")
        for _, x, y, width, height, line_type, group, text in sheet_rows:
            yield Strip(sheet[y : y + height, x : x + width], text, line_type, group)


def write_strip_pack(directory: Path, strips: Iterable[Strip]) -> int:
    """Return the number of strips written. Those wider than a sheet are omitted."""
    sheet = np.zeros((_SHEET_ROW_COUNT * STORED_HEIGHT, _SHEET_WIDTH), np.uint8)
    rows, sheet_number, x, y = [], 0, 0, 0

    def write_sheet() -> None:
        options = [cv2.IMWRITE_WEBP_QUALITY, _WEBP_QUALITY]
        encoded = cv2.imencode(".webp", sheet[: y + STORED_HEIGHT], options)[1]
        write_file(directory / f"{sheet_number:03d}.webp", encoded.tobytes())

    for strip in strips:
        height, width = strip.image.shape
        if width > _SHEET_WIDTH:
            continue
        if x + width > _SHEET_WIDTH:
            x, y = 0, y + height
        if y == len(sheet):
            write_sheet()
            sheet[:], sheet_number, y = 0, sheet_number + 1, 0
        sheet[y : y + height, x : x + width] = strip.image
        rows.append([sheet_number, x, y, width, height, strip.type, strip.group, strip.text])
        x += width
    write_sheet()
    write_json_lines(directory / INDEX_NAME, rows)
    return len(rows)
