"""Assembling detections and transcriptions into regions, in pixels of the original image."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from rukopys.arrays import Boxes, IntArray
from rukopys.decoding.transcription import LineTranscription
from rukopys.detection.detector import BlockDetection, DetectionResult, LineDetection
from rukopys.detection.rules import Rules
from rukopys.document.paragraphs import join_words
from rukopys.document.regions import BoundingBox, Polyline, Region, Word
from rukopys.geometry.boxes import compute_bounding_box, compute_coverage, get_box_corners
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.page_image import RotatedImage
from rukopys.layout.arithmetic import find_arithmetic
from rukopys.layout.order_features import OrderItem
from rukopys.layout.reading_order import OrderModel
from rukopys.layout.tables import arrange_cells
from rukopys.lines.crops import CROP_END_MARGIN

_BASELINE_OFFSET = 0.5  # x-heights below the centerline
_MIN_TABLE_LINE_COUNT = 3
_MAX_CAPTION_LENGTH = 25  # x-heights; a longer line is prose that a picture's box overlaps


class _LocatedRegion(NamedTuple):
    """A region, and the line that stands for it in the rotated image, as in `OrderItem`."""

    line: TextLine
    region: Region
    depth: float = 0.0


@dataclass(frozen=True)
class PageAssembler:
    image: RotatedImage
    order_model: OrderModel
    is_right_to_left: bool = False

    def assemble_regions(
        self, detections: DetectionResult, transcriptions: Sequence[LineTranscription]
    ) -> list[Region]:
        """Return regions in reading order. A block absorbs the lines inside it."""
        lines = [
            _LocatedRegion(detection.line, _build_line_region(self.image, detection, transcription))
            for detection, transcription in zip(detections.lines, transcriptions, strict=True)
            if transcription.text.strip(".,")  # a lone dot is a speck
        ]
        x_height = float(np.median([item.line.x_height for item in lines])) if lines else 10.0
        blocks, rules = [], detections.rules
        for block in _add_arithmetic(detections, [each.text for each in transcriptions]):
            is_inner = np.array([_is_inside(item.line, block, rules) for item in lines], bool)
            inner = list(compress(lines, is_inner))
            if block.type == "table" and len(inner) < _MIN_TABLE_LINE_COUNT:
                continue
            lines = list(compress(lines, ~is_inner))
            # A block is ordered as if it were its own first line.
            first_line = TextLine(
                get_box_corners(block.box)[:2] + np.array([0, 1.5 * x_height]), x_height
            )
            region = self._build_block_region(block, inner, rules)
            blocks.append(_LocatedRegion(first_line, region, block.box[3] - first_line.mean_y))
        return self._order_regions(blocks + lines)

    def _order_regions(self, located: Sequence[_LocatedRegion]) -> list[Region]:
        items = [
            OrderItem(line, region.type, region.text, depth) for line, region, depth in located
        ]
        order = self.order_model.compute_order(items, self.is_right_to_left)
        return [located[index].region for index in order]

    def _build_block_region(
        self, block: BlockDetection, inner: list[_LocatedRegion], rules: Rules
    ) -> Region:
        bbox = _to_bbox(self.image.map_to_original(get_box_corners(block.box)))
        if block.type != "table":
            return Region(bbox, block.type, children=tuple(self._order_regions(inner)))
        lines, regions = [item.line for item in inner], [item.region for item in inner]
        grid = arrange_cells(lines, [each.text for each in regions], rules, self.is_right_to_left)
        rows = tuple(tuple(_join_lines([regions[i] for i in cell]) for cell in row) for row in grid)
        text = "\n".join(
            " | ".join(cell.text if cell else "" for cell in row).strip() for row in rows
        )
        return Region(bbox, "table", text, _compute_mean_confidence(regions), rows=rows)


def _add_arithmetic(detections: DetectionResult, texts: list[str]) -> list[BlockDetection]:
    """A calculation's lines bound it better than a block's mask does, unless that is far larger."""
    blocks = list(detections.blocks)
    for box in find_arithmetic(detections.lines, texts, detections.rules):
        coverages = compute_coverage(np.reshape([block.box for block in blocks], (-1, 4)), box)
        if not any(
            compute_coverage(box, block.box) > 0.7 and coverage < 0.35
            for block, coverage in zip(blocks, coverages, strict=True)
        ):
            blocks = [*compress(blocks, coverages < 0.35), BlockDetection("table", box)]
    return blocks


def _is_inside(line: TextLine, block: BlockDetection, rules: Rules) -> bool:
    if block.type != "table" and line.right - line.left > _MAX_CAPTION_LENGTH * line.x_height:
        return False
    low, high = block.box[:2] - line.x_height, block.box[2:] + np.array([line.x_height, 0])
    is_inside = ((line.centerline > low) & (line.centerline < high)).all(axis=1)
    return bool(is_inside.mean() > 0.8) and not _passes_rule(line, block.box, rules)


def _passes_rule(line: TextLine, box: Boxes, rules: Rules) -> bool:
    """A line that runs past the end of a column rule is above or below the table."""
    for rule in rules.vertical:
        x, (top, bottom) = np.interp(line.mean_y, rule[:, 1], rule[:, 0]), rule[[0, -1], 1]
        is_long = min(bottom, box[3]) - max(top, box[1]) > 0.65 * (box[3] - box[1])
        if is_long and line.left + 4 * line.x_height < x < line.right - 4 * line.x_height:
            return True
    return False


def _join_lines(lines: list[Region]) -> Region | None:
    """Return a table's cell."""
    if len(lines) < 2:
        return lines[0] if lines else None
    bbox = tuple(compute_bounding_box([line.bbox for line in lines]).tolist())
    words = join_words(lines)
    text = " ".join(word.text for word in words)
    return Region(
        bbox, lines[0].type, text, _compute_mean_confidence(lines), words, children=tuple(lines)
    )


