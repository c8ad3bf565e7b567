"""Parsing the text lines of PAGE and ALTO files, leniently: real exports break their schemas."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lxml import etree

from rukopys.document.regions import TEXT_TYPES
from rukopys.errors import MalformedFileError, UnreadableFileError

type PointList = list[list[float]]

_ALTO_UNITS_PER_INCH = {"mm10": 254, "inch1200": 1200}


@dataclass(frozen=True)
class XmlLine:
    """A line in its page's units. `polygon` or `baseline` may be empty."""

    text: str
    type: str
    polygon: PointList
    baseline: PointList


@dataclass(frozen=True)
class XmlPage:
    """`size` is (width, height) in the page's units; `units_per_inch` is None for pixels."""

    size: tuple[float, float] | None
    lines: list[XmlLine]
    units_per_inch: float | None = None


@dataclass(frozen=True)
class XmlDocument:
    """`schema` is the root element's name. `image_path` is as the file states it, or empty."""

    schema: str
    image_path: str
    pages: list[XmlPage]


def read_xml_document(path: Path) -> XmlDocument | None:
    """Return None for XML of another kind, such as the METS file of an export."""
    try:
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise MalformedFileError(f"{path}:{error.lineno}: not valid XML ({error.msg})") from error
    except OSError as error:
        raise UnreadableFileError(f"{path}: {error.strerror}") from error
    schema = etree.QName(root).localname
    if schema not in ("PcGts", "alto"):
        return None
    if root.find(".//{*}Page") is None:
        raise MalformedFileError(f"{path}: has no Page element")
    try:
        return _parse_page_xml(root) if schema == "PcGts" else _parse_alto(root)
    except ValueError as error:
        raise MalformedFileError(
            f"{path}: a size, index or coordinate is malformed ({error})"
        ) from error


def _parse_page_xml(root: Any) -> XmlDocument:
    page = root.find(".//{*}Page")
    lines = [_parse_page_xml_line(line) for line in page.iterfind(".//{*}TextLine")]
    size = _parse_size(page, "imageWidth", "imageHeight")
    return XmlDocument("PcGts", page.get("imageFilename", ""), [XmlPage(size, lines)])


def _parse_page_xml_line(line: Any) -> XmlLine:
    words = line.findall("{*}Word")
    text = _get_main_text(line) or " ".join(map(_get_main_text, words))
    type_names = [
        name
        for element in (line, *line.iterancestors())
        for name in (
            *re.findall(r"structure\s*\{[^}]*type:\s*(\w+)", element.get("custom", "")),
            element.get("production", "").replace("typewritten", "printed"),
        )
    ]
    polygon = _get_points(line.find("{*}Coords"))
    polygon = polygon or [point for word in words for point in _get_points(word.find("{*}Coords"))]
    baseline = _get_points(line.find("{*}Baseline"))
    return XmlLine(text.strip(), _choose_line_type(type_names), polygon, baseline)


def _get_main_text(element: Any) -> str:
    """Of several `TextEquiv` children, the one with the lowest `index` is the main one."""
    variants = element.findall("{*}TextEquiv")
    if not variants:
        return ""
    main = min(variants, key=lambda variant: float(variant.get("index", "inf")))
    return str(main.findtext("{*}Unicode", ""))


def _get_points(element: Any) -> PointList:
    """PAGE 2010 has `Point` children; later versions have a `points` attribute."""
    if element is None:
        return []
    children = element.iterfind("{*}Point")
    points = [[float(point.get("x", "")), float(point.get("y", ""))] for point in children]
    return points or _parse_points(element.get("points", ""))


def _parse_alto(root: Any) -> XmlDocument:
    tag_labels = {tag.get("ID"): tag.get("LABEL", "") for tag in root.iterfind("{*}Tags/{*}*")}
    unit = root.findtext(".//{*}MeasurementUnit", "").strip().lower()
    pages = [
        XmlPage(
            _parse_size(page, "WIDTH", "HEIGHT"),
            [_parse_alto_line(line, tag_labels) for line in page.iterfind(".//{*}TextLine")],
            _ALTO_UNITS_PER_INCH.get(unit),
        )
        for page in root.iterfind(".//{*}Page")
    ]
    return XmlDocument("alto", root.findtext(".//{*}fileName", "").strip(), pages)


def _parse_alto_line(line: Any, tag_labels: dict[str, str]) -> XmlLine:
    words = line.findall("{*}String")
    text = " ".join(word.get("CONTENT", "") for word in words)
    text += "".join(hyphen.get("CONTENT", "-") for hyphen in line.iterfind("{*}HYP"))
    type_names = [
        tag_labels.get(tag_id, "")
        for element in (line, *line.iterancestors())
        for tag_id in element.get("TAGREFS", "").split()
    ]
    polygon = _get_alto_outline(line)
    polygon = polygon or [point for word in words for point in _get_alto_outline(word)]
    baseline = _parse_points(line.get("BASELINE", ""))
    return XmlLine(text.strip(), _choose_line_type(type_names), polygon, baseline)


def _get_alto_outline(element: Any) -> PointList:
    shape = element.find("{*}Shape/{*}Polygon")
    if shape is not None and (polygon := _parse_points(shape.get("POINTS", ""))):
        return polygon
    if not (size := _parse_size(element, "WIDTH", "HEIGHT")):
        return []
    left, top = float(element.get("HPOS", 0)), float(element.get("VPOS", 0))
    return [[left, top], [left + size[0], top + size[1]]]


def _parse_size(element: Any, width_key: str, height_key: str) -> tuple[float, float] | None:
    size = float(element.get(width_key) or 0), float(element.get(height_key) or 0)
    return size if all(size) else None


def _parse_points(text: str) -> PointList:
    """Accept commas or spaces, and negative or fractional numbers."""
    numbers = [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]
    return [numbers[index : index + 2] for index in range(0, len(numbers) - 1, 2)]


def _choose_line_type(names: Iterable[str]) -> str:
    """The first of `names` that is a line type. Other tools' types are handwriting."""
    return next((name.lower() for name in names if name.lower() in TEXT_TYPES), "handwritten")
