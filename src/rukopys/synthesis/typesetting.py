"""Arranging words into a line of prose or a formula. Lengths are in x-heights."""

import re

import numpy as np
from numpy.random import Generator

from rukopys.arrays import Points
from rukopys.synthesis.drawing import Drawing, GlyphRenderer
from rukopys.text import formula_structure as structure
from rukopys.text.normalization import normalize_text

_ARGUMENT = r"\{([^{}]*)\}"
_TERM = r"\d+(?:[,.]\d+)?[a-zху]?|[a-zA-Zху]"
_FORMULA_TOKEN = re.compile(
    rf"\\frac{_ARGUMENT}{_ARGUMENT}"
    rf"|(?<![\w,.^])({_TERM})/({_TERM})(?![\w^]|[,.]\d)"
    rf"|√(?:{_ARGUMENT}|(\d+|\w))"
    rf"|([_^])(?:{_ARGUMENT}|(-?\d+|\S))"
    r"|([^\W_]+|.)"
)
_OPERATORS = "=+-·:<>≤≥≈→×÷±⇒≠"
_QUOTE_PAIRS = (('"', '"'), ("„", '"'), ("«", "»"))


def get_formula_characters(markup: str) -> set[str]:
    """Return the characters that `typeset_formula` will render."""
    return set(re.sub(r"\\frac|[{}^_]", "", markup))


def stack_fractions(markup: str) -> str:
    r"""Rewrite each simple `a/b` as `\frac{a}{b}`."""
    return _FORMULA_TOKEN.sub(
        lambda match: rf"\frac{{{match[3]}}}{{{match[4]}}}" if match[3] else match[0], markup
    )


def mark_structure(markup: str) -> str:
    """Return a formula's label with structure markers, or "" if they would change the label."""
    marked = normalize_text(_insert_markers(markup), "formula")
    return marked if structure.remove_markers(marked) == normalize_text(markup, "formula") else ""


def _insert_markers(markup: str) -> str:
    def mark_token(match: re.Match[str]) -> str:
        numerator, denominator, _, _, radicand, short_radicand, mark, *scripts, _ = match.groups()
        if numerator is not None:
            fraction = f"{_insert_markers(numerator)}/{_insert_markers(denominator)}"
            return f"{structure.FRACTION_START}{fraction}{structure.FRACTION_END}"
        argument = radicand or short_radicand or scripts[0] or scripts[1] or ""
        if len(argument) < 2:
            return match[0]
        end = structure.SCRIPT_END if mark else structure.ROOT_END
        return f"{mark or '√'}{_insert_markers(argument)}{end}"

    return _FORMULA_TOKEN.sub(mark_token, markup)


def typeset_line(markup: str, line_type: str, renderer: GlyphRenderer, rng: Generator) -> Drawing:
    typeset = typeset_formula if line_type == "formula" else typeset_prose
    drawing = typeset(markup, renderer, rng)
    if len(markup) < 4 and not renderer.style.is_printed and rng.random() < 0.12:
        return _encircle_drawing(drawing, rng)
    return drawing


def typeset_prose(text: str, renderer: GlyphRenderer, rng: Generator) -> Drawing:
    """Space-separated words. `~~word~~` is struck out."""
    drawing, style = Drawing(), renderer.style
    x = 0.0
    opening, closing = _QUOTE_PAIRS[rng.integers(len(_QUOTE_PAIRS))]
    text = re.sub(r'"(?=\w)', opening, re.sub(r'(?<=\S)"(?!\w)', closing, text))
    if rng.random() < 0.6:
        text = text.replace(" - ", " – ")
    words = text.split()
    log_space_sigma = 0.05 if style.is_printed else 0.25
    noise = rng.normal(0, 1, (len(words), 3))
    for word, (space_noise, y_noise, scale_noise) in zip(words, noise, strict=True):
        piece = renderer.render_word(word.replace("~~", ""))
        if "~~" in word:
            piece.strokes += _draw_strikeout(piece.width, rng)
        elif rng.random() < 0.008:  # an underline
            piece.strokes.append(np.array([[0, -0.35], [piece.width, rng.uniform(-0.6, -0.2)]]))
        scale = float(np.exp(0.07 * style.jitter * scale_noise))
        drawing.add_drawing(piece, x, 0.08 * style.jitter * y_noise, scale)
        # Writers often leave little space after punctuation. The label still has one.
        is_tight = word[-1] in ",.;:)" and not style.is_printed and rng.random() < 0.35
        space_width = style.space_width * np.exp(log_space_sigma * space_noise)
        x = drawing.width + space_width * (0.4 if is_tight else 1)
    return drawing


