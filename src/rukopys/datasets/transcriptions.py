"""Labeled pages from other tools: PAGE or ALTO exports, and line images with `.gt.txt` files."""

from pathlib import Path

import numpy as np

from rukopys.arrays import FloatArray
from rukopys.datasets.image_index import ImageIndex
from rukopys.datasets.labels import LINE_IMAGE_SOURCE, Label, LabeledPage
from rukopys.datasets.xml_import import XmlDocument, XmlLine, XmlPage, read_xml_document
from rukopys.errors import DatasetError
from rukopys.files import read_text
from rukopys.geometry.boxes import compute_bounding_box
from rukopys.imaging.header import ImageHeader
from rukopys.imaging.loading import count_pages, read_image_header

_MAX_ASPECT_ERROR = 0.02
_ASCENT_FRACTION = 0.7  # of a line's height that lies above its baseline


def read_transcriptions(directory: Path) -> list[LabeledPage]:
    files = sorted(
        path
        for path in directory.rglob("*")
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    )
    images = ImageIndex(directory, files)
    pages: dict[Path, list[LabeledPage]] = {}
    transcriptions: dict[tuple[Path, str], Path] = {}
    for path in files:
        if path.name.lower().endswith(".gt.txt"):
            image, kind = images.find_image(path), "text"
            new_pages = [_read_line_transcription(path, image)]
        elif path.suffix.lower() == ".xml" and (document := read_xml_document(path)):
            image, kind = images.find_image(path, document.image_path), document.schema
            new_pages = _convert_document(document, path, image)
        else:
            continue
        # An export may hold the same image's text in several formats, or a copy of one file.
        first_path = transcriptions.setdefault((image, kind), path)
        first_pages = pages.setdefault(image, new_pages)
        if first_path != path and _list_texts(first_pages) != _list_texts(new_pages):
            raise DatasetError(f"{path}: {first_path} gives {image} a different text; remove one")
    return [page for image_pages in pages.values() for page in image_pages]


def _list_texts(pages: list[LabeledPage]) -> list[str]:
    return [label.text for page in pages for label in page.labels]


def _read_line_transcription(path: Path, image: Path) -> LabeledPage:
    text = read_text(path).strip()
    if "\n" in text:
        raise DatasetError(f"{path}: holds several lines, and its image must show just one")
    size = read_image_header(image).upright_size
    labels = [Label((0, 0, *size), text=text)] if text else []
    return LabeledPage(
        image, size, LINE_IMAGE_SOURCE, labels, source_location=str(path), is_upright=True
    )


def _convert_document(document: XmlDocument, path: Path, image: Path) -> list[LabeledPage]:
    if (page_count := count_pages(image)) != len(document.pages):
        raise DatasetError(
            f"{path}: describes {len(document.pages)} page(s), but {image.name} has {page_count}"
        )
    pages = []
    for page_number, page in enumerate(document.pages, start=1):
        location = f"{path}, page {page_number}" if page_count > 1 else str(path)
        header = read_image_header(image, page_number)
        is_upright = _is_upright(page, header, location)
        size = header.upright_size if is_upright else header.size
        labels = _convert_lines(page, _compute_scale(page, header, size, location), size, location)
        pages.append(
            LabeledPage(
                image, size, "transcriptions", labels, None, location, page_number, is_upright
            )
        )
    return pages


def _is_upright(page: XmlPage, header: ImageHeader, location: str) -> bool:
    """Whether the coordinates apply after the EXIF rotation. Tools differ, so the size decides."""
    is_stored, is_upright = (
        page.size is None or _has_same_aspect(page.size, size)
        for size in (header.size, header.upright_size)
    )
    if is_stored and is_upright and header.orientation != 1:
        raise DatasetError(
            f"{location}: its image has EXIF orientation {header.orientation}, and the page size"
            " does not tell whether the coordinates apply before or after that rotation;"
            " save the image as the coordinates see it, without the EXIF tag"
        )
    return is_upright and not is_stored


def _has_same_aspect(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= _MAX_ASPECT_ERROR


def _compute_scale(
    page: XmlPage, header: ImageHeader, image_size: tuple[int, int], location: str
) -> FloatArray:
    """(x, y) pixels per unit of `page`. Images are often exported at another size."""
    if page.size:
        if not _has_same_aspect(page.size, image_size):
            raise DatasetError(
                f"{location}: describes a page of {page.size}, but its image is {image_size}"
            )
        return np.divide(image_size, page.size)
    if page.units_per_inch is None:
        return np.ones(2)
    if header.dpi is None:
        raise DatasetError(
            f"{location}: its unit is not pixels, and neither a page size nor the image's"
            " resolution is stated"
        )
    return np.divide(header.dpi, page.units_per_inch)


def _convert_lines(
    page: XmlPage, scale: FloatArray, image_size: tuple[int, int], location: str
) -> list[Label]:
    line_height = _estimate_line_height(page.lines) or image_size[1] / scale[1] / 25
    labels = []
    for line_number, line in enumerate(page.lines, start=1):
        if _has_area(line):
            outline = np.multiply(line.polygon, scale)
        elif len(line.baseline) > 1:
            offsets = line_height * np.array([[0, -_ASCENT_FRACTION], [0, 1 - _ASCENT_FRACTION]])
            edges = offsets[:, None] + np.array(line.baseline)
            outline = (edges.reshape(-1, 2) * scale).clip(0, image_size)
        elif line.text:
            raise DatasetError(f"{location}: line {line_number} has text but no coordinates")
        else:
            continue
        labels.append(
            Label(
                tuple(compute_bounding_box(outline).tolist()),
                line.type,
                line.text,
                legibility="legible" if line.text else "illegible",
                baseline=np.multiply(line.baseline, scale).tolist() if line.baseline else None,
            )
        )
    return labels


def _has_area(line: XmlLine) -> bool:
    return bool(line.polygon) and bool(np.ptp(line.polygon, axis=0).all())


def _estimate_line_height(lines: list[XmlLine]) -> float:
    """The median height of the outlines, else the median baseline spacing, else 0."""
    if heights := [np.ptp(line.polygon, axis=0)[1] for line in lines if _has_area(line)]:
        return float(np.median(heights))
    rows = [np.mean(line.baseline, axis=0)[1] for line in lines if line.baseline]
    return float(np.median(np.abs(np.diff(rows)))) if len(rows) > 1 else 0.0