def _compute_mean_confidence(lines: list[Region]) -> float:
    return round(float(np.mean([line.confidence for line in lines])), 3)


def _build_line_region(
    image: RotatedImage, detection: LineDetection, transcription: LineTranscription
) -> Region:
    line, (left, top, right, bottom) = detection.line, detection.box
    xs, ys = line.centerline.T
    y_offsets = top - ys.min(), _BASELINE_OFFSET * line.x_height, bottom - ys.max()
    margin = CROP_END_MARGIN * line.x_height
    fractions = [(span.start, span.end) for span in transcription.spans]
    word_xs = np.interp(fractions, (0, 1), (line.left - margin, line.right + margin))
    outline_xs = np.linspace(left, right, 2 + len(xs) // 5)
    edge_xs = np.concatenate((word_xs.ravel(), outline_xs, xs)).clip(left, right)
    points = np.empty((3, len(edge_xs), 2))  # on the top edge, the baseline and the bottom edge
    points[..., 0], points[..., 1] = edge_xs, np.add.outer(y_offsets, line.interpolate_y(edge_xs))
    edges = image.map_to_original(points)
    word_edges, line_edges = edges[:, : word_xs.size].reshape(3, -1, 2, 2), edges[:, word_xs.size :]
    word_boxes = np.hstack((word_edges.min(axis=(0, 2)), word_edges.max(axis=(0, 2)))).tolist()
    words = tuple(
        Word(span.text, tuple(bbox), span.confidence, _to_polyline(baseline), span.alternatives)
        for span, bbox, baseline in zip(transcription.spans, word_boxes, word_edges[1], strict=True)
    )
    top_edge, baseline, bottom_edge = line_edges[:, : len(outline_xs)]
    return Region(
        _to_bbox(line_edges),
        transcription.type,
        transcription.text,
        transcription.confidence,
        words,
        _to_polyline(baseline),
        _to_polyline(np.concatenate((top_edge, bottom_edge[::-1]))),
        latex=transcription.latex,
    )


def _to_bbox(points: IntArray) -> BoundingBox:
    return tuple(compute_bounding_box(points).tolist())


def _to_polyline(points: IntArray) -> Polyline:
    return tuple((x, y) for x, y in points.tolist())
