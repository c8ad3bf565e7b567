"""`Region` and `Word`. Coordinates are pixels of the original image."""

from dataclasses import dataclass

from rukopys.files import JsonObject

type BoundingBox = tuple[int, int, int, int]  # left, top, right, bottom
type Polyline = tuple[tuple[int, int], ...]

TEXT_TYPES = ("handwritten", "printed", "formula", "annotation")
PICTURE_TYPES = ("image", "graph")
BLOCK_TYPES = ("table", *PICTURE_TYPES)
REGION_TYPES = TEXT_TYPES + BLOCK_TYPES
LOW_CONFIDENCE_THRESHOLD = 0.6  # words below it are highlighted for checking


@dataclass(frozen=True)
class Word:
    """`confidence` is the probability that `text` is right.

    baseline: its left and its right end.
    alternatives: up to three other readings, the most likely first.
    """

    text: str
    bbox: BoundingBox
    confidence: float
    baseline: Polyline = ()
    alternatives: tuple[str, ...] = ()

    def to_dict(self) -> JsonObject:
        return {
            "text": self.text,
            "bbox": self.bbox,
            "confidence": self.confidence,
            "baseline": self.baseline,
        } | _omit_empty({"alternatives": self.alternatives})

    @classmethod
    def from_dict(cls, fields: JsonObject) -> "Word":
        baseline = _parse_polyline(fields, "baseline")
        return cls(
            fields["text"],
            tuple(fields["bbox"]),
            fields["confidence"],
            baseline,
            tuple(fields.get("alternatives", ())),
        )


@dataclass(frozen=True)
class Region:
    """One line of text, or one block such as a stamp. `type` is one of `REGION_TYPES`.

    A line has `words`, a `baseline` and a `polygon`. A table has `rows` of cells, each a line,
    or None if it is empty. A formula has `latex`. The `children` of a graph or an image are the
    lines inside it, and those of a cell are its lines, if it has several.
    A line `is_embedded` if it is a PDF's real text, and was not recognized.
    """

    bbox: BoundingBox
    type: str = "handwritten"
    text: str = ""
    confidence: float = 1.0
    words: tuple[Word, ...] = ()
    baseline: Polyline = ()
    polygon: Polyline = ()
    rows: tuple[tuple["Region | None", ...], ...] = ()
    latex: str = ""
    children: tuple["Region", ...] = ()
    is_embedded: bool = False

    @property
    def lines(self) -> list["Region"]:
        """The text lines in this region: those of its cells, its children, itself, or none."""
        if self.rows:
            return [line for row in self.rows for cell in row if cell for line in cell.lines]
        return list(self.children) or ([self] if self.text else [])

    def to_dict(self) -> JsonObject:
        optional = {
            "latex": self.latex,
            "words": [word.to_dict() for word in self.words],
            "baseline": self.baseline,
            "polygon": self.polygon,
            "rows": [[cell and cell.to_dict() for cell in row] for row in self.rows],
            "children": [child.to_dict() for child in self.children],
            "embedded": self.is_embedded,
        }
        return {
            "bbox": self.bbox,
            "type": self.type,
            "text": self.text,
            "confidence": self.confidence,
            **_omit_empty(optional),
        }

    @classmethod
    def from_dict(cls, fields: JsonObject) -> "Region":
        """Unknown keys are ignored."""
        rows = fields.get("rows", ())
        return cls(
            tuple(fields["bbox"]),
            fields.get("type", "handwritten"),
            fields.get("text", ""),
            fields.get("confidence", 1.0),
            tuple(map(Word.from_dict, fields.get("words", ()))),
            _parse_polyline(fields, "baseline"),
            _parse_polyline(fields, "polygon"),
            tuple(tuple(cell and cls.from_dict(cell) for cell in row) for row in rows),
            fields.get("latex", ""),
            tuple(map(cls.from_dict, fields.get("children", ()))),
            fields.get("embedded", False),
        )


def _omit_empty(fields: JsonObject) -> JsonObject:
    return {key: value for key, value in fields.items() if value}


def _parse_polyline(fields: JsonObject, key: str) -> Polyline:
    return tuple((x, y) for x, y in fields.get(key, ()))
