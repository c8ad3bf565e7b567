import subprocess
import sys

import pytest
from support import SHARED, needs_shared, read_rows

from rukopys import normalize_text
from rukopys.text.homoglyphs import restore_script


@needs_shared
def test_normalization_equals_the_organizers():
    cases = read_rows(SHARED / "metric" / "normalization.jsonl")
    assert [normalize_text(case["text"], case["type"]) for case in cases] == [
        case["normalized"] for case in cases
    ]


def test_latex_corrections_and_punctuation_are_folded():
    assert normalize_text(r"\frac{1}{2} * x²", "formula") == "1/2 · х^2"
    assert normalize_text("~~було~~{стало} — «так»", "handwritten") == 'стало - "так"'
    assert normalize_text("(1 ; 2 ; 3)", "formula") == "1\n2\n3"


def test_unclosed_bracket_is_unchanged_and_does_not_backtrack():
    """A pattern that backtracks over 5,000 rows would never finish."""
    code = "import sys, rukopys; print(rukopys.normalize_text(sys.stdin.read(), 'formula'), end='')"
    text = "(" + "1 ; " * 5000 + "1"
    command = sys.executable, "-c", code
    assert subprocess.check_output(command, input=text, text=True, timeout=120) == text


@pytest.mark.parametrize(
    ("folded", "is_formula", "expected"),
    [
        ("мова Руthоn у ХІХ ст.", False, "мова Python у XIX ст."),
        ("кнuга", False, "книга"),
        ("а) 2х + у = 5 см", True, "а) 2x + y = 5 см"),
        ("іl у а lоngtеmрs", False, "il y a longtemps"),
    ],
)
def test_each_word_is_restored_to_one_script(folded, is_formula, expected):
    assert restore_script(folded, is_formula) == expected
