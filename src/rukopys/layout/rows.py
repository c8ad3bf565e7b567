"""Grouping lines into rows."""

from collections.abc import Sequence

from rukopys.geometry.text_line import TextLine, deskew_lines


def normalize_direction(lines: Sequence[TextLine], is_right_to_left: bool) -> list[TextLine]:
    """Deskew `lines`, and mirror them if needed, so that x increases in the reading direction."""
    deskewed = deskew_lines(lines)
    return [line.mirror() for line in deskewed] if is_right_to_left else deskewed


def group_rows(lines: Sequence[TextLine], indices: Sequence[int]) -> list[list[int]]:
    """Group `indices` into rows of side-by-side lines, sorted by y and then by x."""
    rows: list[list[int]] = []
    for index in sorted(indices, key=lambda index: lines[index].mean_y):
        line = lines[index]
        for row in reversed(rows[-2:]):
            if _is_beside(line, [lines[other] for other in row]):
                row.append(index)
                break
        else:
            # A short line under a skewed one can have the smaller mean y: compare at equal x.
            position = len(rows)
            while position and any(_is_above(line, lines[other]) for other in rows[position - 1]):
                position -= 1
            rows.insert(position, [index])
    return [sorted(row, key=lambda index: lines[index].left) for row in rows]


def _compare_lines(first: TextLine, second: TextLine) -> tuple[float, float]:
    """Return the horizontal overlap, and `first`'s y minus `second`'s where they are nearest."""
    left, right = max(first.left, second.left), min(first.right, second.right)
    x = (left + right) / 2
    return right - left, float(first.interpolate_y(x) - second.interpolate_y(x))


def _is_above(line: TextLine, other: TextLine) -> bool:
    overlap, dy = _compare_lines(line, other)
    return overlap > 0 and dy < 0


def _is_beside(line: TextLine, row: list[TextLine]) -> bool:
    overlap, dy, x_height = max((*_compare_lines(line, other), other.x_height) for other in row)
    return overlap < min(x_height, line.x_height) and abs(dy) < 0.55 * (x_height + line.x_height)