def typeset_formula(markup: str, renderer: GlyphRenderer, rng: Generator) -> Drawing:
    r"""Plain text with `\frac{a}{b}`, `√{a}`, `^{a}` and `_{a}`, none nested in its own kind."""
    drawing, style = Drawing(), renderer.style
    gap = rng.uniform(0.1, 0.2) if style.is_printed else rng.uniform(0.2, 0.55)
    operator_gap = rng.uniform(0, 0.45)
    joins_variables = rng.random() < 0.3
    x, subscript_x = 0.0, None
    for match in _FORMULA_TOKEN.finditer(markup):
        numerator, denominator = match.groups()[:2]
        radicand, short_radicand, script_mark, script, short_script, plain = match.groups()[4:]
        y, scale, padding = 0.0, 1.0, 0.0
        if plain == " ":
            # Labels put spaces around operators by convention, whatever the gap on the paper.
            context = markup[max(0, match.start() - 1) : match.end() + 1]
            x += 0.1 if set(context) & set(_OPERATORS) else 0.5 * style.space_width
            continue
        if numerator is not None:
            piece = _typeset_fraction(numerator, denominator, renderer, rng)
        elif script_mark:
            piece = typeset_formula(script or short_script or "", renderer, rng)
            y = rng.uniform(0.9, 1.6) if script_mark == "^" else rng.uniform(-0.7, -0.2)
            scale, x = rng.uniform(0.5, 0.8), x - gap / 2
            if script_mark == "^" and subscript_x is not None:  # stack it over the subscript
                x = subscript_x + rng.uniform(0, 0.4)
        elif radicand is not None or short_radicand:
            piece = typeset_formula(radicand or short_radicand or "", renderer, rng)
            piece = _add_radical(piece, rng)
        elif not joins_variables and re.search("[a-z].", match[0]):
            piece = Drawing()
            for letter in match[0]:
                letter_x = piece.width + 0.7 * gap if piece.width else 0.0
                piece.add_drawing(renderer.render_word(letter), letter_x)
        else:
            piece = renderer.render_word(match[0])
            padding = operator_gap if match[0] in _OPERATORS else 0.0
        drawing.add_drawing(piece, x + padding, y + rng.normal(0, 0.08) * style.jitter, scale)
        subscript_x = x if script_mark == "_" else None
        x = drawing.width + gap + padding
    return drawing


def _encircle_drawing(drawing: Drawing, rng: Generator) -> Drawing:
    """Draw a ring, as around an exercise number or a grade."""
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, rng.uniform(5.8, 7), 10)
    radii = np.array([drawing.width / 2 + 0.8, 1.45]) * rng.normal(1, 0.04, (10, 2))
    result = Drawing(width=drawing.width + 1.6)
    result.add_drawing(drawing, 0.8)
    center = np.array([result.width / 2, 0.8])
    result.strokes.append(np.c_[np.cos(angles), np.sin(angles)] * radii + center)
    return result


def _typeset_fraction(
    numerator: str, denominator: str, renderer: GlyphRenderer, rng: Generator
) -> Drawing:
    top, bottom = (typeset_formula(part, renderer, rng) for part in (numerator, denominator))
    scale = rng.uniform(0.7, 1.0)
    width = scale * max(top.width, bottom.width) + rng.uniform(0.2, 0.8)
    drawing = Drawing([np.array([[0, 0.65], [width, rng.normal(0.65, 0.07)]])], width=width)
    drawing.add_drawing(top, (width - scale * top.width) / 2, rng.uniform(0.9, 1.2), scale)
    bottom_y = rng.uniform(0.1, 0.4) - 1.7 * scale
    drawing.add_drawing(bottom, (width - scale * bottom.width) / 2, bottom_y, scale)
    return drawing


def _add_radical(radicand: Drawing, rng: Generator) -> Drawing:
    top, width = rng.uniform(1.9, 2.3), radicand.width + 1.1
    corners = np.array([[0, 0.9], [0.35, -0.1], [0.7, top], [width, top + rng.normal(0, 0.1)]])
    drawing = Drawing([np.repeat(corners, 2, axis=0)], width=width)
    drawing.add_drawing(radicand, 1.0)
    return drawing


def _draw_strikeout(width: float, rng: Generator) -> list[Points]:
    xs = np.linspace(-0.2, width + 0.2, 4)
    return [np.c_[xs, rng.normal(0.5, 0.17, 4)] for _ in range(rng.integers(1, 4))]
