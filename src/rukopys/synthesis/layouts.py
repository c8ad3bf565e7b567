"""Procedural layouts of page kinds that are rare among the labeled pages."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator

from rukopys.datasets.labels import Label, LabeledPage


def build_two_columns(rng: Generator, is_spread: bool | None = None) -> LabeledPage:
    """Two columns with an optional title, or a two-page spread. Labels are in reading order."""
    is_spread = rng.random() < 0.5 if is_spread is None else is_spread
    width, height = (1400, 1000) if is_spread else (1000, 1350)
    line_spacing = rng.uniform(34, 52)
    gutter, margin = line_spacing * rng.uniform(1.2, 3.2), rng.uniform(40, 80)
    top, labels = rng.uniform(50, 110), []
    if not is_spread and rng.random() < 0.5:
        labels.append(Label((0.25 * width, top, 0.75 * width, top + line_spacing)))
        top += 1.6 * line_spacing
    center_x = width * rng.uniform(0.47, 0.53)
    for left, right in ((margin, center_x - gutter / 2), (center_x + gutter / 2, width - margin)):
        bottom = height * rng.uniform(0.6, 0.92)
        offset = line_spacing * rng.random()
        for y in np.arange(
            top + offset if rng.random() < 0.5 else top, bottom, line_spacing
        ).tolist():
            width_fraction = rng.uniform(0.3, 0.9) if rng.random() < 0.15 else 1
            indent = line_spacing if rng.random() < 0.1 else 0
            line_right = left + width_fraction * (right - left)
            labels.append(Label((left + indent, y, line_right, y + line_spacing)))
    source = "school" if is_spread else "archive"
    return LabeledPage(Path("columns"), (width, height), source, labels)


def build_worked_problems(rng: Generator) -> LabeledPage:
    """Formulas, some side by side. Boxes two rows high get stacked fractions."""
    line_spacing = rng.uniform(36, 56)
    y, labels = rng.uniform(30, 100), []
    while y < 1250:
        height = line_spacing * (rng.uniform(1.8, 2.3) if rng.random() < 0.45 else 1)
        x = rng.uniform(30, 200)
        while x < 750:
            right = min(x + rng.uniform(200, 700), 970)
            is_formula = height > line_spacing or rng.random() < 0.6
            labels.append(
                Label((x, y, right, y + height), "formula" if is_formula else "handwritten")
            )
            x = right + line_spacing * rng.uniform(1, 8)
        y += height * rng.uniform(0.85, 1.1)
    source = str(rng.choice(["school", "university"]))
    return LabeledPage(Path("problems"), (1000, 1400), source, labels)


def build_register(rng: Generator) -> LabeledPage:
    """Numbered entries in ruled columns, with a date or an amount beside each."""
    line_spacing = rng.uniform(34, 52)
    edges = np.cumsum([rng.uniform(20, 90), rng.uniform(80, 150), rng.uniform(380, 540), 210])
    gap = line_spacing * rng.uniform(0.05, 0.9)
    number_shift = rng.choice([0, rng.uniform(-0.4, 0.7)])  # line spacings
    y, entry_number, labels = rng.uniform(50, 150), int(rng.integers(1, 400)), []
    while y < 1150:
        number_y = y + line_spacing * number_shift * rng.uniform(0.5, 1)
        labels.append(
            Label(
                (edges[0], number_y, edges[1] - gap, number_y + line_spacing),
                text=f"{entry_number}.",
            )
        )
        row_count = rng.integers(1, 5)
        for row in range(row_count):
            is_last_row = row == row_count - 1
            width_fraction = rng.uniform(0.3, 1) if is_last_row else 1
            right = edges[1] + width_fraction * (edges[2] - gap - edges[1])
            labels.append(Label((edges[1], y, right, y + line_spacing)))
            if rng.random() < (0.8 if is_last_row else 0.2):
                day, month, year = rng.integers((1, 1, 1880), (29, 13, 2000))
                text = str(rng.choice([f"{day}.{month}.{year} р.", f"{year} крб.", ""]))
                labels.append(Label((edges[2], y, edges[3], y + line_spacing), text=text))
            y += line_spacing
        y += line_spacing * rng.uniform(0, 1)
        entry_number += 1
    return LabeledPage(Path("register"), (1000, 1400), "register", labels)


def build_answer_grid(rng: Generator) -> LabeledPage:
    """Narrow columns of short test answers, and then prose. Labels are in reading order."""
    line_spacing, row_count = rng.uniform(36, 60), int(rng.integers(4, 16))
    x, top, labels = rng.uniform(40, 200), rng.uniform(60, 300), list[Label]()
    separator, letters = rng.choice([". ", ") ", " - ", " "]), rng.choice(["абвг", "АБВГД"])
    for _ in range(rng.integers(1, 6)):
        width = line_spacing * rng.uniform(1.5, 2.6)
        for y in (top + line_spacing * np.arange(row_count if x + width < 980 else 0)).tolist():
            text = f"{len(labels) + 1}{separator}{rng.choice(list(letters))}"
            labels.append(Label((x, y, x + width, y + line_spacing), text=text))
        x += width + line_spacing * rng.uniform(0.7, 3)
    if rng.random() < 0.2:  # numbered across, not down
        boxes = sorted((label.bbox for label in labels), key=lambda box: box[1])
        labels = [replace(label, bbox=box) for label, box in zip(labels, boxes, strict=True)]
    prose_top = top + (row_count + rng.uniform(0, 2)) * line_spacing
    labels += _build_prose(rng, prose_top, rng.uniform(600, 1330), line_spacing)
    return LabeledPage(Path("answers"), (1000, 1400), _sample_source(rng), labels)


def build_block_page(rng: Generator, block_type: str | None = None) -> LabeledPage:
    """A wide table, graph or image between lines of prose. Labels are in reading order."""
    block_type = block_type or str(rng.choice(["table", "graph", "image"], p=[0.6, 0.3, 0.1]))
    line_spacing, top = rng.uniform(36, 56), rng.uniform(40, 600)
    bottom = min(top + line_spacing * rng.uniform(4, 24 if block_type == "table" else 12), 1370)
    box = rng.uniform(20, 150), top, rng.uniform(650 if block_type == "table" else 400, 980), bottom
    labels = _build_prose(rng, rng.uniform(40, 500), top - 1.2 * line_spacing, line_spacing)
    labels.append(Label(box, block_type))
    labels += _build_prose(rng, bottom + 0.4 * line_spacing, rng.uniform(600, 1330), line_spacing)
    return LabeledPage(Path(block_type), (1000, 1400), _sample_source(rng), labels)


def build_prose_page(rng: Generator) -> LabeledPage:
    line_spacing = rng.uniform(34, 60)
    labels = _build_prose(rng, rng.uniform(60, 150), rng.uniform(700, 1300), line_spacing)
    return LabeledPage(Path("prose"), (1000, 1400), _sample_source(rng), labels)


def build_list_page(rng: Generator) -> LabeledPage:
    """Items after their numbers, which may stand apart, or rows of an unruled table."""
    line_spacing, left, labels = rng.uniform(34, 56), rng.uniform(30, 120), list[Label]()
    is_table, first_number = rng.random() < 0.35, int(rng.integers(1, 20))
    edges = np.sort(np.r_[left, left + line_spacing * rng.uniform(1.4, 3), 950])
    if is_table:
        edges = np.linspace(left, rng.uniform(600, 950), rng.integers(3, 6))
    y, is_numbered = rng.uniform(40, 300), not is_table or rng.random() < 0.5
    for number in range(first_number, first_number + int(rng.integers(3, 16))):
        for column, (start, end) in enumerate(pairwise(edges.tolist())):
            width = rng.uniform(0.4, 0.85) * (end - start)
            width = min(width, line_spacing * rng.uniform(1, 4)) if is_table else width
            text = f"{number}." if is_numbered and not column else ""
            labels.append(Label((start, y, start + width, y + line_spacing), text=text))
        for _ in range(0 if is_table else rng.integers(3)):
            y += line_spacing
            labels.append(Label((edges[1], y, rng.uniform(400, 950), y + line_spacing)))
        y += line_spacing
    return LabeledPage(Path("list"), (1000, int(y) + 100), _sample_source(rng), labels)


def build_margin_notes(rng: Generator) -> LabeledPage:
    """A column of prose, and then the notes beside it."""
    line_spacing, width = rng.uniform(34, 52), rng.uniform(560, 720)
    left, note_left = (40, width + 70) if rng.random() < 0.5 else (960 - width, 30)
    ys = np.arange(80, rng.uniform(400, 1300), line_spacing).tolist()
    labels = [Label((left, y, left + width, y + line_spacing)) for y in ys]
    top = rng.uniform(80, max(81, ys[-1] - 3 * line_spacing))
    for y in (top + 0.8 * line_spacing * np.arange(rng.integers(2, 5))).tolist():
        labels.append(
            Label((note_left, y, note_left + (890 - width) * rng.uniform(0.6, 1), y + line_spacing))
        )
    return LabeledPage(Path("notes"), (1000, 1400), "archive", labels)


def _build_prose(rng: Generator, top: float, bottom: float, line_spacing: float) -> list[Label]:
    left, right, labels = rng.uniform(50, 120), rng.uniform(860, 950), []
    for y in np.arange(top, bottom, line_spacing).tolist():
        indent = line_spacing * (rng.random() < 0.15)
        line_right = rng.uniform(350, right) if rng.random() < 0.25 else right
        labels.append(Label((left + indent, y, line_right, y + line_spacing)))
    return labels


def _sample_source(rng: Generator) -> str:
    return str(rng.choice(["school", "school", "university", "archive"]))
