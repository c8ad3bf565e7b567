"""The blocks, outlines and baselines that the layout-preserving formats need."""

from dataclasses import dataclass

from rukopys.document.page import Page
from rukopys.document.regions import PICTURE_TYPES, BoundingBox, Polyline, Region
from rukopys.geometry.boxes import compute_bounding_box, get_box_corners


@dataclass
class Block:
    """Consecutive lines of one type, a table's cells, or an image, which has no lines."""

    type: str
    bbox: BoundingBox
    lines: list[Region]


def group_blocks(page: Page) -> list[Block]:
    blocks: list[Block] = []
    for region in page.regions:
        last = blocks[-1] if blocks else None
        if last and last.lines and region.lines == [region] and _continues_block(last, region):
            last.lines.append(region)
            last.bbox = tuple(compute_bounding_box([last.bbox, region.bbox]).tolist())
        elif region.type in PICTURE_TYPES and region.lines:  # a picture's element cannot hold lines
            blocks += [
                Block(region.type, region.bbox, []),
                Block("handwritten", region.bbox, region.lines),
            ]
        else:
            blocks.append(Block(region.type, region.bbox, region.lines))
    return blocks


def get_box_outline(bbox: BoundingBox) -> Polyline:
    return tuple((x, y) for x, y in get_box_corners(bbox).astype(int).tolist())


def get_outline(line: Region) -> Polyline:
    return line.polygon or get_box_outline(line.bbox)


def get_baseline(line: Region) -> Polyline:
    """A line that a person drew, or that was given as a crop, has only its box."""
    left, top, right, bottom = line.bbox
    return line.baseline or tuple((x, round(0.3 * top + 0.7 * bottom)) for x in (left, right))


def _continues_block(block: Block, line: Region) -> bool:
    left, top, right, bottom = block.lines[-1].bbox
    overlaps_horizontally = line.bbox[0] < right and line.bbox[2] > left
    is_next_row = top < line.bbox[1] < 2 * bottom - top
    return block.type == line.type and overlaps_horizontally and is_next_row
