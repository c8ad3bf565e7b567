"""Text as the competition compares it. The rule tuples below define it, in order of application."""

import json
import re
from collections.abc import Callable
from importlib.resources import files

_SYMBOLS = json.loads(files(__package__).joinpath("symbols.json").read_text(encoding="utf-8"))
LATEX_SYMBOLS: dict[str, str] = _SYMBOLS["latex_symbols"]
LATIN_TO_CYRILLIC: dict[str, str] = _SYMBOLS["latin_to_cyrillic"]
SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁿ", "0123456789+-=()n", strict=True))
SUBSCRIPTS = dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎", "0123456789+-=()", strict=True))

type Rule = Callable[[str], str]


def _substitute(pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> Rule:
    compiled = re.compile(pattern)
    return lambda text: compiled.sub(replacement, text)


def _repeat_until_stable(*rules: Rule) -> Rule:
    def apply_repeatedly(text: str) -> str:
        while (changed := _apply_rules(rules, text)) != text:
            text = changed
        return text

    return apply_repeatedly


def _translate_characters(table: dict[str, str]) -> Rule:
    translation = str.maketrans(table)
    return lambda text: text.translate(translation)


def _apply_rules(rules: tuple[Rule, ...], text: str) -> str:
    for rule in rules:
        text = rule(text)
    return text


def _build_alternation(words: list[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def _stack_rows(separator: str) -> Rule:
    """Rewrite `(a; b)` as one row per line. Splitting in Python keeps the time linear."""

    def stack_match(match: re.Match[str]) -> str:
        rows = [row.strip() for row in match[1].split(separator)]
        nonempty_rows = [row for row in rows if row]
        if separator == ";":
            is_stack = len(nonempty_rows) > 1 and all(match[1].split(separator))
        else:
            is_stack = len(rows) > 1
        return "\n".join(nonempty_rows) if is_stack else match[0]

    return _substitute(r"\(([^()]*)\)", stack_match)


def _stack_bars(match: re.Match[str]) -> str:
    return "\n".join(row.strip() for row in re.findall(r"\|([^|]+)\|", match[0]))


def _normalize_table(text: str) -> str:
    rows = re.sub(r"\s*\|\s*", "|", text).split("\n")
    return "\n".join(filter(None, (row.strip("|").strip() for row in rows)))


_FLAT_ARGUMENT = r"\s*\{([^{}]*)\}"
_ENVIRONMENT = (
    r"\{(?:array|tabular|[pbvV]?matrix|smallmatrix|aligned|align|alignat|gathered|cases|split)\*?\}"
)
_CORRECTION_RULES = (_substitute(r"~~.*?~~\{(.*?)\}", r"\1"), _substitute(r"~~(.*?)~~", r"\1"))
_MATH_RULES = (
    _substitute(rf"\\begin{_ENVIRONMENT}(?:\{{[^}}]*\}})?\s*", ""),
    _substitute(rf"\s*\\end{_ENVIRONMENT}", ""),
    _substitute(r"\s*\\\\\s*", "\n"),
    _substitute(r"\s*&\s*", "|"),
    _substitute(r"\\hline\b", ""),
    _substitute(rf"\\(?:cline|phantom){_FLAT_ARGUMENT}", ""),
    _substitute(rf"\\underline{_FLAT_ARGUMENT}", r"\1"),
    _substitute(r"\\text\{([^}]*)\}", r"\1"),
    _substitute(r"\\(?:left|right)\s*(?=[()|\[\]{}.])", ""),
    _substitute(r"\\[bB]igg?[lr]?\b", ""),
    _repeat_until_stable(
        _substitute(
            rf"\\(?:math(?:rm|bf|it|bb|cal|frak|sf|tt)|operatorname|boldsymbol|pmb){_FLAT_ARGUMENT}",
            r"\1",
        )
    ),
    _substitute(rf"\\xrightarrow\s*(?:\[[^\]]*\])?{_FLAT_ARGUMENT}", "→"),
    _substitute(rf"\\xleftarrow\s*(?:\[[^\]]*\])?{_FLAT_ARGUMENT}", "←"),
    _repeat_until_stable(
        _substitute(rf"\\cancel{_FLAT_ARGUMENT}", r"\1"),
        _substitute(rf"\\(?:over|under)set{_FLAT_ARGUMENT}{_FLAT_ARGUMENT}", r"\2"),
    ),
    _substitute(r"\\[,;:!]|\\q?quad|\\hspace\{[^}]*\}", " "),
    _repeat_until_stable(_substitute(rf"\\frac{_FLAT_ARGUMENT}{_FLAT_ARGUMENT}", r"\1/\2")),
    _substitute(rf"\\(?:overrightarrow|vec){_FLAT_ARGUMENT}", r"→\1"),
    _substitute(rf"\\overleftarrow{_FLAT_ARGUMENT}", r"←\1"),
    _substitute(rf"\\(?:bar|hat|overline|widetilde|widehat|dot|ddot){_FLAT_ARGUMENT}", r"\1"),
    _substitute(rf"\\({_build_alternation(_SYMBOLS['latex_functions'])})(?![A-Za-z])", r"\1 "),
    _substitute(_build_alternation(list(LATEX_SYMBOLS)), lambda match: LATEX_SYMBOLS[match[0]]),
    _substitute(f"√{_FLAT_ARGUMENT}", r"√\1"),
    _substitute("[\u0300-\u036f\u20d0-\u20ff]", ""),
    _translate_characters(
        dict.fromkeys("*∗⋅", "·")
        | {raised: f"^{plain}" for raised, plain in SUPERSCRIPTS.items()}
        | {lowered: f"_{plain}" for lowered, plain in SUBSCRIPTS.items()}
    ),
    _substitute(r"([_^])\{([^}]+)\}", r"\1\2"),
    _stack_rows(";"),
    _stack_rows(r"\n"),
    _substitute(r"\|[^|]+\|(?:\s*\|[^|]+\|)+", _stack_bars),
)
_CHARACTER_RULES = (
    _translate_characters(
        LATIN_TO_CYRILLIC
        | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58\ufe63\uff0d", "-")
        | dict.fromkeys("“”„«»″", '"')
        | dict.fromkeys("‘’ʼ′", "'")
    ),
    _substitute("[_-]{3,}", "___"),
    _substitute("[ \t\u00a0\u2000-\u200b\u3000]+", " "),
    _substitute(r"\(\s+", "("),
    _substitute(r"\s+\)", ")"),
    _substitute(r" +(?=[(_^])", ""),
)
_PROSE_RULES = _CORRECTION_RULES + _CHARACTER_RULES
_RULES_BY_TYPE = {
    "formula": _CORRECTION_RULES + _MATH_RULES + _CHARACTER_RULES,
    "table": (*_CORRECTION_RULES, *_MATH_RULES, *_CHARACTER_RULES, _normalize_table),
}


def normalize_text(text: str, type: str = "handwritten") -> str:
    """Fold `text` as the metric does for a region of this type."""
    return _apply_rules(_RULES_BY_TYPE.get(type, _PROSE_RULES), text).strip()
