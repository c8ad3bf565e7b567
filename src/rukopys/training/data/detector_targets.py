"""The detector's target maps for a page sample."""

from typing import NamedTuple

import cv2
import numpy as np

from rukopys.arrays import Boxes, ByteArray, FloatArray, GrayImage, IntArray, Points
from rukopys.datasets.samples import PageSample, RegionAnnotation
from rukopys.document.regions import BLOCK_TYPES, TEXT_TYPES
from rukopys.geometry.boxes import OUTWARD_SIGNS
from rukopys.models.detector_channels import (
    ATTRIBUTE_STRIDE,
    BLOCK_INSET,
    LENGTH_UNIT,
    LINE_STRIDE,
)

_SUBPIXEL_BITS = 4
_FOREIGN_BLOCK_WEIGHT = 0.25


class DetectorTargets(NamedTuple):
    """The first two are at `LINE_STRIDE`, and the others at `ATTRIBUTE_STRIDE`.

    lines: (4, height, width) centerline, separator, horizontal and vertical rules, up to 255.
    line_masks: (2, height, width); 0 where lines, and where rules, may exist without labels.
    lengths: (5, height, width) log x-height and margins, as in `detector_channels`.
    types: (height, width) indices into `TEXT_TYPES`.
    weights: (4, height, width) loss weights of the x-height, the margins, the type and the blocks.
    blocks: (len(BLOCK_TYPES), height, width) masks.
    """

    lines: ByteArray
    line_masks: ByteArray
    lengths: FloatArray
    types: ByteArray
    weights: FloatArray
    blocks: ByteArray


class _LineAttributes(NamedTuple):
    lengths: tuple[float, ...] = (0.0,) * 5
    type_index: int = 0
    weights: tuple[float, ...] = (0.0,) * 3


def draw_targets(page: PageSample, is_foreign: bool = False) -> DetectorTargets:
    """`is_foreign` marks another dataset, whose boxes and types follow other conventions."""
    shape = np.array(page.rgb.shape[:2])
    # Drawn at full size and downscaled, which gives soft edges without widening thin bands.
    centerline, separator, *rule_maps = maps = np.zeros((4, *shape), np.uint8)
    for rule in page.rules or ():
        is_vertical = int(np.ptp(rule, axis=0).argmax())
        cv2.polylines(
            rule_maps[is_vertical], [_to_fixed_point(rule)], False, 255, 4, shift=_SUBPIXEL_BITS
        )
    line_mask = np.ones(shape // LINE_STRIDE, np.uint8)
    label_map = np.zeros(shape // ATTRIBUTE_STRIDE, np.int32)
    blocks = np.zeros((len(BLOCK_TYPES), *label_map.shape), np.uint8)
    attributes = [_LineAttributes()]  # by label; 0 is the background
    has_cells = any(annotation.is_cell for annotation in page.annotations)
    for annotation in page.annotations:
        box = annotation.box
        if (box[:2] > shape[::-1]).any() or (box[2:] < 0).any():
            continue
        if not annotation.is_line:
            inset_box = box - BLOCK_INSET * OUTWARD_SIGNS
            _fill_box(blocks[BLOCK_TYPES.index(annotation.type)], inset_box / ATTRIBUTE_STRIDE, 1)
            if annotation.type == "table" and not has_cells:
                _fill_box(line_mask, box / LINE_STRIDE, 0)
            continue
        x_height = annotation.x_height
        half_width = float(np.clip(0.3 * x_height, 1.7, 5))
        _fill_polygon(centerline, _get_band(annotation, half_width, 0), 255)
        outline = _get_band(annotation, max(1.15 * x_height, 3 * half_width), 0.7 * x_height)
        thickness = round(1.3 * half_width)
        cv2.polylines(
            separator, [_to_fixed_point(outline)], True, 255, thickness, shift=_SUBPIXEL_BITS
        )
        band = _get_band(annotation, half_width + 1, 1)
        _fill_polygon(label_map, (band + 0.5) / ATTRIBUTE_STRIDE - 0.5, len(attributes))
        attributes.append(_get_line_attributes(annotation, is_foreign))
    separator[cv2.dilate(centerline, np.ones((3, 3), np.uint8)) > 0] = 0
    size = (shape[::-1] // LINE_STRIDE).tolist()
    lines = [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in maps]
    # Another dataset does not label its blocks, so its pages are only weak evidence against them.
    block_weight = _FOREIGN_BLOCK_WEIGHT if is_foreign else 1.0
    return DetectorTargets(
        np.array(lines),
        np.array([line_mask, line_mask * (page.rules is not None)]),
        np.array([line.lengths for line in attributes], np.float16).T[:, label_map],
        np.array([line.type_index for line in attributes], np.uint8)[label_map],
        np.array([(*line.weights, block_weight) for line in attributes], np.float16).T[
            :, label_map
        ],
        blocks,
    )


def _get_line_attributes(line: RegionAnnotation, is_foreign: bool) -> _LineAttributes:
    # The score weights a short line as much as a long one.
    weight = float(np.clip(15 * line.x_height / (np.ptp(line.points[:, 0]) + 1), 1, 4)) ** 0.7
    margin_weight = 0.0 if is_foreign else weight
    type_weight = 0.0 if is_foreign and line.type != "printed" else weight
    margins = line.margins.clip(0, 4 * line.x_height) / LENGTH_UNIT
    lengths = float(np.log(line.x_height / LENGTH_UNIT)), *margins.tolist()
    return _LineAttributes(
        lengths, TEXT_TYPES.index(line.type), (weight, margin_weight, type_weight)
    )


def _get_band(line: RegionAnnotation, half_width: float, overhang: float) -> Points:
    """Return the polygon around the centerline, extended by `overhang` pixels at each end."""
    points = line.points.copy()
    width = float(np.ptp(points[:, 0]))
    overhang += max(0.0, 1.2 * line.x_height - width) / 2  # widens a lone "1"
    points[0, 0] -= overhang
    points[-1, 0] += overhang
    offset = np.array([0, half_width - 0.5])
    return np.concatenate((points - offset, points[::-1] + offset))


def _to_fixed_point(points: Points) -> IntArray:
    return np.rint(points * (1 << _SUBPIXEL_BITS)).astype(np.int32)


def _fill_polygon(canvas: IntArray, polygon: Points, value: int) -> None:
    cv2.fillPoly(canvas, [_to_fixed_point(polygon)], value, shift=_SUBPIXEL_BITS)


def _fill_box(canvas: GrayImage, box: Boxes, value: int) -> None:
    left, top, right, bottom = box.round().clip(0).astype(int)
    canvas[top:bottom, left:right] = value
