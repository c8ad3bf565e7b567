"""PAGE XML, in the 2013 schema, because Transkribus reads no later one."""

from datetime import UTC, datetime
from typing import Any

from rukopys.document.page import Page
from rukopys.document.regions import Polyline, Region
from rukopys.export.geometry import (
    Block,
    get_baseline,
    get_box_outline,
    get_outline,
    group_blocks,
)
from rukopys.export.xml_tree import SCHEMA_LOCATION, create_element_maker, serialize_tree
from rukopys.version import __version__

_NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15"
_PICTURE_TAGS = {"image": "ImageRegion", "graph": "ChartRegion"}
_LANGUAGE_NAMES = {
    "uk": "Ukrainian",
    "ru": "Russian",
    "en": "English",
    "he": "Hebrew",
    "yi": "Yiddish",
    "pl": "Polish",
    "de": "German",
    "fr": "French",
}
_E = create_element_maker(_NAMESPACE)


def render_page_xml(page: Page, image_name: str) -> bytes:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    blocks = group_blocks(page)
    regions = [_build_region(block, index, page) for index, block in enumerate(blocks)]
    references = [
        _E.RegionRefIndexed(index=str(index), regionRef=f"r{index}")
        for index in range(len(regions))
    ]
    # The schema forbids an empty group.
    reading_order = [_E.ReadingOrder(_E.OrderedGroup(*references, id="order"))] if regions else []
    root = _E.PcGts(
        {SCHEMA_LOCATION: f"{_NAMESPACE} {_NAMESPACE}/pagecontent.xsd"},
        _E.Metadata(_E.Creator(f"rukopys {__version__}"), _E.Created(now), _E.LastChange(now)),
        _E.Page(
            *reading_order,
            *regions,
            imageFilename=image_name,
            imageWidth=str(page.size[0]),
            imageHeight=str(page.size[1]),
        ),
    )
    return serialize_tree(root)


def _build_region(block: Block, index: int, page: Page) -> Any:
    region_id = f"r{index}"
    return _E(
        _PICTURE_TAGS.get(block.type, "TextRegion"),
        _describe_language(page) if page.language and block.type not in _PICTURE_TAGS else {},
        _E.Coords(points=_format_points(get_box_outline(block.bbox))),
        *(_build_line(line, region_id, i) for i, line in enumerate(block.lines)),
        id=region_id,
        custom=f"{_format_reading_order(index)} structure {{type:{block.type};}}",
    )


def _describe_language(page: Page) -> dict[str, str]:
    """The schema has a closed list of English language names."""
    return {
        "primaryLanguage": _LANGUAGE_NAMES.get(str(page.language), "other"),
        "readingDirection": "right-to-left" if page.is_right_to_left else "left-to-right",
    }


def _build_line(line: Region, region_id: str, index: int) -> Any:
    line_id = f"{region_id}l{index}"
    words = [
        _E.Word(
            _E.Coords(points=_format_points(get_box_outline(word.bbox))),
            _build_text(word.text, word.confidence),
            id=f"{line_id}w{word_index}",
            custom=_format_reading_order(word_index),
        )
        for word_index, word in enumerate(line.words)
    ]
    return _E.TextLine(
        _E.Coords(points=_format_points(get_outline(line))),
        _E.Baseline(points=_format_points(get_baseline(line))),
        *words,
        _build_text(line.text, line.confidence),
        id=line_id,
        custom=_format_reading_order(index),
    )


def _build_text(text: str, confidence: float) -> Any:
    return _E.TextEquiv(_E.Unicode(text), conf=f"{confidence:.3f}")


def _format_reading_order(index: int) -> str:
    return f"readingOrder {{index:{index};}}"


def _format_points(points: Polyline) -> str:
    return " ".join(f"{x},{y}" for x, y in points)
