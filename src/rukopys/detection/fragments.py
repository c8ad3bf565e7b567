"""Labeled fragments of centerline: measuring them, and merging those that continue each other."""

from dataclasses import dataclass

import numpy as np

from rukopys.arrays import FloatArray, LabelMap, Points
from rukopys.detection.maps import SEPARATOR_THRESHOLD, DetectorMaps
from rukopys.models.detector_channels import (
    ATTRIBUTE_STRIDE,
    LENGTH_UNIT,
    LINE_STRIDE,
    LOG_X_HEIGHT,
)

_MAX_GAP = 5.0  # x-heights


@dataclass(frozen=True)
class Fragment:
    """`centerline` and `x_height` are in pixels of the centerline map. `attributes` are means."""

    label: int
    centerline: Points
    x_height: float
    attributes: FloatArray
    confidence: float


def measure_fragments(label_map: LabelMap, maps: DetectorMaps) -> list[Fragment]:
    """Return one fragment per label, with pixels weighted by squared centerline probability."""
    pixels = np.flatnonzero(label_map != 0)  # much faster on booleans
    if not len(pixels):
        return []
    pixels = pixels[np.argsort(label_map.ravel()[pixels], kind="stable")]
    labels, starts = np.unique(label_map.ravel()[pixels], return_index=True)
    rows, columns = np.divmod(pixels, label_map.shape[1])
    weights = maps.centerline.ravel()[pixels].astype(float) ** 2
    stride_ratio = ATTRIBUTE_STRIDE // LINE_STRIDE
    attributes = maps.attributes[:, rows // stride_ratio, columns // stride_ratio] * weights
    means = np.add.reduceat(attributes, starts, axis=1) / np.add.reduceat(weights, starts)
    fragments = []
    for label, mean, start, end in zip(labels, means.T, starts, [*starts[1:], None], strict=True):
        xs, ys, pixel_weights = columns[start:end], rows[start:end], weights[start:end]
        column_weights = np.bincount(xs, pixel_weights)
        [filled] = column_weights.nonzero()
        mean_ys = np.bincount(xs, pixel_weights * ys)[filled] / column_weights[filled]
        x_height = float(np.exp(mean[LOG_X_HEIGHT].clip(-2, 3))) * LENGTH_UNIT / LINE_STRIDE
        centerline = np.column_stack((filled, mean_ys))
        confidence = float(pixel_weights.mean() ** 0.5)
        fragments.append(Fragment(int(label), centerline, x_height, mean, confidence))
    return fragments


def merge_fragments(label_map: LabelMap, maps: DetectorMaps) -> LabelMap:
    """Give one label to fragments that meet end to end with no separator between them."""
    fragments = measure_fragments(label_map, maps)
    if len(fragments) < 2:
        return label_map
    x_heights = np.array([fragment.x_height for fragment in fragments])
    left_ends = np.array([_get_first_point(f.centerline, f.x_height) for f in fragments])
    right_ends = np.array([_get_first_point(f.centerline[::-1], f.x_height) for f in fragments])
    # In x-heights. A row is the fragment on the left, and a column the one on the right.
    offsets = (left_ends - right_ends[:, None]).transpose(2, 0, 1)
    gaps, rises = offsets / ((x_heights + x_heights[:, None]) / 2)
    is_aligned = (gaps > -1) & (gaps < _MAX_GAP) & (np.abs(rises) < 0.6 + 0.1 * gaps.clip(0))
    is_aligned &= left_ends[:, 0] > left_ends[:, :1]
    costs = gaps + 4 * np.abs(rises)
    new_labels = np.arange(label_map.max() + 1, dtype=np.int32)
    has_successor, has_predecessor = set(), set()
    for left, right in np.argwhere(is_aligned)[np.argsort(costs[is_aligned])].tolist():
        if left in has_successor or right in has_predecessor:
            continue
        if _is_bridged(right_ends[left], left_ends[right], gaps[left, right], maps):
            has_successor.add(left)
            has_predecessor.add(right)
            is_right = new_labels == new_labels[fragments[right].label]
            new_labels[is_right] = new_labels[fragments[left].label]
    return new_labels.take(label_map)


def _get_first_point(centerline: Points, x_height: float) -> tuple[float, float]:
    """Return the first x, and y averaged over two x-heights."""
    return centerline[0, 0], float(centerline[: int(2 * x_height) + 1, 1].mean())


def _is_bridged(start: Points, end: Points, gap: float, maps: DetectorMaps) -> bool:
    """The wider the `gap` in x-heights, the higher the centerline probability must be across it."""
    step_count = int(abs(end[0] - start[0])) + 2
    columns, rows = np.linspace(start, end, step_count).round().astype(int).T
    is_separated = maps.separator[rows, columns].max() >= SEPARATOR_THRESHOLD
    return not is_separated and bool(maps.centerline[rows, columns].mean() > 0.2 + 0.03 * gap)
