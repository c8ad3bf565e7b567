"""Axis-aligned boxes as (left, top, right, bottom)."""

import numpy as np
from numpy.typing import ArrayLike

from rukopys.arrays import Boxes, FloatArray, Points

MIN_MATCHING_IOU = 0.5
OUTWARD_SIGNS = np.array([-1.0, -1.0, 1.0, 1.0])  # the direction in which each edge grows a box


def get_box_corners(box: ArrayLike) -> Points:
    """Return the (4, 2) corners, clockwise from the top left."""
    left, top, right, bottom = np.asarray(box, float)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)


def compute_bounding_box(points: ArrayLike) -> Boxes:
    """Return the (4,) box around (..., 2) `points`, in their dtype."""
    flat = np.reshape(points, (-1, 2))
    return np.concatenate((flat.min(axis=0), flat.max(axis=0)))


def compute_iou_matrix(first_boxes: ArrayLike, second_boxes: ArrayLike) -> FloatArray:
    """Return the (len(first_boxes), len(second_boxes)) intersections over union."""
    first = np.asarray(first_boxes, float).reshape(-1, 1, 4)
    second = np.asarray(second_boxes, float).reshape(1, -1, 4)
    intersection = _compute_intersections(first, second)
    union = _compute_areas(first) + _compute_areas(second) - intersection
    return np.divide(intersection, union, out=np.zeros_like(intersection), where=union > 0)


def compute_coverage(boxes: Boxes, cover: Boxes) -> FloatArray:
    """Return the fraction of each of (n, 4) `boxes` that lies inside the box `cover`."""
    return _compute_intersections(boxes, cover) / np.maximum(_compute_areas(boxes), 1e-9)


def match_boxes(true_boxes: ArrayLike, predicted_boxes: ArrayLike) -> list[tuple[int, int, float]]:
    """Match boxes greedily and one to one. Returns (true index, predicted index, IoU) tuples."""
    ious = compute_iou_matrix(true_boxes, predicted_boxes)
    is_candidate = ious >= MIN_MATCHING_IOU
    order = np.argsort(-ious[is_candidate], kind="stable")
    matches, matched_truths, matched_predictions = [], set(), set()
    for true_index, predicted_index in np.argwhere(is_candidate)[order].tolist():
        if true_index not in matched_truths and predicted_index not in matched_predictions:
            matched_truths.add(true_index)
            matched_predictions.add(predicted_index)
            matches.append((true_index, predicted_index, float(ious[true_index, predicted_index])))
    return matches


def _compute_intersections(first: Boxes, second: Boxes) -> FloatArray:
    top_left = np.maximum(first[..., :2], second[..., :2])
    return (np.minimum(first[..., 2:], second[..., 2:]) - top_left).clip(0).prod(axis=-1)


def _compute_areas(boxes: Boxes) -> FloatArray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)
