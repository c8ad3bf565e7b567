"""Editing real Russian words into Ukrainian-looking ones, with letters and marks that they lack.

Cursive и is two downstrokes and і is one, so removing the columns between the two and adding a dot
gives an і in real ink. A bar through с gives є. Lengths are in pixels of a stored strip.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.signal import find_peaks

from rukopys.arrays import FloatArray, GrayImage, Points
from rukopys.datasets.strips import STORED_HEIGHT, STRIP_HALF_HEIGHT, Strip
from rukopys.files import JsonObject
from rukopys.imaging.operations import shear_image
from rukopys.synthesis.formulas import choose_text
from rukopys.synthesis.glyphs import load_templates
from rukopys.text.normalization import normalize_text

EDITABLE_LETTERS = "ис"
_CENTER_Y = STORED_HEIGHT / 2
_X_HEIGHT = _CENTER_Y / STRIP_HALF_HEIGHT


def locate_letters(strip: Strip, letter_xs: FloatArray) -> JsonObject | None:
    """Return the `slant`, and as `letters` [text index, left x, right x] for each editable one."""

    def compute_profile(slant: float) -> FloatArray:
        return shear_image(strip.image, slant)[23:33].mean(axis=0)

    slants = np.arange(-0.3, 1.15, 0.1).tolist()
    slant = max(slants, key=lambda slant: (compute_profile(slant) ** 2).sum())
    strokes = find_peaks(compute_profile(slant), height=85, prominence=35, distance=4)[0]
    letters, letter_width = [], np.ptp(letter_xs) / (len(letter_xs) - 1)
    for index, (character, x) in enumerate(zip(strip.text, letter_xs, strict=True)):
        preceding = strokes[(strokes <= x + 2) & (strokes > x - 0.5 * letter_width)]
        if character == "и" and len(strokes) > 1:
            pair = np.abs((strokes[:-1] + strokes[1:]) / 2 - x).argmin()
            left, right = strokes[pair : pair + 2]
            if left - 1 <= x <= right + 1 and 0.3 < (right - left) / letter_width < 0.75:
                letters.append([index, int(left), int(right)])
        elif character == "с" and len(preceding):
            letters.append([index, int(preceding[-1]), int(preceding[-1] + 0.5 * letter_width)])
    return {"slant": round(slant, 1), "letters": letters} if letters else None


def edit_letters(strip: Strip, locations: JsonObject, rng: Generator) -> Strip:
    """`locations` is the result of `locate_letters`."""
    image, text, slant = strip.image, list(strip.text), locations["slant"]

    def draw_mark(x: float, height: float, length: float, angle: float) -> GrayImage:
        start = np.array([x + slant * height, _CENTER_Y - height])
        end = start + length * np.array([np.cos(angle), np.sin(angle)])
        return _draw_strokes(image, [np.array([start, end])], rng)

    for index, left, right in reversed(locations["letters"]):
        width = right - left
        if text[index] == "с" and rng.random() < 0.1:
            length = width * rng.uniform(0.7, 1.1)
            image, text[index] = (
                draw_mark(left, rng.normal(0, 0.8), length, rng.normal(0, 0.15)),
                "є",
            )
        elif text[index] == "и" and rng.random() < 0.75:
            cut_xs = left + slant * (_CENTER_Y - np.arange(STORED_HEIGHT)[:, None])
            is_before_cut = np.arange(image.shape[1] - width) < cut_xs
            image = np.where(is_before_cut, image[:, :-width], image[:, width:])
            text[index] = "ї" if rng.random() < 0.12 else "і"
            x, height = left + rng.normal(0.5, 1.8), rng.uniform(10, 17)
            dot_offsets = [-2.5, 3] if text[index] == "ї" else [0] * (rng.random() < 0.93)
            for offset in dot_offsets:
                length = 0.5 + 3.5 * rng.random() ** 2
                image = draw_mark(x + offset, height, length, rng.uniform(-1.5, 1.2))
    return replace(strip, image=image, text="".join(text))


def add_punctuation(strip: Strip, rng: Generator) -> Strip:
    """Draw a mark after a word, or an opening quote before it."""
    is_opening = rng.random() < 0.12
    mark = choose_text('"„„«' if is_opening else ',,,,,...;;::""»-?!', rng)
    variants = load_templates().block.get(mark) or load_templates().cursive[mark]
    glyph, scale = variants[rng.integers(len(variants))], _X_HEIGHT * rng.uniform(0.7, 1.15)
    padding = int(glyph.width * scale) + 5
    image = np.pad(strip.image, ((0, 0), (padding, 0) if is_opening else (0, padding)))
    ink_columns = np.flatnonzero(image[20:36].max(axis=0) > 130)
    if not len(ink_columns):
        return strip
    x = ink_columns[0] - padding + 2 if is_opening else ink_columns[-1] + rng.uniform(1.5, 5)
    origin = np.array([x, _CENTER_Y + _X_HEIGHT / 2 + rng.normal(0, 1.2)])
    to_pixels = scale * np.array([[1, 0], [rng.normal(0.3, 0.25), -1]])
    strokes = [
        (stroke + rng.normal(0, 0.03, stroke.shape)) @ to_pixels + origin
        for stroke in (*glyph.strokes, *glyph.marks)
    ]
    text = normalize_text(mark + strip.text if is_opening else strip.text + mark)
    return replace(strip, image=_draw_strokes(image, strokes, rng), text=text)


def _draw_strokes(image: GrayImage, strokes: list[Points], rng: Generator) -> GrayImage:
    layer = np.zeros(image.shape, np.uint8)
    # The last point is repeated, so that a stroke of one point is drawn.
    polylines = [np.rint(16 * np.r_[stroke, stroke[-1:]]).astype(np.int32) for stroke in strokes]
    cv2.polylines(layer, polylines, False, 255, 1, cv2.LINE_AA, 4)
    layer = cv2.GaussianBlur(layer, (0, 0), rng.uniform(0.5, 1.0))
    gain = rng.uniform(150, 270) / max(1, int(layer.max()))
    return np.maximum(image, cv2.convertScaleAbs(layer, alpha=gain))
