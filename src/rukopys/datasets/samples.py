"""Training samples. Real and synthetic data take the same form."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from rukopys.arrays import Boxes, FloatArray, Points, RgbImage
from rukopys.files import JsonObject
from rukopys.geometry.boxes import OUTWARD_SIGNS, compute_bounding_box
from rukopys.lines.crops import ImageLine


@dataclass(frozen=True)
class LineSample(ImageLine):
    """`text` is folded. `marked_text` adds a formula's structure markers, if they are known."""

    text: str
    type: str
    marked_text: str = ""


@dataclass(frozen=True)
class RegionAnnotation:
    """A line or a block of a page sample, in pixels.

    points: a line's centerline, or a block's corners.
    x_height: 0 for a block.
    margins: from the bounds of `points` to the box's left, top, right and bottom.
    is_cell: a line inside a table or a diagram, which is not a region of its own.
    cell: the row and the column of a line in a generated table.
    """

    type: str
    text: str
    points: Points
    x_height: float = 0.0
    margins: FloatArray = field(default_factory=lambda: np.zeros(4))
    is_cell: bool = False
    cell: tuple[int, int] | None = None

    @property
    def is_line(self) -> bool:
        return self.x_height > 0

    @property
    def box(self) -> Boxes:
        return compute_bounding_box(self.points) + self.margins * OUTWARD_SIGNS

    def transform(self, map_points: Callable[[Points], Points]) -> "RegionAnnotation":
        """Apply a warp of the page. Lengths scale by its local vertical magnification."""
        center = self.points.mean(axis=0)
        start, end = map_points(np.array([center, center + np.array([0, 1])]))
        zoom = float(np.hypot(*(end - start)))
        points, x_height = map_points(self.points), self.x_height * zoom
        return replace(self, points=points, x_height=x_height, margins=self.margins * zoom)

    def to_dict(self) -> JsonObject:
        return {
            "type": self.type,
            "text": self.text,
            "points": self.points.tolist(),
            "size": self.x_height,
            "margins": self.margins.tolist(),
            "is_cell": self.is_cell,
        }

    @classmethod
    def from_dict(cls, fields: JsonObject) -> "RegionAnnotation":
        points, margins = np.array(fields["points"]), np.array(fields["margins"])
        return cls(
            fields["type"], fields["text"], points, fields["size"], margins, fields["is_cell"]
        )


@dataclass(frozen=True)
class PageSample:
    """`rules` are the polylines that separate cells, columns or pages; None if not labeled."""

    rgb: RgbImage
    annotations: list[RegionAnnotation]
    rules: list[Points] | None = None

    def transform(self, rgb: RgbImage, map_points: Callable[[Points], Points]) -> "PageSample":
        """Return the sample for `rgb`, which is this page warped by `map_points`."""
        annotations = [annotation.transform(map_points) for annotation in self.annotations]
        rules = None if self.rules is None else list(map(map_points, self.rules))
        return PageSample(rgb, annotations, rules)
