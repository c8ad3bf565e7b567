"""Combining a PDF page's real text with the handwriting that was recognized around it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rukopys.document.page import Page
from rukopys.document.regions import Region, Word
from rukopys.geometry.boxes import compute_bounding_box
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.pdf_text import EmbeddedLine
from rukopys.layout.order_features import OrderItem
from rukopys.layout.reading_order import OrderModel
from rukopys.reader.identification import LanguageIdentifier

_MIN_CONFIDENCE = 0.3  # of a recognized line; a born-digital page's pictures give worse ones


def merge_embedded_text(
    page: Page,
    lines: Sequence[EmbeddedLine],
    order_model: OrderModel,
    identifier: LanguageIdentifier,
) -> Page:
    """Without handwriting, the PDF's own order is kept."""
    embedded = list(map(_build_region, lines))
    recognized = [
        each for each in page.regions if each.lines and each.confidence >= _MIN_CONFIDENCE
    ]
    regions = embedded + recognized
    script = identifier.identify_text(" ".join(region.text for region in regions))
    if recognized:
        order = order_model.compute_order(list(map(_build_item, regions)), script.is_right_to_left)
        regions = [regions[index] for index in order]
    return replace(
        page, regions=regions, language=script.language, is_right_to_left=script.is_right_to_left
    )


def _build_region(line: EmbeddedLine) -> Region:
    words = tuple(Word(word.text, tuple(word.box.tolist()), 1.0) for word in line)
    bbox = tuple(compute_bounding_box([word.bbox for word in words]).tolist())
    return Region(
        bbox, "printed", " ".join(word.text for word in words), 1.0, words, is_embedded=True
    )


def _build_item(region: Region) -> OrderItem:
    left, top, right, bottom = region.bbox
    height = region.lines[0].bbox[3] - region.lines[0].bbox[1] + 1
    centerline = np.array([[left, top + height / 2], [right + 1, top + height / 2]])
    return OrderItem(
        TextLine(centerline, height / 2.5), region.type, region.text, max(0, bottom - top - height)
    )
