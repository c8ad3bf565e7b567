import numpy as np
import pytest

from rukopys.text.formula_structure import STRUCTURE_MARKERS
from rukopys.text.latex import convert_to_latex

MARKERS = str.maketrans("⟦⟧⌝⌟", STRUCTURE_MARKERS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("⟦a+b/c-1⟧ = x^2n⌝+y_1^2", r"\frac{a+b}{c-1}=x^{2n}+y_{1}^{2}"),
        ("2 3/4 + (a+b)/(c-d)", r"2\frac{3}{4}+\frac{a+b}{c-d}"),
        ("√x^2+1⌟·α sin x", r"\sqrt{x^{2}+1}\cdot\alpha\sin x"),
        ("1/2x^2+√3/2", r"\frac{1}{2x^{2}}+\frac{\sqrt{3}}{2}"),
        ("v = 3 м/с", r"v=3\ \text{м}/\text{с}"),
        ("x^-1 ≤ 2,5%", r"x^{-1}\leq2{,}5\%"),
        ("a_1_2 {x}", r"a_{12}\{x\}"),
    ],
)
def test_formula_becomes_latex(text, expected):
    assert convert_to_latex(text.translate(MARKERS)) == expected


def test_any_text_gives_balanced_latex_that_keeps_its_digits():
    rng, characters = np.random.default_rng(0), [*"12ab+=/^_√() ", *STRUCTURE_MARKERS]
    for _ in range(2000):
        text = "".join(rng.choice(characters, rng.integers(30)))
        latex = convert_to_latex(text)
        assert latex.count("{") == latex.count("}") and latex.isascii()
        assert [*filter(str.isdigit, latex)] == [*filter(str.isdigit, text)]
