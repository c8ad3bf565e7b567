"""Finding where two columns or pages touch, from the lines that do stop there."""

from collections.abc import Sequence

import numpy as np

from rukopys.arrays import Points
from rukopys.detection.fragments import Fragment

# In x-heights.
_MIN_COLUMN_WIDTH, _START_TOLERANCE, _END_TOLERANCE, _OVERHANG = 15, 3.0, 8.0, 4.0
_MIN_LINE_COUNT = 4  # that start at a gutter, and that end before it


def find_gutter(fragments: Sequence[Fragment]) -> Points | None:
    """Return the two ends of a vertical cut that some lines wrongly run across, if there is one."""
    if len(fragments) < 3 * _MIN_LINE_COUNT:
        return None
    x_height = float(np.median([fragment.x_height for fragment in fragments]))
    ends = np.array([fragment.centerline[[0, -1]].ravel() for fragment in fragments]) / x_height
    lefts, left_ys, rights, right_ys = ends[ends[:, 2] - ends[:, 0] > _MIN_COLUMN_WIDTH].T
    best_count, gutter = 0, None
    for x in lefts.tolist():
        starts = (lefts >= x) & (lefts < x + _START_TOLERANCE)
        stops = (rights > x - _END_TOLERANCE) & (rights < x + _START_TOLERANCE)
        if min(starts.sum(), stops.sum()) < _MIN_LINE_COUNT:
            continue
        # The columns must be side by side, not one above the other.
        side_ys = left_ys[lefts >= x], right_ys[rights < x + _START_TOLERANCE]
        top, bottom = max(ys.min() for ys in side_ys), min(ys.max() for ys in side_ys)
        # A column's last line may itself be fused, if the other column goes on below it.
        bottom = min(bottom + 1.5 * _OVERHANG, max(ys.max() for ys in side_ys))
        crosses = (lefts < x - _START_TOLERANCE) & (rights > x + 2 * _START_TOLERANCE)
        crossing_ys = (left_ys + right_ys)[crosses] / 2
        is_inner = (crossing_ys > top) & (crossing_ys < bottom)
        # A heading across both columns is centered. Two fused lines start at the margin.
        is_at_margin = lefts[crosses] < np.median(lefts[stops]) + _START_TOLERANCE
        count = int(starts.sum() + stops.sum())
        if 0 < (is_inner & is_at_margin).sum() <= count and count > best_count:
            cut_x = (np.median(lefts[starts]) + np.quantile(rights[stops], 0.75)) / 2
            best_count = count
            gutter = np.array([[cut_x, top - _OVERHANG], [cut_x, bottom + _OVERHANG / 2]])
    return None if gutter is None else gutter * x_height
