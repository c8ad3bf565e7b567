"""What decoding, layout and synthesis need to know about a language's writing system."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from rukopys.text.direction import reorder_right_to_left
from rukopys.text.homoglyphs import contains_cyrillic, restore_latin, restore_script
from rukopys.text.normalization import normalize_text

_MIN_LETTER_FREQUENCY = 1e-4


@dataclass(frozen=True)
class ScriptProfile:
    """A writing system. The field names are the keys of a language pack's `profile.json`.

    language: a BCP 47 tag, such as `uk`.
    letters: the lowercase alphabet.
    rare_letters: lowercase letters of older spellings and of quotations.
    list_letters: the letters that number list items and test answers.
    is_right_to_left: whether lines, columns and table cells start at the right.
    folding: characters that share the recognizer's class of another character.
    domain: the recognizer's domain embedding for this language, or "" for none.
    """

    language: str
    letters: str
    rare_letters: str = ""
    list_letters: str = ""
    is_right_to_left: bool = False
    folding: dict[str, str] = field(default_factory=dict, hash=False)
    domain: str = ""

    @classmethod
    def infer(cls, language: str, text: str) -> "ScriptProfile":
        """Take the letters and the direction from a sample of the language."""
        counts = Counter(filter(str.isalpha, text.lower()))
        min_count = _MIN_LETTER_FREQUENCY * counts.total()
        letters = "".join(sorted(key for key, count in counts.items() if count >= min_count))
        right_to_left_count = sum(
            count for key, count in counts.items() if unicodedata.bidirectional(key) in ("R", "AL")
        )
        return cls(language, letters, "", letters[:5], 2 * right_to_left_count > counts.total())

    @cached_property
    def is_cyrillic(self) -> bool:
        return 2 * sum(map(contains_cyrillic, self.letters)) > len(self.letters)

    def reorder_text(self, text: str) -> str:
        """Return logical `text` in the order in which it stands on the page, from the left."""
        if not self.is_right_to_left:
            return text
        return "\n".join(reorder_right_to_left(line)[0] for line in text.split("\n"))

    def fold_text(self, text: str, line_type: str = "handwritten") -> str:
        """Return `text` as the recognizer emits it and as the language model scores it."""
        if line_type == "formula":
            return normalize_text(text, line_type)
        folded = normalize_text(self.reorder_text(text), line_type)
        return folded.translate(str.maketrans(self.folding))

    def unfold_text(self, text: str, is_formula: bool = False) -> tuple[str, list[int]]:
        """Return the display form of folded `text`, and each character's index in `text`."""
        if is_formula or self.is_cyrillic:
            text = restore_script(text, is_formula)
        else:
            letters = {value: key for key, value in self.folding.items() if key in self.letters}
            text = restore_latin(text.translate(str.maketrans(letters)))
        if self.is_right_to_left and not is_formula:
            return reorder_right_to_left(text)
        return text, list(range(len(text)))


UKRAINIAN = ScriptProfile("uk", "абвгґдеєжзиіїйклмнопрстуфхцчшщьюя", "ыэъѣ", "абвгд")
