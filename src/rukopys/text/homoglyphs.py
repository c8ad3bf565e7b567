"""Undoing the folding of Latin homoglyphs into Cyrillic, so that each word is in one script."""

import re

from rukopys.text.normalization import LATIN_TO_CYRILLIC

_HOMOGLYPHS_TO_LATIN = str.maketrans(
    {cyrillic: latin for latin, cyrillic in LATIN_TO_CYRILLIC.items()} | {"І": "I"}
)
# For a stray letter in a word of the other script: the most similar handwritten shape.
_SIMILAR_CYRILLIC = str.maketrans(
    "bdfghjklmnqrstuvwzDFGIJLNQRSUVWYZ", "вдфдпуклтпугстиишзДГСІУЛИОЯСИИШУЗ"
)
_SIMILAR_LATIN = str.maketrans(
    "бвгґдєжзиїйклмнптфцчшщьюяБГҐДЄЖЗИЇЙЛПУФЦЧШЩЬЮЯ",
    "bbrrgexzuiuklmhnmfyrwwborBFFDEXZUIULNYQUYWWBOR",
)
_LATIN_LETTER = re.compile("[A-Za-zÀ-ÖØ-öø-ɏ]")
_CYRILLIC_LETTER = re.compile("[Ѐ-ӿ]")
_WORD = re.compile(r"[^\W\d_]+")
_FOLDED_ROMAN_NUMERAL = re.compile("ХХ*(?:ІХ|ІІ?І?)?|ІХ|ІІІ?")
# A Latin letter, or the homoglyphs of a Roman numeral or of a function's name.
_POSSIBLY_LATIN = re.compile(f"{_LATIN_LETTER.pattern}|[ХІ]{{2}}|ехр")
_FUNCTION_NAMES = {"cos", "exp"}  # those that consist of homoglyphs and one Latin letter at most


def restore_script(text: str, is_formula: bool = False) -> str:
    """Return folded `text` with each word in Latin or in Cyrillic. Its length is unchanged."""
    if not is_formula and not _POSSIBLY_LATIN.search(text):
        return text
    line_latin_count, line_cyrillic_count = _count_unambiguous_letters(text)
    is_latin_line = is_formula or line_latin_count > line_cyrillic_count

    def restore_word(match: re.Match[str]) -> str:
        word = match[0]
        latin_word = word.translate(_HOMOGLYPHS_TO_LATIN)
        latin_count, cyrillic_count = _count_unambiguous_letters(word)
        if latin_count and cyrillic_count:
            if is_formula:  # a product of a variable and a unit is not one word
                return word
            if latin_count > cyrillic_count or (latin_count == cyrillic_count and is_latin_line):
                return latin_word.translate(_SIMILAR_LATIN)
        cyrillic_word = word.translate(_SIMILAR_CYRILLIC)
        if cyrillic_count:
            return cyrillic_word
        is_numeral = len(word) > 1 and _FOLDED_ROMAN_NUMERAL.fullmatch(cyrillic_word)
        if latin_count or is_numeral or latin_word in _FUNCTION_NAMES:
            return latin_word
        is_list_marker = match.start() == 0 and text[match.end() :].startswith(")")
        return latin_word if is_latin_line and not is_list_marker else word

    return _WORD.sub(restore_word, text)


def restore_latin(text: str) -> str:
    """Return folded `text` of a language that has no Cyrillic letters. Its length is unchanged."""
    return text.translate(_HOMOGLYPHS_TO_LATIN).translate(_SIMILAR_LATIN)


def contains_cyrillic(text: str) -> bool:
    return bool(_CYRILLIC_LETTER.search(text))


def _count_unambiguous_letters(text: str) -> tuple[int, int]:
    """Count the letters that can only be Latin, and those that can only be Cyrillic."""
    latin_letters = _LATIN_LETTER.findall(text.replace("I", ""))
    cyrillic_letters = _CYRILLIC_LETTER.findall(text.translate(_HOMOGLYPHS_TO_LATIN))
    return len(latin_letters), len(cyrillic_letters)
