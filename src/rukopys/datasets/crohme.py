"""CROHME: formulas as pen strokes in InkML files, with LaTeX labels."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from lxml import etree

from rukopys.arrays import Points
from rukopys.datasets.strips import Strip, crop_strip
from rukopys.errors import DatasetError, MalformedFileError
from rukopys.geometry.text_line import TextLine, measure_ink_band
from rukopys.lines.crops import ImageLine
from rukopys.text.normalization import LATEX_SYMBOLS, normalize_text

_X_HEIGHT, _MARGIN = 30, 90  # pixels
_MAX_SIZE = np.array([90, 15]) * _X_HEIGHT
_MAX_SHARED_LENGTH = 6  # characters; a longer formula of the held-out set is not trained on
_OPERATORS = set("=+-<>≤≥≠±×÷→·≈∈")
_ALIASES = {r"\lt": "<", r"\gt": ">", r"\prime": "'", r"\ldots": "...", r"\cdots": "..."} | {
    f"\\{name}": f"{name} " for name in ("sin", "cos", "tan", "log", "lim", "ln")
}
_IGNORED_COMMANDS = re.compile(
    r"\\(left|right)(?![a-z])|\\(mbox|mathrm|limits|[bB]igg?)|\\[!, ]|\$"
)


def read_crohme(directory: Path) -> Iterator[Strip]:
    """The test set of 2016 is held out: a file is in it if its path has `test` and `2016`."""
    paths = [path for path in sorted(directory.rglob("[!.]*")) if path.suffix.lower() == ".inkml"]
    if not paths:
        raise DatasetError(f"{directory}: no .inkml files")
    names = {path: str(path.relative_to(directory)).lower() for path in paths}
    held_out = {path for path, name in names.items() if "test" in name and "2016" in name}
    held_out_texts = {_parse_inkml(path)[0] for path in held_out}
    rng = np.random.default_rng(0)
    for path in (path for path in paths if path not in held_out):
        text, strokes = _parse_inkml(path)
        is_leak = text in held_out_texts and len(text) > _MAX_SHARED_LENGTH
        is_usable = text and strokes and not is_leak and not set(text) & set("\\{}\n")
        if is_usable and (line := _draw_strokes(strokes, int(rng.integers(2, 5)))):
            yield Strip(crop_strip(line), text, "formula")


def _parse_inkml(path: Path) -> tuple[str, list[Points]]:
    """Some published files are empty or have invalid bytes, so the parser recovers what it can."""
    content = path.read_bytes()
    parser = etree.XMLParser(recover=True, resolve_entities=False)
    if not content.strip() or (root := etree.fromstring(content, parser)) is None:
        return "", []
    try:
        strokes = [
            np.array([point.split()[:2] for point in trace.text.split(",") if point.strip()], float)
            for trace in root.iterfind("{*}trace")
            if trace.text and trace.text.strip()
        ]
    except ValueError as error:
        raise MalformedFileError(f"{path}: a trace is not a list of x y points") from error
    return _flatten_latex(root.findtext("{*}annotation[@type='truth']") or ""), strokes


def _flatten_latex(latex: str) -> str:
    """Fold as the metric does, with spaces around top-level operators, as RUKOPYS has them."""
    tokens = re.findall(r"\\[a-zA-Z]+|\\.|\S", _IGNORED_COMMANDS.sub(" ", latex))[::-1]

    def parse_atom(is_script: bool) -> str:
        token = tokens.pop() if tokens else ""
        if token == "{":
            return parse_group(is_script)
        if token == r"\frac":
            return f"{parse_atom(is_script)}/{parse_atom(is_script)}"
        if token in ("^", "_"):
            return token + parse_atom(True)
        return _ALIASES.get(token) or LATEX_SYMBOLS.get(token, token)

    def parse_group(is_script: bool) -> str:
        text = ""
        while tokens and tokens[-1] != "}":
            atom = parse_atom(is_script)
            is_binary = atom in _OPERATORS and text.rstrip()[-1:] not in {"", *_OPERATORS, *"(["}
            text += f" {atom} " if is_binary and not is_script else atom
        del tokens[-1:]
        return text

    return normalize_text(parse_group(False).replace("^'", "'"), "formula")


def _draw_strokes(strokes: list[Points], thickness: int) -> ImageLine | None:
    """Return None for a formula that is too tall or too long to be one line."""
    stroke_height = np.percentile([np.ptp(stroke[:, 1]) for stroke in strokes], 70)
    points, scale = np.concatenate(strokes), 1.35 * _X_HEIGHT / (stroke_height + 1e-6)
    size = np.ptp(points, axis=0) * scale + 2 * _MARGIN
    if (size > _MAX_SIZE).any():
        return None
    width, height = size.astype(int)
    # The last point is repeated, so that a stroke of one point is drawn.
    scaled = ((np.r_[each, each[-1:]] - points.min(axis=0)) * scale + _MARGIN for each in strokes)
    polylines = [np.rint(16 * stroke).astype(np.int32) for stroke in scaled]
    ink = np.zeros((height, width), np.uint8)
    cv2.polylines(ink, polylines, False, 255, thickness, cv2.LINE_AA, 4)
    center_y, band_height = measure_ink_band(ink.sum(axis=1))
    extent = 2 * (max(center_y, height - center_y) - _MARGIN)
    x_height = max(float(np.clip(band_height, 0.85 * _X_HEIGHT, 1.6 * _X_HEIGHT)), extent / 3.7)
    centerline = np.array([[_MARGIN, center_y], [width - _MARGIN + 2, center_y]])
    return ImageLine(255 - ink, TextLine(centerline, x_height))
