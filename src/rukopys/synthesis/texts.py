"""Sampling the text of generated lines."""

import re
from collections import defaultdict
from string import ascii_lowercase

import numpy as np
from numpy.random import Generator

from rukopys.synthesis import formulas
from rukopys.synthesis.assets import MODERN_CORPORA, SynthesisAssets
from rukopys.synthesis.formulas import choose_text, randomize_digits, sample_number
from rukopys.synthesis.pen import get_writable_characters
from rukopys.synthesis.typesetting import get_formula_characters, stack_fractions
from rukopys.text.normalization import normalize_text

_MAX_FORMULA_LENGTH = 70  # characters
_MONTHS = "січня лютого березня квітня травня червня липня серпня вересня жовтня листопада грудня"
_PUNCTUATION_PATTERNS = (
    *('"{}"', '"{}', '{}"', '"{}",', '{}".', "({})", "{} -"),
    *("{};", "{};", "{}:", "{}:", "{},", "{}.", "{}!", "{}?"),
)
_FOLDED_ILLEGIBLE = normalize_text("llegible")


class TextSampler:
    """Samples markup for each line type. A line's label is `normalize_text` of its markup."""

    def __init__(self, assets: SynthesisAssets) -> None:
        self.script, self.is_ukrainian = assets.script, assets.is_ukrainian
        self.writable_characters = get_writable_characters(self.script)
        self.label_markups: dict[str, list[str]] = defaultdict(list)
        for page in assets.layouts:
            for label in page.labels:
                if markup := self.convert_to_markup(label.text, label.type):
                    self.label_markups[label.type].append(markup)
        markups = (self.convert_to_markup(text, "formula") for text in assets.formulas)
        self.textbook_formulas = list(filter(None, markups))
        self.corpora = [
            corpus
            for name, paragraphs in assets.read_prose().items()
            for corpus in [" ".join(paragraphs)] * _get_corpus_weight(name, paragraphs)
        ]
        if not self.corpora:
            label_text = " ".join(self.label_markups["handwritten"])
            self.corpora = [
                label_text or self._sample_random_words(np.random.default_rng(0), 10_000)
            ]

    def convert_to_markup(self, text: str, line_type: str) -> str:
        """Return a label in the typesetter's markup, or "" if it cannot be rendered."""
        if line_type == "formula":
            text = formulas.simplify_formula(text)
            characters = get_formula_characters(text)
            has_latex = "\\" in characters or set(normalize_text(text, line_type)) & set("\\{}\n")
            if has_latex or len(text) > _MAX_FORMULA_LENGTH:
                return ""
        else:
            text = re.sub(r"~~\S*\s[^~]*~~(?=\{)|~~\S*~~(?=\{)", "~~~~", text)
            text = re.sub(r"~~~~\{(.*?)\}", r"\1", text)
            struck_words = set(re.findall(r"(?<!\S)~~(\S+)~~(?!\S)", text))
            # Normalization drops the space before a bracket, which must still be rendered.
            text = normalize_text(text.replace(" (", " \0("), line_type).replace("\0", "")
            text = " ".join(f"~~{w}~~" if w in struck_words else w for w in text.split(" "))
            characters = set(text)
        is_writable = characters <= self.writable_characters and characters - set(" ~")
        return text if is_writable and _FOLDED_ILLEGIBLE not in normalize_text(text) else ""

    def sample_markup(self, rng: Generator, line_type: str, max_length: int) -> str:
        """Return non-empty markup. `max_length` is approximate, and applies to prose."""
        while True:
            draw = rng.random()
            if line_type == "formula":
                text = self._sample_formula(rng, draw)
                text = stack_fractions(text) if rng.random() < 0.7 else text
            elif line_type == "annotation":
                text = randomize_digits(choose_text(self.label_markups[line_type], rng), rng)
                text = text or sample_number(rng)
            else:
                text = self._sample_line(rng, draw, max_length, line_type == "printed")
                text = _add_punctuation(text, rng) if rng.random() < 0.25 else text
            if text and line_type == "handwritten" and rng.random() < 0.05:
                letters = [f"{letter})" for letter in self.script.list_letters[:3]]
                text = f"{choose_text(['-', '-', '•', '1.', '2)', '3.', *letters], rng)} {text}"
            if normalize_text(text, line_type):
                return text

    def sample_prose(self, rng: Generator, max_length: int, caps_probability: float = 0.0) -> str:
        """Return an excerpt of a corpus, or "" if it cannot be rendered."""
        corpus = choose_text(self.corpora, rng)
        start = corpus.find(" ", rng.integers(max(1, len(corpus) - 4 * max_length))) + 1
        text = corpus[start : start + max_length]
        case_draw, hyphen_draw, strikeout_draw = rng.random(3)
        is_hyphenated = hyphen_draw < 0.15 and text[-2:].isalpha()
        text = f"{text}-" if is_hyphenated else text.rsplit(" ", 1)[0]
        if case_draw < caps_probability:
            text = text.upper()
        elif case_draw > 0.92:
            text = text.title() if case_draw > 0.97 else text.capitalize()
        if strikeout_draw < 0.03:
            text = re.sub(r"(?<= )(\w+)(?= )", r"~~\1~~", text, count=1)
        return self.convert_to_markup(text, "handwritten")

    def _sample_formula(self, rng: Generator, draw: float) -> str:
        if draw < 0.02:
            return f"|{sample_number(rng)} - {sample_number(rng)}| = {sample_number(rng)}"
        if draw < 0.08:
            return formulas.sample_arithmetic(rng)
        if draw < 0.22:
            return formulas.sample_fraction_chain(rng)
        if draw < 0.52:
            return self.convert_to_markup(formulas.sample_notation(rng), "formula")
        if draw < 0.67:
            text = formulas.randomize_variables(choose_text(self.textbook_formulas, rng), rng)
            return self.convert_to_markup(text, "formula")
        return randomize_digits(choose_text(self.label_markups["formula"], rng), rng)

    def _sample_line(self, rng: Generator, draw: float, max_length: int, is_printed: bool) -> str:
        if draw < 0.25:
            return _sample_excerpt(
                choose_text(self.label_markups["handwritten"], rng), max_length, rng
            )
        if draw < 0.31:
            return self._sample_random_words(rng, max_length)
        if draw < 0.37:
            return self.sample_test_answer(rng)
        if draw < 0.44 and self.is_ukrainian:
            return self._sample_short_text(rng)
        return self.sample_prose(rng, max_length, caps_probability=0.12 if is_printed else 0.03)

    def _sample_random_words(self, rng: Generator, length: int) -> str:
        """Unpredictable strings, from which rare letters are learned by shape alone."""
        words: list[str] = []
        while sum(map(len, words)) + len(words) < length - 4 or not words:
            draw = rng.random()
            letters = self.script.letters + (self.script.rare_letters if draw > 0.9 else "")
            letters = ascii_lowercase if draw < 0.12 else letters
            indices = rng.integers(len(letters), size=rng.integers(1, 8))
            word = "".join(letters[index] for index in indices)
            word = choose_text(
                [word, word, word.capitalize(), word[:4].upper(), sample_number(rng)], rng
            )
            words.append(word + (choose_text(".,:;!?)", rng) if rng.random() < 0.25 else ""))
        return " ".join(word for word in words if set(word) <= self.writable_characters)

    def sample_test_answer(self, rng: Generator) -> str:
        """For example, `3. Б`."""
        letters = self.script.list_letters
        letter = choose_text((letters + letters.upper()) * 3 + "bdD", rng)
        separator = choose_text([". ", ") ", ".", " - ", " "], rng)
        question_number = f"{np.ceil(rng.exponential(6)):.0f}"
        return question_number + separator + letter + choose_text(["", "", ".", ";"], rng)

    def _sample_short_text(self, rng: Generator) -> str:
        """A number, a heading, a date or initials."""
        number, letters = rng.integers(1, 31), rng.choice(list(self.script.list_letters.upper()), 4)
        day, month, year = rng.integers((1, 1, 1880), (32, 13, 2030))
        initials = rng.choice(list(self.script.letters.upper()), 2)
        century = choose_text(["I", "II", "III", "IV", "V", "IX", "XIX", "XX"], rng)
        texts = (
            f"{number}) {letters[0]} {letters[1]}",
            ", ".join(f"{index} - {letter}" for index, letter in enumerate(letters, 1)),
            *(f"{number}.", f"{rng.integers(1000)}.", str(rng.integers(10)), str(number)),
            *(f"№ {rng.integers(1500)}", f"№{number}"),
            *(f"Завдання {number}", f"Вправа {rng.integers(600)}"),
            f"{day} {_MONTHS.split()[month - 1]} {year}{choose_text([' р.', 'р.'], rng)}",
            f"{day:02}.{month:02}.{year}",
            f"{initials[0]}. {initials[1]}.",
            f"{century} ст.",
        )
        return choose_text(texts, rng)


def _get_corpus_weight(name: str, paragraphs: list[str]) -> int:
    """A small corpus is sampled less often, or its sentences would be memorized."""
    size_weight = 1 + min(3, sum(map(len, paragraphs)) // 1_000_000)
    return size_weight * (3 if name.startswith(MODERN_CORPORA) else 1)


def _add_punctuation(text: str, rng: Generator) -> str:
    """Corpora have too few quotes, colons and semicolons for their shapes to be learned."""
    words = [
        choose_text(_PUNCTUATION_PATTERNS, rng).format(word)
        if word.isalpha() and rng.random() < 0.3
        else word
        for word in text.split()
    ]
    return " ".join(words)


def _sample_excerpt(text: str, length: int, rng: Generator) -> str:
    if len(text) <= length + 8:
        return text
    start = text.rfind(" ", 0, rng.integers(len(text) - length)) + 1
    return text[start : start + length + 4].rsplit(" ", 1)[0]
