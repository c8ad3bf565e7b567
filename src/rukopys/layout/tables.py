"""Arranging the lines inside a table into rows, columns and cells."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rukopys.arrays import IntArray, Points
from rukopys.detection.rules import Rules
from rukopys.geometry.boxes import compute_bounding_box
from rukopys.geometry.text_line import TextLine, deskew_lines
from rukopys.layout.rows import group_rows

type Grid = list[list[list[int]]]  # rows of cells, each with the indices of its lines

_MIN_RULE_COVERAGE = 0.45  # of the text's extent along the rule
_MAX_LINE_STEP = 1.6  # times the usual one within a cell
_MIN_NUMERIC_FRACTION = 0.7  # of the lines of column arithmetic


def arrange_cells(
    lines: Sequence[TextLine], texts: Sequence[str], rules: Rules, is_right_to_left: bool = False
) -> Grid:
    """Rules separate cells where there are any, and gaps and line breaks elsewhere."""
    centers = np.array([line.centerline.mean(axis=0) for line in lines])
    level_lines = _level_lines(lines, rules)
    text_rows = group_rows(level_lines, range(len(lines)))
    is_numeric = (
        np.mean([not any(map(str.isalpha, text)) for text in texts]) >= _MIN_NUMERIC_FRACTION
    )
    # Its rules are short, and those under its numbers do not separate rows.
    is_arithmetic = is_numeric and max(map(len, text_rows)) <= 2
    bands = _count_rules_before(centers, rules.vertical, 0 if is_arithmetic else _MIN_RULE_COVERAGE)
    columns, rows = _split_bands(level_lines, bands, text_rows), text_rows
    if not is_arithmetic:
        horizontal = [rule[:, ::-1] for rule in rules.horizontal]
        bands = _count_rules_before(centers[:, ::-1], horizontal, _MIN_RULE_COVERAGE)
        rows = _join_rows(level_lines, bands, columns)
    grid = [
        [
            [index for index in row if columns[index] == column]
            for column in range(columns.max() + 1)
        ]
        for row in rows
    ]
    return [row[::-1] for row in grid] if is_right_to_left else grid


def _count_rules_before(points: Points, rules: Sequence[Points], min_coverage: float) -> IntArray:
    """Return how many of the vertical `rules` have each point to their right, less the minimum.

    The pieces of a broken rule count once, because they separate the same points.
    """
    xs, ys = points.T
    lengths: dict[bytes, float] = defaultdict(float)
    for rule in rules:
        is_after = xs > np.interp(ys, rule[:, 1], rule[:, 0])
        overlap = min(rule[-1, 1], ys.max()) - max(rule[0, 1], ys.min())
        lengths[is_after.tobytes()] += max(0.0, overlap + 1)
    min_length = max(1.0, min_coverage * float(np.ptp(ys)))
    partitions = [
        np.frombuffer(key, bool) for key, length in lengths.items() if length >= min_length
    ]
    counts = np.sum([np.zeros(len(points), bool), *partitions], axis=0)
    return np.unique(counts, return_inverse=True)[1]


def _split_bands(
    lines: Sequence[TextLine], bands: IntArray, text_rows: list[list[int]]
) -> IntArray:
    """Return each line's column. A band has several if its lines often stand side by side."""
    columns, first_column = np.zeros(len(lines), int), 0
    center_xs = np.array([(line.left + line.right) / 2 for line in lines])
    for band in range(bands.max() + 1):
        rows = [part for row in text_rows if (part := [i for i in row if bands[i] == band])]
        # The widest rows define the columns, unless they are exceptions, such as a broken line.
        count = int(np.quantile(list(map(len, rows)), 0.66, method="higher"))
        full_rows = [row for row in rows if len(row) == count]
        edges = [
            np.median([lines[row[first]].right + lines[row[second]].left for row in full_rows]) / 2
            for first, second in pairwise(range(count))
        ]
        columns[bands == band] = first_column + np.searchsorted(edges, center_xs[bands == band])
        first_column += count
    return columns


def _join_rows(lines: Sequence[TextLine], bands: IntArray, columns: IntArray) -> list[list[int]]:
    """Join the rows of text between two horizontal rules, if rules separate most table rows."""
    groups = [
        group_rows(lines, np.flatnonzero(bands == band).tolist()) for band in range(bands.max() + 1)
    ]
    if len(groups) < 3:
        return [row for group in groups for row in group]
    is_single_line = np.mean([len(group) == 1 for group in groups]) >= 0.8
    steps = [
        lines[b[0]].mean_y - lines[a[0]].mean_y for group in groups for a, b in pairwise(group)
    ]
    max_step = _MAX_LINE_STEP * float(np.quantile(steps or [0], 0.3))
    rows: list[list[int]] = []
    for group in groups:
        rows.append(group[0])
        for previous, row in pairwise(group):
            # A rule that was missed leaves two rows of the table in one band.
            shares_column = set(columns[row]) & set(columns[rows[-1]])
            is_far = lines[row[0]].mean_y - lines[previous[0]].mean_y > max_step
            if shares_column and (is_single_line or is_far):
                rows.append(row)
            else:
                rows[-1] = rows[-1] + row
    return rows


def _level_lines(lines: Sequence[TextLine], rules: Rules) -> list[TextLine]:
    """Remove a table's skew and curl, which its long rules show better than its short lines."""
    box = compute_bounding_box(np.concatenate([line.centerline for line in lines]))
    long_rules = [
        rule
        for rule in rules.horizontal
        if min(rule[-1, 0], box[2]) - max(rule[0, 0], box[0]) > 0.7 * (box[2] - box[0])
    ]
    if not long_rules:
        return deskew_lines(lines)
    center_x, level_lines = (box[0] + box[2]) / 2, []
    levels = np.array([np.interp(center_x, *rule.T) for rule in long_rules])
    for line in lines:
        rule_ys = np.array([np.interp(line.centerline[:, 0], *rule.T) for rule in long_rules])
        nearest = np.abs(rule_ys.mean(axis=1) - line.mean_y).argmin()
        xs, ys = line.centerline.T
        level_lines.append(
            TextLine(np.c_[xs, ys - rule_ys[nearest] + levels[nearest]], line.x_height)
        )
    return level_lines
