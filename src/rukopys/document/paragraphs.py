"""Grouping a page's regions into paragraphs, headings and list items, with running text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rukopys.document.regions import BLOCK_TYPES, Region, Word

_LIST_MARKER = re.compile(r"([-•·*]|\d{1,3}[.)]|[^\W\d]\))(\s|$)")
_SENTENCE_END = re.compile(r"[.!?:;…][\"')»”]*$")
_HYPHENATED = re.compile(r"[^\W\d]-$")
# A hyphen beside these belongs to the word, as in "будь-який" and "хто-небудь".
_HYPHENATED_FIRST_PARTS = {"будь", "казна", "хтозна", "бозна", "кое", "self"}
_HYPHENATED_LAST_PARTS = {"небудь", "нибудь", "таки"}
_MAX_HEADING_WORD_COUNT = 8


@dataclass(frozen=True)
class Paragraph:
    """Consecutive regions that are read as a unit.

    type: `paragraph`, `heading`, `list_item`, `formula`, `annotation`, or a block's type.
    region_indices: into the page's regions.
    words: of the running text. A word that was hyphenated across lines is whole, and has the box
        of its first part.
    """

    type: str
    region_indices: tuple[int, ...]
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


class _Extent(NamedTuple):
    """A line in reading direction and in line heights, whichever way the page is turned."""

    start: float
    end: float
    y: float


def group_paragraphs(regions: Sequence[Region], is_right_to_left: bool = False) -> list[Paragraph]:
    extents, paragraphs = _measure_extents(regions, is_right_to_left), []
    is_prose = [each.type in ("handwritten", "printed") and bool(each.text) for each in regions]
    marks = [index for index, region in enumerate(regions) if region.type == "annotation"]
    prose = [index for index in range(len(regions)) if is_prose[index]]
    steps = [extents[second].y - extents[first].y for first, second in pairwise(prose)]
    line_spacing = float(np.median([step for step in steps if step > 0.4] or [1.0]))
    margins = {index: _find_margins(extents[index], [extents[i] for i in prose]) for index in prose}
    groups: list[list[int]] = []
    # A mark beside a line does not end its paragraph.
    for index in (index for index in range(len(regions)) if regions[index].type != "annotation"):
        last = groups[-1][-1] if groups else index
        pair = (regions[last].text, regions[index].text), (extents[last], extents[index])
        if (
            groups
            and is_prose[last]
            and is_prose[index]
            and _is_continued(*pair, margins[last], line_spacing)
        ):
            groups[-1].append(index)
        else:
            groups.append([index])
    for group in sorted(groups + [[index] for index in marks]):
        first, lines = group[0], [line for index in group for line in regions[index].lines]
        words = join_words(lines, is_running=regions[first].type not in BLOCK_TYPES)
        kind = regions[first].type
        if is_prose[first]:
            kind = _classify_prose(words, [extents[index] for index in group], margins[first])
        if words or kind in BLOCK_TYPES:
            paragraphs.append(Paragraph(kind, tuple(group), words))
    return paragraphs


def _measure_extents(regions: Sequence[Region], is_right_to_left: bool) -> list[_Extent]:
    baselines = [each.baseline for each in regions if len(each.baseline) > 1]
    along = sum((np.subtract(line[-1], line[0]) for line in baselines), np.array([1e-3, 0]))
    along /= np.hypot(*along)
    axes = np.array([-along if is_right_to_left else along, [-along[1], along[0]]])
    outlines = [np.reshape(each.polygon or each.bbox, (-1, 2)) @ axes.T for each in regions]
    unit = max(1.0, float(np.median([np.ptp(points[:, 1]) for points in outlines] or [1])))
    return [
        _Extent(points[:, 0].min() / unit, points[:, 0].max() / unit, points[:, 1].mean() / unit)
        for points in outlines
    ]


def _find_margins(line: _Extent, lines: list[_Extent]) -> tuple[float, float]:
    """Return where the nearby lines of this line's column start and end."""
    column = [
        other
        for other in lines
        if abs(other.y - line.y) < 8 and other.start <= line.end and other.end >= line.start
    ]
    return min(other.start for other in column), max(other.end for other in column)


def _is_continued(
    texts: tuple[str, str],
    extents: tuple[_Extent, _Extent],
    margins: tuple[float, float],
    line_spacing: float,
) -> bool:
    """`margins` are those of the first line."""
    (first_text, second_text), (first, second) = texts, extents
    step, is_lowercase = (second.y - first.y) / line_spacing, second_text[0].islower()
    if _HYPHENATED.search(first_text) and second_text[0].isalpha():
        return True
    if abs(step) < 0.5:  # a number before its item, or a line in pieces
        return second.start - first.end < 3 or bool(_LIST_MARKER.fullmatch(first_text))
    is_open = not _SENTENCE_END.search(first_text)
    if _LIST_MARKER.match(second_text) and not (is_open and second_text[0] == "-"):
        return False
    if is_open and is_lowercase:
        return step < 2.5
    is_full = margins[1] - first.end < max(1.5, 0.15 * (margins[1] - margins[0]))
    return is_full and 0 < step < 1.6 and second.start - min(first.start, margins[0] + 1) < 0.6


def _classify_prose(
    words: Sequence[Word], extents: list[_Extent], margins: tuple[float, float]
) -> str:
    text = " ".join(word.text for word in words)
    indent, spare = extents[0].start - margins[0], margins[1] - extents[0].end
    is_centered = min(indent, spare) > max(1.2, 0.35 * max(indent, spare))
    is_short = len(extents) == 1 and len(words) <= _MAX_HEADING_WORD_COUNT
    is_title = sum(map(str.isalpha, text)) > 3 and not text[0].islower() and text[-1] not in ",;"
    if is_short and is_title and (is_centered or text.isupper()):
        return "heading"
    return "list_item" if _LIST_MARKER.match(text) else "paragraph"


def join_words(lines: Sequence[Region], is_running: bool = True) -> tuple[Word, ...]:
    """Return the words of `lines`. In running text, a hyphenated word is made whole."""
    words: list[Word] = []
    for line in lines:
        new = list(line.words) or [
            Word(text, line.bbox, line.confidence) for text in line.text.split()
        ]
        if is_running and words and new and _HYPHENATED.search(words[-1].text):
            first, second = words.pop(), new[0]
            confidence = round(first.confidence * second.confidence, 3)
            text = join_hyphenated(first.text, second.text)
            new[0] = replace(first, text=text, confidence=confidence, alternatives=())
        words += new
    return tuple(words)


def join_hyphenated(first: str, second: str) -> str:
    """Join the parts of a word, where `first` ends its line with a hyphen."""
    stem, second = first[:-1], second.removeprefix("-")  # some writers repeat the hyphen
    is_compound = (
        (second[:1].isupper() and not stem.isupper())
        or stem.lower() in _HYPHENATED_FIRST_PARTS
        or second.rstrip(".,;:!?") in _HYPHENATED_LAST_PARTS
    )
    return first + second if is_compound else stem + second


def split_list_marker(text: str) -> tuple[str, str]:
    """Return a list item's marker, such as `2.` or `-`, and the rest."""
    match = _LIST_MARKER.match(text)
    return (match[1], text[match.end() :]) if match else ("", text)
