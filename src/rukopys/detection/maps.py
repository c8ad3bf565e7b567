"""The detector network's input, and its per-pixel outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from rukopys.arrays import ByteArray, FloatArray, Points, RgbImage, sigmoid
from rukopys.detection.rules import Rules
from rukopys.imaging.operations import estimate_background_color, resize_image
from rukopys.models.detector_channels import (
    ATTRIBUTE_STRIDE,
    BLOCK_LOGITS,
    INPUT_MULTIPLE,
    LINE_STRIDE,
)

SEPARATOR_THRESHOLD = 0.4  # the probability at which a separator stops a line
_MIN_COLUMN_RULE_LENGTH = 50  # map pixels


@dataclass(frozen=True)
class DetectorMaps:
    """The outputs for one page.

    centerline, separator: (height, width) probabilities at `LINE_STRIDE`.
    rules: traced in pixels of those maps; there are none if the network has no maps for them.
    attributes: (ATTRIBUTE_COUNT, height, width) at `ATTRIBUTE_STRIDE`.
    scale: input pixels of the network per pixel of the page.
    """

    centerline: FloatArray
    separator: FloatArray
    attributes: FloatArray
    scale: float
    rules: Rules = field(default_factory=Rules)

    @classmethod
    def from_logits(
        cls, line_logits: FloatArray, attributes: FloatArray, scale: float
    ) -> "DetectorMaps":
        """Lines are cut where a vertical rule crosses them."""
        line_logits = np.ascontiguousarray(line_logits)  # torch may give channels last
        (centerline, separator), rules = sigmoid(line_logits[:2]), Rules.trace(line_logits[2:])
        maps = cls(centerline, separator, attributes, scale, rules)
        maps.cut_lines(list(filter(maps._is_column_rule, rules.vertical)))
        return maps

    def _is_column_rule(self, rule: Points) -> bool:
        """A short rule outside a table may be a tall stroke, or a piece of squared paper."""
        x, y = (rule.mean(axis=0) * LINE_STRIDE / ATTRIBUTE_STRIDE).astype(int)
        is_in_table = self.attributes[BLOCK_LOGITS.start, y, x] > 0
        return bool(is_in_table or np.ptp(rule[:, 1]) > _MIN_COLUMN_RULE_LENGTH)

    def cut_lines(self, cuts: Sequence[Points]) -> None:
        """Change the maps in place, so that no line crosses these polylines."""
        polylines = [np.rint(cut).astype(np.int32) for cut in cuts]
        cv2.polylines(self.centerline, polylines, False, 0, 2)
        cv2.polylines(self.separator, polylines, False, 1, 2)


def prepare_detector_input(rgb: RgbImage, scale: float) -> ByteArray:
    """Return a (1, 3, height, width) batch, padded with the page's background color."""
    image = resize_image(rgb, scale)
    bottom, right = (-length % INPUT_MULTIPLE for length in image.shape[:2])
    background = estimate_background_color(image, stride=16)
    image = cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=background)
    return np.stack(cv2.split(image))[None]
