"""Detecting a page's lines and blocks. Results are in pixels of the given image."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import cv2
import numpy as np

from rukopys.arrays import Boxes, IntArray, LogProbs, RgbImage, sigmoid
from rukopys.detection.bands import predict_in_bands
from rukopys.detection.fragments import Fragment, measure_fragments
from rukopys.detection.graph import label_lines_by_graph
from rukopys.detection.gutters import find_gutter
from rukopys.detection.maps import DetectorMaps, prepare_detector_input
from rukopys.detection.rules import Rules
from rukopys.detection.watershed import label_lines_by_watershed
from rukopys.document.regions import BLOCK_TYPES
from rukopys.geometry.boxes import (
    OUTWARD_SIGNS,
    compute_bounding_box,
    compute_coverage,
    compute_iou_matrix,
)
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.operations import compute_area_scale
from rukopys.models import detector_channels as channels
from rukopys.models.backends.network import Network
from rukopys.models.backends.selection import open_network
from rukopys.models.manifest import Manifest
from rukopys.options import LineMethod

_LINE_LABELERS = {
    LineMethod.WATERSHED: label_lines_by_watershed,
    LineMethod.GRAPH: label_lines_by_graph,
}
# X-heights in input pixels of the network. Outside the first range, a second pass rescales the
# page into the second.
ACCEPTED_X_HEIGHTS, _TARGET_X_HEIGHTS = (5.5, 15.0), (9.0, 11.0)
_MAX_SECOND_PASS_ZOOM = 2.2
_MAX_FIRST_PASS_SCALE = 2.0  # keeps a small image, such as one line, from becoming page-sized
_MIN_BLOCK_AREA = 28**2  # input pixels
_GRID_TOLERANCE = 6  # map pixels


@dataclass(frozen=True)
class LineDetection:
    """`type_log_probs` has one entry for each of `TEXT_TYPES`."""

    line: TextLine
    box: Boxes
    type_log_probs: LogProbs


@dataclass(frozen=True)
class BlockDetection:
    """`type` is one of `BLOCK_TYPES`."""

    type: str
    box: Boxes


@dataclass(frozen=True)
class DetectionResult:
    maps: DetectorMaps
    lines: list[LineDetection]
    blocks: list[BlockDetection]

    @property
    def rules(self) -> Rules:
        return self.maps.rules.scale(channels.LINE_STRIDE / self.maps.scale)

    @property
    def text_lines(self) -> list[TextLine]:
        return [detection.line for detection in self.lines]

    @property
    def boxes(self) -> list[Boxes]:
        """The lines' boxes, then the blocks'."""
        return [line.box for line in self.lines] + [block.box for block in self.blocks]


@dataclass(frozen=True)
class Detector:
    """The network sees a page at `side` ** 2 pixels."""

    network: Network
    side: int
    line_method: LineMethod = LineMethod.WATERSHED
    accepted_x_heights: tuple[float, float] = ACCEPTED_X_HEIGHTS

    @classmethod
    def load(cls, model_directory: Path, device: str, line_method: LineMethod) -> "Detector":
        side = Manifest.read(model_directory, "detector").config["side"]
        network = open_network(model_directory, "detector", device, prefers_int8=True)
        return cls(network, side, line_method)

    def detect_layout(self, rgb: RgbImage) -> DetectionResult:
        scale = min(compute_area_scale(rgb.shape, self.side), _MAX_FIRST_PASS_SCALE)
        result = self._detect_at_scale(rgb, scale)
        if not result.lines:
            return result
        x_height = _compute_median_x_height(result.text_lines) * scale
        if self.accepted_x_heights[0] < x_height < self.accepted_x_heights[1]:
            return result
        del result  # before the larger maps are allocated
        zoom = float(np.clip(x_height, *_TARGET_X_HEIGHTS)) / x_height
        return self._detect_at_scale(rgb, scale * min(zoom, _MAX_SECOND_PASS_ZOOM))

    def _detect_at_scale(self, rgb: RgbImage, scale: float) -> DetectionResult:
        line_logits, attributes = predict_in_bands(self.network, prepare_detector_input(rgb, scale))
        maps = DetectorMaps.from_logits(line_logits[0], attributes[0], scale)
        label_lines = _LINE_LABELERS[self.line_method]
        fragments = measure_fragments(label_lines(maps), maps)
        if (gutter := find_gutter(fragments)) is not None:
            maps.cut_lines([gutter])
            fragments = measure_fragments(label_lines(maps), maps)
        box_limits = np.tile(rgb.shape[1::-1], 2)
        blocks = _find_blocks(maps, box_limits)
        tables = [
            block.box * scale / channels.LINE_STRIDE for block in blocks if block.type == "table"
        ]
        lines = [_build_line(f, scale, box_limits) for f in fragments if not _is_noise(f, tables)]
        lines = [line for line in lines if (line.box[2:] - line.box[:2]).min() > 2]
        return DetectionResult(maps, lines, blocks)


def _is_noise(fragment: Fragment, tables: list[Boxes]) -> bool:
    """A faint short fragment is a speck, except in a table, where it is likely a lone digit."""
    length, point = len(fragment.centerline) / fragment.x_height, fragment.centerline[0]
    is_in_table = any(((box[:2] < point) & (point < box[2:])).all() for box in tables)
    return length < 0.7 or (length < 3 and fragment.confidence < 0.6 and not is_in_table)


def _build_line(fragment: Fragment, scale: float, box_limits: IntArray) -> LineDetection:
    """Smooth and resample `fragment`, and convert it from map pixels to page pixels."""
    xs, ys = fragment.centerline.T
    columns = np.arange(xs[0], xs[-1] + 1)
    dense_ys = np.interp(columns, xs, ys)[None]
    sigma = fragment.x_height
    smooth_ys = cv2.GaussianBlur(dense_ys, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)[0]
    knots = np.linspace(xs[0], xs[-1], max(2, int(len(columns) / fragment.x_height / 1.5)))
    factor = channels.LINE_STRIDE / scale
    centerline = (np.c_[knots, np.interp(knots, columns, smooth_ys)] + 0.5) * factor - 0.5
    margins = fragment.attributes[channels.MARGINS].clip(0) * channels.LENGTH_UNIT / scale
    box = (compute_bounding_box(centerline) + OUTWARD_SIGNS * margins).clip(0, box_limits)
    logits = fragment.attributes[channels.TYPE_LOGITS]
    line = TextLine(centerline, fragment.x_height * factor)
    return LineDetection(line, box, logits - np.logaddexp.reduce(logits))


def _find_blocks(maps: DetectorMaps, box_limits: IntArray) -> list[BlockDetection]:
    probabilities = sigmoid(maps.attributes[channels.BLOCK_LOGITS])
    is_block = probabilities.sum(axis=0) > 0.5
    count, label_map, statistics, _ = cv2.connectedComponentsWithStats(is_block.view(np.uint8))
    blocks = []
    for label in range(1, count):
        left, top, width, height, area = statistics[label]
        if area * channels.ATTRIBUTE_STRIDE**2 < _MIN_BLOCK_AREA:
            continue
        mean_probabilities = probabilities[:, label_map == label].mean(axis=1)
        if mean_probabilities.sum() > 0.7:
            box = np.array([left, top, left + width, top + height]) * channels.ATTRIBUTE_STRIDE
            box = (box + channels.BLOCK_INSET * OUTWARD_SIGNS) / maps.scale
            block_type = BLOCK_TYPES[mean_probabilities.argmax()]
            blocks.append(BlockDetection(block_type, box.clip(0, box_limits)))
    for grid in maps.rules.find_grids(_GRID_TOLERANCE):
        box = (grid * channels.LINE_STRIDE + channels.BLOCK_INSET / 2 * OUTWARD_SIGNS) / maps.scale
        blocks = _add_table(blocks, box.clip(0, box_limits))
    return blocks


def _add_table(blocks: list[BlockDetection], box: Boxes) -> list[BlockDetection]:
    """A grid of rules bounds a table better than a mask does, unless most rules were missed."""
    boxes = np.reshape([block.box for block in blocks], (-1, 4))
    ious, coverages = compute_iou_matrix(boxes, box)[:, 0], compute_coverage(boxes, box)
    for block, iou in zip(blocks, ious, strict=True):
        is_chart = block.type != "table" and iou > 0.4  # a chart has a grid too
        if is_chart or (iou < 0.4 and compute_coverage(box, block.box) > 0.8):
            return blocks
    return [*compress(blocks, (coverages < 0.5) & (ious < 0.2)), BlockDetection("table", box)]


def _compute_median_x_height(lines: list[TextLine]) -> float:
    """Each line is weighted by its length."""
    return float(np.median([line.x_height for line in lines for _ in line.centerline]))
