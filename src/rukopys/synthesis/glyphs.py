"""Letter shapes for the pen: built-in stroke templates, and letters recorded from real writers."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rukopys.arrays import Points
from rukopys.files import read_json_lines

_SMALL_CAPITALS = "ВГДЄЖЗИЙКЛМНОПСТХЦЧШЩЬЮЯ"  # their block form also serves as the lowercase
_X_HEIGHT_LETTERS = "агежиклмнопстхчшыьэюя"
_DESCENDER_LETTERS = "друцщ"
_LETTERS_ENDING_LEFT = "бэзйфъ"


@dataclass(frozen=True)
class Glyph:
    """Control points of one letter, in x-heights, y up, with its body starting at x = 0.

    The pen arrives through `lead_in`, draws `strokes`, and leaves through `lead_out`, which is
    None for a letter that never joins the next. `marks` are dots and bars.
    """

    strokes: tuple[Points, ...]
    marks: tuple[Points, ...]
    lead_in: Points
    lead_out: Points | None
    width: float


type GlyphSet = dict[str, list[Glyph]]  # the variants of each character, the commonest first


class Templates(NamedTuple):
    cursive: GlyphSet
    block: GlyphSet
    fast_cursive: GlyphSet


@cache
def load_templates() -> Templates:
    glyph_sets: dict[str, GlyphSet] = {style: defaultdict(list) for style in "cbh"}
    for character, style, *tokens in _read_templates("templates") + _read_templates(
        "templates-other"
    ):
        glyph_sets[style][character].append(_parse_template(tokens))
        if style == "b" and character in _SMALL_CAPITALS:
            glyph_sets[style][character.lower()].append(_parse_template(tokens, (0.065, 0.054)))
    return Templates(*map(dict, glyph_sets.values()))


def get_common_characters() -> set[str]:
    """Return the characters that have templates, except those of one other language."""
    return {character for character, *_ in _read_templates("templates")}


def _read_templates(name: str) -> list[list[str]]:
    lines = files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def load_recorded_glyphs(path: Path) -> dict[tuple[str, str], GlyphSet]:
    """Return the letters of each (writer, session), deslanted and scaled like the templates."""
    recordings: dict[tuple[str, str], dict[str, list[Points]]] = defaultdict(dict)
    for _, row in read_json_lines(path):
        points = np.array(row["xy"], float) * np.array([1, -1])
        strokes = np.split(points, row["inferred_stroke_starts"][1:])
        recordings[row["writer"], row["session"]][row["text"]] = strokes
    return {key: _normalize_recording(letters) for key, letters in recordings.items()}


def _build_glyph(
    strokes: list[Points], marks: list[Points], lead_in: Points, lead_out: Points | None
) -> Glyph:
    points = np.concatenate(strokes + marks if lead_out is None else strokes)
    # Descender loops and ascender flags may overhang the neighboring letters.
    body = points[(points[:, 1] > -0.15) & (points[:, 1] < 1.25)]
    if len(body) < 0.6 * len(points):
        body = points
    origin = np.array([body[:, 0].min(), 0])
    return Glyph(
        tuple(stroke - origin for stroke in strokes),
        tuple(mark - origin for mark in marks),
        lead_in - origin,
        None if lead_out is None else lead_out - origin,
        float(np.ptp(body[:, 0])),
    )


def _parse_template(tokens: list[str], scale: tuple[float, float] = (0.1, 0.1)) -> Glyph:
    """The header of templates.txt defines the syntax."""
    current: list[Points] = []
    paths: dict[str, list[list[Points]]] = {"|": [current], "+": []}
    leads: dict[str, list[Points]] = {"<": [], ">": []}
    for token in tokens:
        if token in paths:
            current = []
            paths[token].append(current)
        else:
            point = np.array(token.strip("<>!").split(","), float) * np.array(scale)
            leads.get(token[0], current).extend([point] * (2 if token.endswith("!") else 1))
    strokes, marks = ([np.array(path) for path in paths[kind]] for kind in "|+")
    lead_out = np.array(leads[">"]) if leads[">"] else None
    return _build_glyph(strokes, marks, np.array(leads["<"]).reshape(-1, 2), lead_out)


def _normalize_recording(letters: dict[str, list[Points]]) -> GlyphSet:
    reference = [letters[letter] for letter in _X_HEIGHT_LETTERS if letter in letters]
    x_height = np.median([np.ptp(np.concatenate(strokes)[:, 1]) for strokes in reference])
    long_strokes = [stroke for strokes in reference for stroke in strokes if len(stroke) > 3]
    steps = np.concatenate([stroke[3:] - stroke[:-3] for stroke in long_strokes])
    downstroke = steps[-steps[:, 1] > np.abs(steps[:, 0])].sum(axis=0)
    deslant = np.array([[1, 0], [-downstroke[0] / downstroke[1], 1]])
    glyphs = {}
    for letter, recorded in letters.items():
        strokes = [stroke @ deslant for stroke in recorded]
        points = np.concatenate(strokes)
        origin, (width, height) = points.min(axis=0), np.ptp(points, axis=0)
        if height < 0.4 * x_height or not 0.12 < width / height < 2.3:
            continue  # a failed recording
        bottom, top = _get_vertical_span(letter, height / x_height)
        scale, offset = (top - bottom) / height, np.array([0, bottom])
        strokes = [_resample_stroke((stroke - origin) * scale + offset) for stroke in strokes]
        end_x, end_y = strokes[-1][-1]
        ends_low_right = end_y < 1.1 and end_x > 0.5 * width * scale
        can_join = letter.isalpha() and letter not in _LETTERS_ENDING_LEFT and ends_low_right
        no_lead = np.empty((0, 2))
        glyphs[letter] = [_build_glyph(strokes, [], no_lead, no_lead if can_join else None)]
    return glyphs


def _get_vertical_span(letter: str, height: float) -> tuple[float, float]:
    """Return the (bottom, top) to scale to. The writers followed the form's guides only loosely."""
    if letter in _X_HEIGHT_LETTERS + "ъ" or (letter == "з" and height < 1.4):
        return 0, 1
    if letter in _DESCENDER_LETTERS + "з":
        return 1 - float(np.clip(height, 1.4, 1.6 if letter in "цщ" else 2.2)), 1
    if letter == "ф":
        return -0.9, 1.2
    if letter in "ЦЩ":
        return -0.4, 1.8
    return 0, 1.6 if letter.isdigit() or letter in "йё" else float(np.clip(height, 1.5, 2))


def _resample_stroke(stroke: Points) -> Points:
    """Reduce a track to the templates' density, with more points where the pen was slow."""
    stroke = gaussian_filter1d(stroke, 1.0, axis=0, mode="nearest")
    step_lengths = np.hypot(*np.diff(stroke, axis=0).T)
    parameter = np.concatenate(([0], np.cumsum(np.sqrt(step_lengths))))
    knots = np.linspace(0, parameter[-1], max(2, int(step_lengths.sum() / 0.22)))
    return np.stack([np.interp(knots, parameter, axis) for axis in stroke.T], axis=1)
