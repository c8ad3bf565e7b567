"""Replacing the invisible text of a PDF page, and leaving all else as it is."""

import re
import zlib

import numpy as np
import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Pdf

from rukopys.document.page import Page
from rukopys.export.pdf.font import FONT_NAME
from rukopys.export.pdf.text_layer import render_text_layer

_OWN_STREAM_KEY = "/RukopysLayer"
_INVISIBLE_MODE = re.compile(rb"\b3\s+Tr\b")
_SHOWING_OPERATORS = {"Tj", "TJ", "'", '"'}
# Where the image's top left, top right and bottom left corners are, as indices into the page's box.
_CORNERS_BY_ROTATION = {
    0: ((0, 3), (2, 3), (0, 1)),
    90: ((0, 1), (0, 3), (2, 1)),
    180: ((2, 1), (0, 1), (2, 3)),
    270: ((2, 3), (2, 1), (0, 3)),
}


def replace_text_layer(pdf: Pdf, target: pikepdf.Page, page: Page, font: Object) -> bool:
    """Return whether another tool's invisible text was removed."""
    contents = target.obj.get(Name.Contents, Array())
    streams = list(contents.as_list()) if isinstance(contents, Array) else [contents]
    streams = [stream for stream in streams if _OWN_STREAM_KEY not in stream]
    target.obj.Contents, has_foreign_layer = Array(streams), False
    if not (operators := render_text_layer(page)):
        return False
    for form in _list_forms(target.obj, set()):
        if (content := _remove_invisible_text(form, [form])) is not None:
            form.write(content)
            has_foreign_layer = True
    if (content := _remove_invisible_text(target, streams)) is not None:
        streams, has_foreign_layer = [pdf.make_stream(content)], True
    matrix = " ".join(f"{value:.6f}" for value in _get_pixel_matrix(target, page.size))
    # The original content may leave the graphics state changed, so it is enclosed in q and Q.
    before, after = (
        _make_own_stream(pdf, text) for text in ("q\n", f"\nQ q {matrix} cm\n{operators}\nQ")
    )
    target.obj.Contents = Array([before, *streams, after])
    target.add_resource(font, Name.Font, Name(f"/{FONT_NAME}"))
    return has_foreign_layer


def _make_own_stream(pdf: Pdf, content: str) -> Object:
    fields = Dictionary({"/Filter": Name.FlateDecode, _OWN_STREAM_KEY: True})
    return pdf.make_stream(zlib.compress(content.encode()), fields)


def _get_pixel_matrix(target: pikepdf.Page, size: tuple[int, int]) -> list[float]:
    """Return the map from pixels of the page as a viewer shows it to its user space."""
    media, crop = (
        np.sort(np.reshape(list(map(float, box)), (2, 2)), axis=0)
        for box in (target.mediabox, target.cropbox)
    )
    box = np.r_[np.maximum(media[0], crop[0]), np.minimum(media[1], crop[1])]
    rotation = int(target.obj.get(Name.Rotate, 0)) // 90 * 90 % 360
    origin, right, bottom = box[np.array(_CORNERS_BY_ROTATION[rotation])]
    return [*(right - origin) / size[0], *(bottom - origin) / size[1], *origin]


def _list_forms(owner: Object, visited: set[tuple[int, int]]) -> list[Object]:
    forms = []
    for _, child in owner.get(Name.Resources, Dictionary()).get(Name.XObject, Dictionary()).items():
        if (
            isinstance(child, pikepdf.Stream)
            and child.get(Name.Subtype) == Name.Form
            and child.objgen not in visited
        ):
            visited.add(child.objgen)
            forms += [child, *_list_forms(child, visited)]
    return forms


def _remove_invisible_text(owner: pikepdf.Page | Object, streams: list[Object]) -> bytes | None:
    """Return the content without its wholly invisible text objects, or None if it has none."""
    if not any(_INVISIBLE_MODE.search(stream.read_bytes()) for stream in streams):
        return None
    instructions, modes = pikepdf.parse_content_stream(owner), [0]
    shown: dict[int, int] = {}  # the render mode of each showing instruction in this text object
    removed: set[int] = set()
    for index, instruction in enumerate(instructions):
        operator = str(instruction.operator)
        if operator == "q":
            modes.append(modes[-1])
        elif operator == "Q" and len(modes) > 1:
            modes.pop()
        elif operator == "Tr":
            modes[-1] = int(instruction.operands[0])
        elif operator in _SHOWING_OPERATORS:
            shown[index] = modes[-1]
        elif operator == "ET":
            removed.update(shown if set(shown.values()) == {3} else ())
            shown = {}
    kept = [each for index, each in enumerate(instructions) if index not in removed]
    return pikepdf.unparse_content_stream(kept) if removed else None
