"""Applying a user's changes to a page's regions.

A change has a region's `id`, the region `before` and `after` it (null if absent), and optionally
the id of the region that is to be its `previous` one (null for none). It applies only if the
region is still as `before`, so that no edit overwrites another. Applying it twice does nothing.
"""

import json
from dataclasses import replace
from typing import Any

from rukopys.datasets.labels import UNCHECKED
from rukopys.document.regions import REGION_TYPES, BoundingBox, Polyline, Region, Word
from rukopys.errors import EditConflictError, InvalidEditError, PageUnreadError
from rukopys.files import JsonObject
from rukopys.text.escaping import replace_unprintable
from rukopys.text.latex import convert_to_latex


def apply_changes(row: JsonObject, changes: Any) -> list[JsonObject]:
    """Return the row's regions after all of `changes`, or raise."""
    if row["regions"] is None:
        raise PageUnreadError(f"{row['name']}: has not been read yet")
    regions, size = list(row["regions"]), (row["image_width"], row["image_height"])
    try:
        for change in changes:
            _apply_change(regions, change, size)
    except EditConflictError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InvalidEditError(f"not a valid change to a region: {error!r}") from error
    return regions


def parse_box(bbox: Any, size: tuple[int, int]) -> BoundingBox:
    """Return `bbox` in whole pixels, inside an image of `size`."""
    try:
        (left, top), (right, bottom) = _parse_points((bbox[:2], bbox[2:]), size)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise InvalidEditError(f"bbox must be a list of four numbers, not {bbox!r}") from error
    return min(left, right), min(top, bottom), max(left, right), max(top, bottom)


def _apply_change(regions: list[JsonObject], change: JsonObject, size: tuple[int, int]) -> None:
    region_id, ids = int(change["id"]), [region["id"] for region in regions]
    index = ids.index(region_id) if region_id in ids else len(ids)
    stored = regions.pop(index) if region_id in ids else None
    current, before, after = (
        None if each is None else _normalize_fields(each, size) | {"id": region_id}
        for each in (stored, change["before"], change["after"])
    )
    if _get_content(current) not in (_get_content(before), _get_content(after)):
        raise EditConflictError(f"region {region_id} was changed elsewhere")
    if "previous" in change:
        positions = {None: 0} | {each["id"]: i for i, each in enumerate(regions, start=1)}
        index = positions.get(change["previous"], index)
    if after:
        if after["type"] != "formula":
            after.pop("latex", None)
        else:
            after.setdefault("latex", convert_to_latex(str(after["text"])))
        regions.insert(index, after)


def _get_content(region: JsonObject | None) -> list[Any] | None:
    """Return what a user can change and would mind losing."""
    if region is None:
        return None
    texts = [child["text"] for child in region.get("children", ())]
    return [region[key] for key in ("bbox", "type", "text", "legibility")] + texts


def _normalize_fields(fields: JsonObject, size: tuple[int, int]) -> JsonObject:
    region = _normalize_region(Region.from_dict(fields), size)
    legibility = str(fields.get("legibility", UNCHECKED))
    # The round trip turns tuples into lists, as they are in a stored row.
    return json.loads(json.dumps(region.to_dict(), allow_nan=False)) | {"legibility": legibility}


def _normalize_region(region: Region, size: tuple[int, int]) -> Region:
    if region.type not in REGION_TYPES:
        raise ValueError(f"unknown type {region.type!r}")
    words = tuple(
        Word(
            _normalize_text(word.text),
            parse_box(word.bbox, size),
            float(word.confidence),
            _parse_points(word.baseline, size),
            tuple(map(_normalize_text, word.alternatives)),
        )
        for word in region.words
    )
    rows = (tuple(cell and _normalize_region(cell, size) for cell in row) for row in region.rows)
    return replace(
        region,
        bbox=parse_box(region.bbox, size),
        text="\n".join(map(_normalize_text, region.text.splitlines())),
        confidence=float(region.confidence),
        words=words,
        baseline=_parse_points(region.baseline, size),
        polygon=_parse_points(region.polygon, size),
        rows=tuple(rows),
        latex=_normalize_text(region.latex),
        children=tuple(_normalize_region(child, size) for child in region.children),
    )


def _normalize_text(text: str) -> str:
    return replace_unprintable(" ".join(text.split()))


def _parse_points(points: Any, size: tuple[int, int]) -> Polyline:
    width, height = size
    return tuple((min(max(round(x), 0), width), min(max(round(y), 0), height)) for x, y in points)
