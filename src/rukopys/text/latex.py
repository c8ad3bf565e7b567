"""Converting a recognized formula, with or without structure markers, to LaTeX."""

import re

from rukopys.text.formula_structure import (
    FRACTION_END,
    FRACTION_START,
    ROOT_END,
    SCRIPT_END,
    STRUCTURE_MARKERS,
)
from rukopys.text.homoglyphs import contains_cyrillic
from rukopys.text.normalization import LATEX_SYMBOLS

_FUNCTIONS = ("arcsin", "arccos", "arctan", "sin", "cos", "tan", "cot", "log", "ln", "lg", "lim")
_TOKEN = re.compile(rf"{'|'.join(_FUNCTIONS)}|c?tg|\d+(?:[.,]\d+)?|[Ѐ-ӿ]+|\S")
_COMMANDS = {
    # Of several commands for one symbol, the first listed is the usual one.
    **{
        symbol: command
        for command, symbol in reversed(LATEX_SYMBOLS.items())
        if not symbol.isascii()
    },
    **{name: f"\\{name}" for name in _FUNCTIONS},
    **{name: f"\\operatorname{{{name}}}" for name in ("tg", "ctg")},
    **{character: f"\\{character}" for character in "{}%&#$"},
    **dict.fromkeys(STRUCTURE_MARKERS, ""),
    "\\": r"\backslash",
    "~": r"\sim",
    "°": r"{}^{\circ}",
    "·": r"\cdot",
    "№": r"\text{№}",
}
_GROUP_ENDS = {"^": SCRIPT_END, "_": SCRIPT_END, "√": ROOT_END}
_MAX_DEPTH = 20


def convert_to_latex(text: str) -> str:
    """Without markers, an operand is one number, letter, product or parenthesized group."""
    return _convert_tokens(_TOKEN.findall(text), 0)


def _convert_tokens(tokens: list[str], depth: int) -> str:
    if depth > _MAX_DEPTH:
        return _join_pieces([_convert_token(token) for token in tokens])
    pieces: list[str] = []
    index, operand_start = 0, 0  # the index in `pieces` of the product that a slash would divide
    while index < len(tokens):
        if tokens[index] == "/" and (end := _find_product_end(tokens, index + 1)) > index + 1:
            numerator = _join_pieces(pieces[operand_start:])
            denominator = _convert_tokens(tokens[index + 1 : end], depth + 1)
            if numerator and not contains_cyrillic(numerator + denominator):
                pieces[operand_start:], index = [_format_fraction(numerator, denominator)], end
                continue
        is_number = tokens[index][0].isdigit()
        if is_number and index and tokens[index - 1][0].isdigit():  # the whole part of 2 3/4
            operand_start = len(pieces)
        is_operand = _starts_operand(tokens[index]) or tokens[index] in "^_"
        piece, index = _convert_item(tokens, index, depth)
        if piece[:1] in ("^", "_") and pieces and pieces[-1][:1] == piece[0]:
            piece = f"{pieces.pop()[:-1]}{piece[2:]}"  # LaTeX forbids a double superscript
        pieces.append(piece)
        operand_start = operand_start if is_operand else len(pieces)
    return _join_pieces(pieces)


def _convert_item(tokens: list[str], index: int, depth: int) -> tuple[str, int]:
    """Return the LaTeX of the item that starts at `index`, and the index after it."""
    token, end = tokens[index], _find_item_end(tokens, index)
    inner = tokens[index + 1 : end]
    if token == FRACTION_START and "/" in inner:
        slash = inner.index("/")
        parts = (_convert_tokens(part, depth + 1) for part in (inner[:slash], inner[slash + 1 :]))
        return _format_fraction(*parts), end
    if token in _GROUP_ENDS:
        argument = _remove_parentheses(_convert_tokens(inner, depth + 1))
        return f"{r'\sqrt' if token == '√' else token}{{{argument}}}", end
    if token == "(" and inner:
        return f"({_convert_tokens(inner[:-1], depth + 1)})", end
    return _convert_token(token), index + 1


def _find_item_end(tokens: list[str], index: int) -> int:
    """An item is a token, a parenthesized group, a marked fraction, a script or a root."""
    token, rest = tokens[index], tokens[index + 1 :]
    if token == "(":
        depth = 0
        for end, other in enumerate(tokens[index:], start=index + 1):
            if not (depth := depth + (other == "(") - (other == ")")):
                return end
    if token == FRACTION_START and (length := _find_marker(rest, FRACTION_END, [token])):
        return index + 1 + length
    if token in _GROUP_ENDS and rest:
        openers = [key for key, marker in _GROUP_ENDS.items() if marker == _GROUP_ENDS[token]]
        if length := _find_marker(rest, _GROUP_ENDS[token], [*openers, "=", FRACTION_END]):
            return index + 1 + length
        start = index + 1 + (rest[0] == "-" and len(rest) > 1)
        return start + 1 if tokens[start] in _GROUP_ENDS else _find_item_end(tokens, start)
    return index + 1


def _find_marker(tokens: list[str], marker: str, barriers: list[str]) -> int:
    """Return the length up to and including `marker`, or 0 if a barrier or the end comes first."""
    for length, token in enumerate(tokens, start=1):
        if token == marker or token in barriers:
            return length if token == marker else 0
    return 0


def _find_product_end(tokens: list[str], start: int) -> int:
    """A product is an operand, then letters, scripts and roots."""
    end = start
    if end < len(tokens) and _starts_operand(tokens[end]):
        end = _find_item_end(tokens, end)
        while end < len(tokens) and (tokens[end] in _GROUP_ENDS or _is_variable(tokens[end])):
            end = _find_item_end(tokens, end)
    return end


def _is_variable(token: str) -> bool:
    return len(token) == 1 and token.isalpha()


def _starts_operand(token: str) -> bool:
    return token[0].isalnum() or token in "(√"


def _convert_token(token: str) -> str:
    if contains_cyrillic(token):
        return f"\\text{{{token}}}"
    return _COMMANDS.get(token, token.replace(",", "{,}") if len(token) > 1 else token)


def _format_fraction(numerator: str, denominator: str) -> str:
    return f"\\frac{{{_remove_parentheses(numerator)}}}{{{_remove_parentheses(denominator)}}}"


def _remove_parentheses(latex: str) -> str:
    return latex[1:-1] if re.fullmatch(r"\([^()]*\)", latex) else latex


def _join_pieces(pieces: list[str]) -> str:
    """A space ends a command before a letter, and separates adjacent numbers and words."""
    text = ""
    for piece in filter(None, pieces):
        if text[-1:].isdigit() and piece[0].isdigit():
            text += r"\;"
        elif piece.startswith(r"\text") and (text[-1:].isalnum() or text.endswith("}")):
            text += r"\ "
        elif piece[0].isalpha() and re.search(r"\\[A-Za-z]+$", text):
            text += " "
        text += piece
    return text
