import json
import shutil
from dataclasses import replace

import docx
import openpyxl
import pytest
from lxml import etree
from markdown_it import MarkdownIt
from PIL import Image
from support import LETTER, SHARED, needs_shared, read_directory, run_command

from rukopys import InputError, Page, Region, Word, save_pages
from rukopys.datasets.transcriptions import read_transcriptions
from rukopys.export.alto import render_alto
from rukopys.export.html import render_html
from rukopys.export.page_xml import render_page_xml

HOSTILE_NAME = "=<script>&"
ALL_FORMATS = "txt,JSON,page,alto,transkribus,pdf,html,docx,md,xlsx,csv"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("exports")
    image = shutil.copy(LETTER, directory / f"{HOSTILE_NAME}.jpg")
    run_command("read", image, "--output", directory, "--format", ALL_FORMATS)
    return directory


@pytest.fixture
def mixed_page(letter):
    cell = Region((10, 10, 300, 60), text="ҐЄІЇ <script>alert(1)</script> &")
    table = Region((5, 5, 700, 70), "table", f"{cell.text} |", rows=((cell, None),))
    blocks = [Region((0, 80, 50, 99), block_type) for block_type in ("image", "graph")]
    return replace(letter, regions=[table, *blocks, *letter.regions])


def test_text_and_json_hold_the_page(results, letter, mixed_page):
    result = json.loads((results / f"{HOSTILE_NAME}.json").read_bytes())
    assert (results / f"{HOSTILE_NAME}.txt").read_text(encoding="utf-8") == letter.text + "\n"
    assert result["file"] == f"{HOSTILE_NAME}.jpg" and Page.from_dict(result["pages"][0]) == letter
    assert Page.from_dict(json.loads(json.dumps(mixed_page.to_dict()))) == mixed_page


def test_printed_json_equals_the_files_page(results):
    printed = json.loads(run_command("read", LETTER, "--format", "json").stdout)
    [page] = json.loads((results / f"{HOSTILE_NAME}.json").read_bytes())["pages"]
    assert printed == {"file": str(LETTER), **page}


def test_python_export_equals_the_commands(results, reader, tmp_path):
    page = reader.read(results / f"{HOSTILE_NAME}.jpg")
    paths = save_pages(page, tmp_path / HOSTILE_NAME, ALL_FORMATS)
    expected, actual = read_directory(results), read_directory(tmp_path)
    assert len(paths) == len(actual) and expected.keys() - actual.keys() == {f"{HOSTILE_NAME}.jpg"}
    for suffix in (".txt", ".json", ".alto.xml", ".html"):  # the others hold a timestamp
        assert actual[HOSTILE_NAME + suffix] == expected[HOSTILE_NAME + suffix]


def test_python_export_never_replaces_its_input(reader, tmp_path):
    Image.open(LETTER).save(path := tmp_path / "letter.pdf")
    with pytest.raises(InputError, match="is the input of these pages"):
        save_pages(reader.read_pages(path), tmp_path / "letter", "txt,pdf")
    assert list(tmp_path.iterdir()) == [path]


@needs_shared
@pytest.mark.parametrize(
    ("render", "schema"),
    [(render_page_xml, "pagecontent-2013-07-15.xsd"), (render_alto, "alto-4-2.xsd")],
)
def test_xml_is_valid(render, schema, mixed_page):
    directory = SHARED / "formats" / "schemas"

    class LocalSchemaResolver(etree.Resolver):
        def resolve(self, url, _, context):
            return self.resolve_filename(str(directory / url.rsplit("/", 1)[-1]), context)

    parser = etree.XMLParser()
    parser.resolvers.add(LocalSchemaResolver())
    validator = etree.XMLSchema(etree.parse(directory / schema, parser))
    for page in (mixed_page, Page((10, 10), [])):
        validator.assertValid(etree.fromstring(render(page, f"{HOSTILE_NAME}.jpg")))


@pytest.mark.parametrize("kind", ["page", "alto"])
def test_xml_imports_as_training_data(results, letter, tmp_path, kind):
    shutil.copy(results / f"{HOSTILE_NAME}.{kind}.xml", tmp_path)
    Image.open(LETTER).reduce(2).save(tmp_path / f"{HOSTILE_NAME}.JPG")
    [page] = read_transcriptions(tmp_path)
    assert "\n".join(label.text for label in page.labels) == letter.text
    expected = [edge / 2 for edge in letter.regions[1].bbox]
    assert page.labels[1].bbox == pytest.approx(expected, abs=4)


def test_office_formats_keep_structure_and_text(tmp_path):
    def create_line(index, text, left=50, right=900, line_type="handwritten"):
        box = left, 100 + 60 * index, right, 150 + 60 * index
        words = tuple(Word(each, box, 0.2 if each == "сумнівне" else 0.9) for each in text.split())
        return Region(box, line_type, text, words=words)

    rows = [["=1+1", None], ["007", "a|b"]]
    cells = tuple(tuple(text and create_line(9, text) for text in row) for row in rows)
    regions = [
        create_line(0, "Протокол", 380, 570),
        create_line(1, "Слухали допо-"),
        create_line(2, "відь про сумнівне *слово* <b>.", right=500),
        create_line(3, "17. Ухвалили", right=400),
        replace(create_line(4, "1/2", line_type="formula"), latex=r"\frac{1}{2}"),
        Region((50, 640, 900, 800), "table", "=1+1 |\n007 | a|b", rows=cells),
    ]
    save_pages(Page((1000, 1000), regions, language="uk"), tmp_path / "a", "docx,md,xlsx,csv")

    document = docx.Document(tmp_path / "a.docx")
    heading, prose, item = document.paragraphs[:3]
    assert (heading.style.name, item.text) == ("Heading 1", "17. Ухвалили")
    assert prose.text == "Слухали доповідь про сумнівне *слово* <b>."
    assert [run.text for run in prose.runs if run.font.highlight_color] == ["сумнівне"]
    assert [cell.text for cell in document.tables[0].rows[1].cells] == rows[1]

    markdown = (tmp_path / "a.md").read_text(encoding="utf-8")
    html = MarkdownIt().enable("table").render(markdown)
    assert "<h2>Протокол</h2>" in html and '<ol start="17">' in html and "<td>a|b</td>" in html
    assert "*слово* &lt;b&gt;." in html and r"$$\frac{1}{2}$$" in markdown

    [sheet] = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert list(map(list, sheet.values)) == rows and sheet["A1"].data_type == "s"
    assert (tmp_path / "a.csv").read_text(encoding="utf-8-sig").endswith("'=1+1,\n007,a|b\n")


def test_html_keeps_text_as_text(tab, mixed_page):
    tab.set_content("".join(render_html(HOSTILE_NAME, [mixed_page])))
    assert tab.title() == HOSTILE_NAME and tab.locator("script").count() == 1
    assert tab.locator("td").first.inner_text() == mixed_page.regions[0].lines[0].text
    tab.locator("p").first.hover()
    assert tab.locator("rect.lit").count() == 1


def test_page_renders_in_a_notebook(letter):
    html = letter._repr_html_()
    assert "data:image/jpeg" in html and letter.regions[2].words[0].text in html
