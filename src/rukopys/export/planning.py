"""Which files each format makes of a document, and their lazily rendered content.

Writers are imported on use: their libraries are slow to load, and Kaggle's image lacks some.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rukopys.document.page import Page
from rukopys.errors import OptionError
from rukopys.export.markdown import render_markdown
from rukopys.export.plain import render_json, render_text
from rukopys.export.tables import render_csv, render_xlsx
from rukopys.files import FileContent
from rukopys.imaging.loading import EncodedImage, get_plain_image_suffix, is_pdf
from rukopys.imaging.operations import encode_jpeg
from rukopys.options import ExportFormat
from rukopys.text.escaping import replace_unprintable

XML_FORMATS = (ExportFormat.PAGE, ExportFormat.ALTO, ExportFormat.TRANSKRIBUS)
IMAGE_FORMATS = (*XML_FORMATS, ExportFormat.PDF, ExportFormat.HTML)  # need the pages' images


@dataclass(frozen=True)
class Document:
    """Pages to export.

    name: the title, and the file name in JSON.
    get_page: maps a 1-based page number to its page, or to None if reading it failed.
    source: the file that holds exactly these pages, if there is one.
    """

    name: str
    page_count: int
    get_page: Callable[[int], Page | None]
    source: EncodedImage | None = None

    @classmethod
    def from_pages(
        cls, name: str, pages: Sequence[Page], source: EncodedImage | None = None
    ) -> "Document":
        return cls(name, len(pages), lambda page_number: pages[page_number - 1], source)

    @property
    def source_path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def page_numbers(self) -> range:
        return range(1, self.page_count + 1)

    def iterate_pages(self) -> Iterator[tuple[int, Page]]:
        """Yield the pages that were read, after their numbers."""
        return ((number, page) for number in self.page_numbers if (page := self.get_page(number)))


@dataclass(frozen=True)
class ExportFile:
    """`page_number` is None for a file that covers the whole document."""

    path: Path
    render: Callable[[], FileContent]
    page_number: int | None = None


def plan_exports(
    document: Document, formats: Sequence[ExportFormat], stem: Path
) -> list[ExportFile]:
    """List the files of `formats`, whose paths are `stem` plus a suffix."""
    files = [
        ExportFile(Path(f"{stem}.{name}"), partial(render_document, document, name))
        for name in formats
        if name not in XML_FORMATS
    ]
    if xml_formats := [name for name in formats if name in XML_FORMATS]:
        source = document.source_path
        plain_suffix = get_plain_image_suffix(source) if source else None
        for number in document.page_numbers:
            page_stem = Path(f"{stem}-{number:04}") if document.page_count > 1 else stem
            files += _plan_page_exports(document, number, xml_formats, page_stem, plain_suffix)
    return files


def render_document(document: Document, export_format: ExportFormat) -> FileContent:
    """Render one of the formats that hold all pages in one file."""
    title, pages = replace_unprintable(document.name), (p for _, p in document.iterate_pages())
    match export_format:
        case ExportFormat.TXT:
            return render_text(map(document.get_page, document.page_numbers))
        case ExportFormat.JSON:
            return render_json(title, document.iterate_pages())
        case ExportFormat.MD:
            return render_markdown(pages)
        case ExportFormat.CSV:
            return render_csv(pages)
        case ExportFormat.XLSX:
            return render_xlsx(document.iterate_pages)
        case ExportFormat.DOCX:
            from rukopys.export.word import render_docx

            return render_docx(title, pages)
        case ExportFormat.HTML:
            from rukopys.export.html import render_html

            return render_html(title, pages)
    from rukopys.export.pdf.writer import render_pdf

    source = document.source
    return render_pdf(title, document.iterate_pages, source if source and is_pdf(source) else None)


def _plan_page_exports(
    document: Document,
    page_number: int,
    formats: list[ExportFormat],
    stem: Path,
    plain_suffix: str | None,
) -> list[ExportFile]:
    """XML refers to an image. One that other tools could not open, or would rotate, is copied."""
    original = document.source_path if plain_suffix else None
    render_copy = partial(_render_image, document, page_number)
    render_xml = partial(_render_xml, document, page_number)
    contents: dict[Path, Callable[[], FileContent]] = {}
    for name in formats:
        if name == ExportFormat.TRANSKRIBUS:
            # Transkribus pairs `stem.jpg` with `page/stem.xml`; with any other name it guesses.
            image = stem.parent / "transkribus" / (stem.name + (plain_suffix or ".jpg"))
            xml_path = image.parent / "page" / f"{stem.name}.xml"
            contents[image] = original.read_bytes if original else render_copy
        else:
            image, xml_path = original or Path(f"{stem}.jpg"), Path(f"{stem}.{name}.xml")
            if not original:
                contents[image] = render_copy
        contents[xml_path] = partial(render_xml, name, replace_unprintable(image.name))
    return [ExportFile(path, render, page_number) for path, render in contents.items()]


def _render_xml(
    document: Document, page_number: int, export_format: ExportFormat, image_name: str
) -> bytes:
    from rukopys.export.alto import render_alto
    from rukopys.export.page_xml import render_page_xml

    page = document.get_page(page_number)
    assert page
    render = render_alto if export_format == ExportFormat.ALTO else render_page_xml
    return render(page, image_name)


def _render_image(document: Document, page_number: int) -> bytes:
    page = document.get_page(page_number)
    if not (page and page.image):
        raise OptionError(f"{document.name}: page {page_number} has no image for XML to refer to")
    return encode_jpeg(page.image.load(is_full_size=True).rgb, 92)
