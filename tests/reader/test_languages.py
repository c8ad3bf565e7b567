import json

import numpy as np
import pypdfium2
import pytest
from lxml import etree
from PIL import Image
from support import LETTER, SHARED, compute_cer, generate_page, needs_shared, run_command

from rukopys import InputError, Reader, save_pages

TEXTS = {
    "en": [
        "Please bring a copy of your request",
        "and a pencil to the reading room.",
        "Each box may be kept for one week.",
    ],
    "ru": [
        "Мы вышли из дома рано утром.",
        "Это был светлый и тихий день.",
        "Объявление висело у выхода.",
    ],
    "he": [
        "הספרייה נפתחה בשנת 1926 בעיר",
        "והתלמידים קוראים בה כל יום",
        "אחרי הלימודים הם חוזרים הביתה.",
    ],
}


@pytest.fixture(scope="module")
def pages(reader, tmp_path_factory):
    directory = tmp_path_factory.mktemp("languages")
    for language, lines in TEXTS.items():
        Image.fromarray(generate_page(lines, language).rgb).save(directory / f"{language}.png")
    return {language: reader.read(directory / f"{language}.png") for language in TEXTS}


@pytest.mark.parametrize("language", TEXTS)
def test_language_is_identified_and_read(pages, language):
    assert pages[language].language == language
    assert compute_cer("\n".join(TEXTS[language]), pages[language].text) < 0.08


def test_russian_letters_survive(pages):
    assert set("ыъ") <= set(pages["ru"].text)


def test_right_to_left_line_is_in_logical_order(pages):
    words = pages["he"].regions[0].words
    assert words[3].text == "1926"
    assert [word.bbox[0] for word in words] == sorted(
        (word.bbox[0] for word in words), reverse=True
    )


def test_exports_carry_the_language_and_the_direction(pages, tmp_path):
    page = pages["he"]
    save_pages(page, tmp_path / "he", "json,page,alto,html,pdf")
    [fields] = json.loads((tmp_path / "he.json").read_bytes())["pages"]
    assert (fields["language"], fields["direction"]) == ("he", "rtl")
    region = etree.parse(tmp_path / "he.page.xml").find(".//{*}TextRegion")
    assert (region.get("primaryLanguage"), region.get("readingDirection")) == (
        "Hebrew",
        "right-to-left",
    )
    assert etree.parse(tmp_path / "he.alto.xml").find(".//{*}TextBlock").get("LANG") == "he"
    assert 'lang="he" dir="rtl"' in (tmp_path / "he.html").read_text(encoding="utf-8")
    assert b"/Lang (he)" in (tmp_path / "he.pdf").read_bytes()
    with pypdfium2.PdfDocument(tmp_path / "he.pdf") as document:
        assert page.regions[1].words[0].text in document[0].get_textpage().get_text_range()


def test_ukrainian_page_with_formulas_and_a_quotation_stays_ukrainian(reader):
    lines = [
        "Римляни казали своїм дітям:",
        "per aspera ad astra",
        "=2x + 15 = 47",
        "і ми це пам'ятаємо.",
    ]
    assert reader.read(generate_page(lines).rgb).language == "uk"


def test_option_overrules_the_identification(tmp_path):
    assert Reader.load(language="RU").read(LETTER).language == "ru"
    Image.fromarray(generate_page(["pencil"], "en").rgb).save(tmp_path / "word.png")
    result = run_command("read", tmp_path / "word.png", "--lines", "--language=en")
    assert result.stdout.lower() == "pencil\n"


@pytest.mark.parametrize(
    ("language", "cause"), [("xx", "choose from auto, uk"), ("../uk", "not a code")]
)
def test_unknown_language_is_refused(language, cause):
    with pytest.raises(InputError, match=cause):
        Reader.load(language=language)


@needs_shared
def test_printed_pages_of_other_languages(reader):
    assert "request and a pencil" in reader.read(SHARED / "failing" / "en.png").text
    assert {"Мы", "вышли", "Объявление"} <= set(
        reader.read(SHARED / "failing" / "ru.png").text.split()
    )


def test_stacked_fraction_gets_latex(reader):
    page = reader.read(generate_page([r"=\frac{35+12}{74} = x^2", "Відповідь записано вище."]).rgb)
    assert page.regions[0].latex == r"\frac{35+12}{74}=x^{2}"
    assert page.regions[0].text.replace(" ", "") == "35+12/74=x^2"
    assert not page.regions[1].latex


def test_blur_lowers_the_confidence_and_alternatives_differ(reader, letter):
    with Image.open(LETTER) as image:
        blurred = reader.read(np.asarray(image.reduce(6).resize(image.size)))
    assert blurred.confidence < letter.confidence - 0.1
    words = [word for region in blurred.regions for word in region.words]
    assert sum(bool(word.alternatives) for word in words) > len(words) / 2
    for word in words:
        assert len({word.text, *word.alternatives}) == 1 + len(word.alternatives) <= 4
