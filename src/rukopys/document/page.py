"""`Page`: the regions of one image."""

from dataclasses import dataclass, field

from rukopys.document.paragraphs import Paragraph, group_paragraphs
from rukopys.document.regions import LOW_CONFIDENCE_THRESHOLD, Region
from rukopys.files import JsonObject
from rukopys.imaging.loading import ImageReference


@dataclass(frozen=True)
class Page:
    """An image's (width, height) and its regions in reading order.

    `image` reloads the pixels for display and export; a page read from a file does not hold them.
    `language` is a code such as `uk`. It is None for a page of release 0.1.0.
    """

    size: tuple[int, int]
    regions: list[Region]
    image: ImageReference | None = field(default=None, compare=False, repr=False)
    language: str | None = None
    is_right_to_left: bool = False

    @property
    def confidence(self) -> float:
        """The expected fraction of the text that is in right words; 1 if there is no text."""
        lines = [line for region in self.regions for line in region.lines]
        length = sum(len(line.text) for line in lines)
        return (
            round(sum(line.confidence * len(line.text) for line in lines) / length, 3)
            if lines
            else 1.0
        )

    @property
    def text(self) -> str:
        """One line for each line of writing, and for each row of a table."""
        texts = (part.text for region in self.regions for part in region.children or [region])
        return "\n".join(filter(None, texts))

    @property
    def paragraphs(self) -> list[Paragraph]:
        return group_paragraphs(self.regions, self.is_right_to_left)

    def to_dict(self) -> JsonObject:
        width, height = self.size
        regions = [region.to_dict() for region in self.regions]
        fields: JsonObject = {"image_width": width, "image_height": height}
        if self.language:
            direction = "rtl" if self.is_right_to_left else "ltr"
            fields |= {
                "language": self.language,
                "direction": direction,
                "confidence": self.confidence,
            }
        return fields | {"regions": regions}

    @classmethod
    def from_dict(cls, fields: JsonObject, image: ImageReference | None = None) -> "Page":
        size = fields["image_width"], fields["image_height"]
        regions = [Region.from_dict(region) for region in fields["regions"]]
        return cls(size, regions, image, fields.get("language"), fields.get("direction") == "rtl")

    def _repr_html_(self) -> str:
        """Show the image beside its text in a notebook."""
        from rukopys.document.templating import render_template  # Jinja is slow to import

        values = {"pages": [self], "low_confidence_threshold": LOW_CONFIDENCE_THRESHOLD}
        return "".join(render_template("rukopys.document", "pages.html", **values))
