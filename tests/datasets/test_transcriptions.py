import pytest
from PIL import Image
from support import SHARED, needs_shared

from rukopys import InputError
from rukopys.datasets.line_geometry import estimate_page_lines
from rukopys.datasets.validation import read_validated_split

COORDS = '<Coords points="20,10 380,10 380,50 20,50"/>'
ALTO_BOX = 'HPOS="20" VPOS="10" WIDTH="360" HEIGHT="40"'


def create_image(path, size=(400, 200), orientation=1, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("L", size, 255).save(path, exif=exif, **options)


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def format_line(text, geometry=COORDS, attributes=""):
    equivalent = f"<TextEquiv><Unicode>{text}</Unicode></TextEquiv>"
    return f"<TextLine {attributes}>{geometry}{equivalent}</TextLine>"


def write_page_xml(path, lines, image_name="0001.jpg", size=(400, 200)):
    attributes = f'imageFilename="{image_name}" imageWidth="{size[0]}" imageHeight="{size[1]}"'
    region = f'<TextRegion custom="structure {{type:printed;}}">{lines}</TextRegion>'
    write_text(path, f'<PcGts xmlns="urn:page"><Page {attributes}>{region}</Page></PcGts>')


def write_alto(path, *pages, unit="pixel"):
    description = f"<Description><MeasurementUnit>{unit}</MeasurementUnit></Description>"
    tags = '<Tags><OtherTag ID="a" LABEL="Title"/><OtherTag ID="b" LABEL="Formula"/></Tags>'
    layout = "".join(f"<Page><TextBlock>{lines}</TextBlock></Page>" for lines in pages)
    write_text(path, f'<alto xmlns="urn:alto">{description}{tags}<Layout>{layout}</Layout></alto>')


def format_alto_line(text, attributes=ALTO_BOX):
    return f'<TextLine {attributes}><String CONTENT="{text}"/></TextLine>'


def write_transcription(path, text):
    if path.suffix == ".xml":
        write_page_xml(path, format_line(text))
    else:
        write_text(path, text)


@pytest.mark.parametrize("suffix", [".xml", ".gt.txt"])
@pytest.mark.parametrize(
    ("image_directory", "text_directory"),
    [("{}", "{}"), ("{}", "{}/page"), ("images/{}", "page/{}"), ("{}/Scans", "{}/ground_truth")],
)
def test_each_document_gets_its_own_image(tmp_path, suffix, image_directory, text_directory):
    images = {
        name: tmp_path / image_directory.format(name) / "0001.jpg" for name in ("doc1", "doc2")
    }
    for name, image in images.items():
        create_image(image)
        write_transcription(tmp_path / text_directory.format(name) / f"0001{suffix}", name)
    assert {page.labels[0].text: page.path for page in read_validated_split(tmp_path)} == images

    images["doc1"].unlink()
    with pytest.raises(InputError, match=r"doc1.*: its image 0001.* is missing"):
        read_validated_split(tmp_path)
    (tmp_path / text_directory.format("doc2") / f"0001{suffix}").unlink()
    with pytest.raises(InputError, match=r"doc1.*: its image 0001.* is missing"):
        read_validated_split(tmp_path)


def test_stated_relative_path_is_followed(tmp_path):
    create_image(image := tmp_path / "box 7" / "a.JPG")
    write_page_xml(tmp_path / "finished" / "b.xml", format_line("text"), r"..\box 7\a.jpg")
    assert read_validated_split(tmp_path)[0].path == image


def test_names_that_differ_after_a_dot_are_not_paired(tmp_path):
    create_image(tmp_path / "line.2.png")
    write_text(tmp_path / "line.1.gt.txt", "text")
    with pytest.raises(InputError, match=r"its image line\.1 is missing"):
        read_validated_split(tmp_path)


def test_two_texts_for_one_image_are_refused(tmp_path):
    create_image(tmp_path / "0001.jpg")
    for name in ("first", "second"):
        write_page_xml(tmp_path / f"{name}.xml", format_line(name))
    with pytest.raises(InputError, match=r"second\.xml: .*first\.xml gives .* a different text"):
        read_validated_split(tmp_path)


def test_page_xml_lines_keep_their_main_text_type_and_geometry(tmp_path):
    create_image(tmp_path / "0001.jpg")
    variants = "".join(
        f'<TextEquiv index="{index}"><Unicode>variant {index}</Unicode></TextEquiv>'
        for index in (10, 2, 9)
    )
    lines = (
        f"<TextLine>{COORDS}{variants}</TextLine>"
        + format_line("x = 1", attributes='custom="structure {type:formula;}"')
        + format_line("baseline", '<Coords points=""/><Baseline points="20,128 300,128"/>')
    )
    write_page_xml(tmp_path / "0001.xml", lines)
    [page] = read_validated_split(tmp_path)
    assert [label.text for label in page.labels] == ["variant 2", "x = 1", "baseline"]
    assert [label.type for label in page.labels] == ["printed", "formula", "printed"]
    assert page.labels[2].bbox == pytest.approx((20, 100, 300, 140))


def test_line_with_text_and_no_coordinates_is_refused(tmp_path):
    create_image(tmp_path / "0001.jpg")
    write_page_xml(tmp_path / "0001.xml", format_line("text", geometry=""))
    with pytest.raises(InputError, match="line 1 has text but no coordinates"):
        read_validated_split(tmp_path)


@pytest.mark.parametrize("stored_size", [(200, 400), (400, 200)])
def test_page_size_decides_whether_exif_rotation_applies(tmp_path, stored_size):
    create_image(tmp_path / "0001.jpg", stored_size, orientation=6)
    write_page_xml(tmp_path / "0001.xml", format_line("text"))
    [page] = read_validated_split(tmp_path)
    assert page.labels[0].bbox == (20, 10, 380, 50)
    assert estimate_page_lines(page).image.rgb.shape[:2] == (200, 400)


def test_ambiguous_exif_rotation_is_refused(tmp_path):
    create_image(tmp_path / "0001.jpg", orientation=3)
    write_page_xml(tmp_path / "0001.xml", format_line("text"))
    with pytest.raises(InputError, match="EXIF orientation 3"):
        read_validated_split(tmp_path)


def test_line_image_is_trained_on_upright(tmp_path):
    create_image(tmp_path / "line.jpg", (50, 400), orientation=6)
    write_text(tmp_path / "line.gt.txt", "text")
    assert estimate_page_lines(read_validated_split(tmp_path)[0]).image.rgb.shape[:2] == (50, 400)


def test_each_alto_page_gets_its_own_frame(tmp_path):
    first, second = (Image.new("L", (400, 200), level) for level in (200, 250))
    first.save(tmp_path / "book.tif", save_all=True, append_images=[second])
    write_alto(tmp_path / "book.xml", format_alto_line("one"), format_alto_line("two"))
    pages = read_validated_split(tmp_path)
    assert [[label.text for label in page.labels] for page in pages] == [["one"], ["two"]]
    assert [estimate_page_lines(page).image.rgb.max() for page in pages] == [200, 250]

    first.save(tmp_path / "book.tif")
    with pytest.raises(InputError, match=r"describes 2 page\(s\), but book\.tif has 1"):
        read_validated_split(tmp_path)


def test_alto_lines_keep_their_type_and_baseline(tmp_path):
    create_image(tmp_path / "0001.jpg")
    lines = format_alto_line("x = 1", f'{ALTO_BOX} TAGREFS="a b"')
    write_alto(tmp_path / "0001.xml", lines + format_alto_line("text", 'BASELINE="20 128 300 128"'))
    [page] = read_validated_split(tmp_path)
    assert [label.type for label in page.labels] == ["formula", "handwritten"]
    assert page.labels[1].bbox == pytest.approx((20, 100, 300, 140))


@pytest.mark.parametrize(("unit", "dpi"), [("mm10", 127), ("inch1200", 600)])
def test_physical_units_need_a_resolution(tmp_path, unit, dpi):
    write_alto(tmp_path / "0001.xml", format_alto_line("text"), unit=unit)
    create_image(tmp_path / "0001.png", dpi=(dpi, dpi))
    assert read_validated_split(tmp_path)[0].labels[0].bbox == pytest.approx(
        (10, 5, 190, 25), abs=0.1
    )

    create_image(tmp_path / "0001.png")
    with pytest.raises(InputError, match="its unit is not pixels"):
        read_validated_split(tmp_path)


@needs_shared
def test_exports_of_other_tools_are_read():
    pages = read_validated_split(SHARED / "formats" / "samples")
    assert len(pages) == 4
    for page in pages:
        assert sum(bool(label.text and label.baseline) for label in page.labels) > 5
