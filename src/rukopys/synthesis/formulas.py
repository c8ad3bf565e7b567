"""Sampling formula markup for `typeset_formula`."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase

from numpy.random import Generator

from rukopys.text.normalization import LATEX_SYMBOLS, SUBSCRIPTS, SUPERSCRIPTS

_VARIABLES = [*ascii_lowercase * 2, *ascii_uppercase, *"xxxxyyyzzabnαβγθλμπφω"]
_UNITS = ["", "", "", " (см)", " (км)", " (грн)", " (кг)", " г", " м/с", " (год)", ";"]


def choose_text(texts: Sequence[str], rng: Generator) -> str:
    """Choose uniformly from a list, or from the characters of a string. Returns "" if empty."""
    return texts[int(rng.integers(len(texts)))] if texts else ""


def simplify_formula(text: str) -> str:
    """Reduce LaTeX and Unicode notation to what `typeset_formula` supports."""
    text = re.sub(r"~~.*?~~\{(.*?)\}|~~(.*?)~~", lambda match: match[1] or match[2] or "", text)
    for mark, table in (("^", SUPERSCRIPTS), ("_", SUBSCRIPTS)):
        for run in sorted(re.findall(f"[{''.join(table)}]+", text), key=len, reverse=True):
            script = "".join(table[character] for character in run)
            text = text.replace(run, f"{mark}{{{script}}}")
    text = re.sub(r"\\text\{([^{}]*)\}|\\left|\\right(?!arrow)", r"\1", text)
    text = re.sub(r"\^\{?\\circ\}?", "°", text)
    text = re.sub(r"\\[a-zA-Z]+", lambda match: LATEX_SYMBOLS.get(match[0], match[0]), text)
    text = re.sub(r"\\(sin|cos|tan|cot|log|ln|lg|lim)", r"\1 ", text)
    text = re.sub(r"([_^√])\{(\w)\}(?!\d)", r"\1\2", text)
    return re.sub("[*∗⋅‧∙]", "·", text).replace("−", "-").replace("∆", "Δ").strip()


def randomize_digits(text: str, rng: Generator) -> str:
    """Usually replace the digits outside scripts, so that numbers cannot be memorized."""
    if rng.random() < 0.35:
        return text
    return re.sub(r"(?<![_^{])\d", lambda _: str(rng.integers(10)), text)


def randomize_variables(text: str, rng: Generator) -> str:
    """Textbooks mostly use x and y. Pupils use every letter, and add subscripts."""
    if rng.random() < 0.35:
        return text
    names = {letter: choose_text(_VARIABLES, rng) for letter in ascii_lowercase}
    has_subscripts = rng.random() < 0.4 and "_" not in text

    def rename_variable(match: re.Match[str]) -> str:
        if len(match[0]) > 1:
            return match[0]
        if has_subscripts and rng.random() < 0.7:
            return f"{names[match[0]]}_{choose_text('0112234ijkn', rng)}"
        return names[match[0]]

    return re.sub(r"\\frac|sin|cos|tan|cot|log|ln|[_^](?:\{.*?\}|.)|[a-z]", rename_variable, text)


def sample_number(rng: Generator) -> str:
    integer = str(rng.integers(10 ** rng.integers(1, 5)))
    return integer if rng.random() < 0.7 else f"{integer},{rng.integers(100)}"


def sample_arithmetic(rng: Generator) -> str:
    """A school exercise, with an optional number and unit."""

    def sample_term() -> str:
        draw = rng.random()
        if draw < 0.15:
            return rf"\frac{{{rng.integers(1, 30)}}}{{{rng.integers(2, 100)}}}"
        if draw < 0.25:
            return f"({sample_number(rng)} {choose_text('+-', rng)} {sample_number(rng)})"
        number = sample_number(rng)
        return number + (choose_text(["x", "y", "a", "b", "x^2", "%"], rng) if draw > 0.8 else "")

    terms = "".join(
        f"{sample_term()} {choose_text('+-·:', rng)} " for _ in range(rng.integers(1, 3))
    )
    prefix = f"{rng.integers(1, 12)}) " if rng.random() < 0.3 else ""
    unit = choose_text(_UNITS, rng)
    return f"{prefix}{terms}{sample_term()} {choose_text('======<>≈≤≥', rng)} {sample_term()}{unit}"


def sample_fraction_chain(rng: Generator) -> str:
    """A chain of equal expressions, as in a worked answer."""

    def sample_atom() -> str:
        draw = rng.random()
        if draw < 0.5:
            return sample_number(rng)
        if draw < 0.57:
            return f"√{rng.integers(2, 10)}"
        script = choose_text(["", "", "", "^2", "_1", "^n"], rng)
        return choose_text(["", "", "2", "3", "4"], rng) + choose_text(_VARIABLES, rng) + script

    def sample_sum() -> str:
        first = sample_atom()
        others = (choose_text("+-·", rng) + sample_atom() for _ in range(rng.poisson(0.5)))
        return first + "".join(others)

    def sample_side() -> str:
        fraction = rf"\frac{{{sample_sum()}}}{{{sample_sum()}}}"
        mixed = f"{fraction} {choose_text('+-·', rng)} {sample_atom()}"
        return choose_text([fraction, fraction, mixed, sample_atom()], rng)

    return " = ".join(sample_side() for _ in range(rng.integers(1, 4)))


def sample_notation(rng: Generator) -> str:
    """Variables with scripts, in functions, brackets and roots, which context cannot predict."""
    letters = [choose_text(_VARIABLES, rng) for _ in range(3)]
    space = " " if rng.random() < 0.4 else ""

    def sample_script() -> str:
        prefix = choose_text(["-", "2", "n+", "k-", f"{letters[0]}+"], rng)
        prefix = prefix if rng.random() < 0.2 else ""
        return prefix + choose_text([*"01234569122ijknmab", *letters], rng)

    def sample_factor() -> str:
        marks = choose_text(["", "", "", "", "_", "_", "^", "^", "_^"], rng)
        letter = choose_text(letters, rng)
        return letter + "".join(f"{mark}{{{sample_script()}}}" for mark in marks)

    def sample_product() -> str:
        digit = str(rng.integers(1, 10))
        coefficient = digit if rng.random() < 0.35 else ""
        factor_count = rng.choice([0 if coefficient else 1, 1, 1, 2])
        return coefficient + "".join(sample_factor() for _ in range(factor_count))

    def sample_term() -> str:
        inner = sample_product()
        addend = f"{space}{choose_text('+-', rng)}{space}{sample_product()}"
        inner += addend if rng.random() < 0.5 else ""
        function = choose_text(["sin", "cos", "tan", "tg", "log", "ln"], rng)
        grouped = f"({inner})", f"({inner})^2", f"[{inner}]", f"|{inner}|", f"√{{{inner}}}"
        calls = f"{function} {sample_factor()}", f"{function}({inner})", f"{letters[0]}({inner})"
        fraction = rf"\frac{{{sample_product()}}}{{{inner}}}"
        return choose_text([*grouped, *calls, fraction, *[sample_product()] * 12], rng)

    operator_count = rng.integers(4)
    text = sample_term()
    for _ in range(operator_count):
        text += f"{space}{choose_text('+++---====<>≤≥≠×÷±→', rng)}{space}{sample_term()}"
    return text
