"""ALTO XML, version 4.2."""

from typing import Any

from rukopys.document.page import Page
from rukopys.document.regions import (
    PICTURE_TYPES,
    REGION_TYPES,
    BoundingBox,
    Polyline,
    Region,
    Word,
)
from rukopys.export.geometry import (
    Block,
    get_baseline,
    get_box_outline,
    get_outline,
    group_blocks,
)
from rukopys.export.xml_tree import SCHEMA_LOCATION, create_element_maker, serialize_tree

_NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"
_SCHEMA = "http://www.loc.gov/standards/alto/v4/alto-4-2.xsd"
_E = create_element_maker(_NAMESPACE)


def render_alto(page: Page, image_name: str) -> bytes:
    blocks = [
        _build_block(block, f"r{index}", page) for index, block in enumerate(group_blocks(page))
    ]
    width, height = map(str, page.size)
    print_space = _E.PrintSpace(_format_position((0, 0, *page.size)), *blocks)
    root = _E.alto(
        {SCHEMA_LOCATION: f"{_NAMESPACE} {_SCHEMA}"},
        _E.Description(
            _E.MeasurementUnit("pixel"), _E.sourceImageInformation(_E.fileName(image_name))
        ),
        _E.Tags(*(_E.OtherTag(ID=f"type_{name}", LABEL=name) for name in REGION_TYPES)),
        _E.Layout(_E.Page(print_space, ID="page", PHYSICAL_IMG_NR="1", WIDTH=width, HEIGHT=height)),
    )
    return serialize_tree(root)


def _build_block(block: Block, block_id: str, page: Page) -> Any:
    is_text = block.type not in PICTURE_TYPES
    return _E(
        "TextBlock" if is_text else "Illustration",
        {"LANG": page.language} if page.language and is_text else {},
        _format_position(block.bbox),
        _build_shape(get_box_outline(block.bbox)),
        *(_build_line(line, f"{block_id}l{index}") for index, line in enumerate(block.lines)),
        ID=block_id,
        TAGREFS=f"type_{block.type}",
    )


def _build_line(line: Region, line_id: str) -> Any:
    children = []
    for word in line.words or [Word(line.text, line.bbox, line.confidence)]:
        position, confidence = _format_position(word.bbox), f"{word.confidence:.3f}"
        alternatives = map(_E.ALTERNATIVE, word.alternatives)
        children += [_E.SP(), _E.String(position, *alternatives, CONTENT=word.text, WC=confidence)]
    return _E.TextLine(
        _format_position(line.bbox),
        _build_shape(get_outline(line)),
        *children[1:],
        ID=line_id,
        BASELINE=_format_points(get_baseline(line)),
    )


def _build_shape(points: Polyline) -> Any:
    return _E.Shape(_E.Polygon(POINTS=_format_points(points)))


def _format_position(bbox: BoundingBox) -> dict[str, str]:
    left, top, right, bottom = bbox
    attributes = {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}
    return {name: str(value) for name, value in attributes.items()}


def _format_points(points: Polyline) -> str:
    return " ".join(f"{x} {y}" for x, y in points)
