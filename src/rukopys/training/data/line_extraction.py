"""Extracting a training sample for each legible line of a labeled page."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from rukopys.batch.processes import map_pages
from rukopys.datasets.labels import Label, LabeledPage
from rukopys.datasets.line_geometry import PageLines, estimate_page_lines
from rukopys.datasets.samples import LineSample
from rukopys.detection.detector import Detector
from rukopys.document.regions import TEXT_TYPES
from rukopys.files import compute_sha256
from rukopys.geometry.boxes import match_boxes
from rukopys.imaging.loading import load_image
from rukopys.lines.crops import CROP_HALF_HEIGHT, ImageLine
from rukopys.lines.masks import mask_neighbors
from rukopys.models.backends.selection import choose_device
from rukopys.models.manifest import BUNDLED_MODEL
from rukopys.options import LineMethod
from rukopys.text.script_profile import ScriptProfile

_TRANSCRIBER_MARKUP = re.compile(r"[<>\[\]^⟦{]")


@dataclass(frozen=True)
class LineExtractor:
    """Larger writing is downscaled to `max_x_height` pixels.

    is_foreign: the pages are another dataset's, whose accents are dropped.
    is_detected: take the centerlines from the bundled detector, as reading does, and omit the
        lines that it misses.
    """

    max_x_height: int
    script: ScriptProfile
    is_foreign: bool = False
    is_detected: bool = False

    def describe_settings(self) -> object:
        """Return whatever the samples depend on, besides their page."""
        detector_hash = compute_sha256(BUNDLED_MODEL / "detector.json") if self.is_detected else ""
        return self.max_x_height, self.script, self.is_foreign, detector_hash

    def extract_pages(self, pages: Sequence[LabeledPage]) -> Iterator[list[LineSample]]:
        device = choose_device(None) if self.is_detected else "onnx"
        yield from map_pages(self._extract_page, pages, "Extracting lines", device)

    def _extract_page(self, page: LabeledPage) -> list[LineSample]:
        page_lines = _detect_page_lines(page) if self.is_detected else estimate_page_lines(page)
        samples = []
        for label, line in zip(page_lines.labels, page_lines.lines, strict=True):
            if text := _get_target_text(label, self.script, self.is_foreign):
                patch = _extract_patch(line, self.max_x_height)
                samples.append(LineSample(patch.gray, patch.line, text, label.type))
        return samples


@cache
def _load_bundled_detector() -> Detector:
    return Detector.load(BUNDLED_MODEL, choose_device(None), LineMethod.WATERSHED)


def _detect_page_lines(page: LabeledPage) -> PageLines:
    image = load_image(page.path, page.page_number, page.is_upright).normalize_polarity()
    detections = _load_bundled_detector().detect_layout(image.rgb)
    lines = mask_neighbors(detections.text_lines)
    labels = [label for label in page.labels if label.type in TEXT_TYPES]
    label_boxes = image.scale_boxes(np.reshape([label.bbox for label in labels], (-1, 4)))
    detected_boxes = np.reshape([each.box for each in detections.lines], (-1, 4))
    matches = [
        (label_index, line_index)
        for label_index, line_index, _ in match_boxes(label_boxes, detected_boxes)
        # A line that is cut short or runs on would not match its text.
        if np.abs(label_boxes[label_index] - detected_boxes[line_index])[::2].max()
        < 2 * lines[line_index].x_height
    ]
    matched_lines = [ImageLine(image.gray, lines[index]) for _, index in matches]
    return PageLines(image, [labels[index] for index, _ in matches], matched_lines)


def _get_target_text(label: Label, script: ScriptProfile, is_foreign: bool) -> str:
    """Return the folded text, or "" if the label is unusable."""
    text = label.text
    if not label.is_fully_legible or (is_foreign and _TRANSCRIBER_MARKUP.search(text)):
        return ""
    if is_foreign:
        text = unicodedata.normalize("NFKD", text)
        text = "".join(character for character in text if not unicodedata.combining(character))
    text = script.fold_text(text, label.type)
    return "" if "\n" in text else text


def _extract_patch(item: ImageLine, max_x_height: int) -> ImageLine:
    """Return the part of the page that a jittered crop of the line can cover."""
    line = item.line
    margin = 1.5 * CROP_HALF_HEIGHT * line.x_height
    image_size = np.array(item.gray.shape[::-1])
    low = (line.centerline.min(axis=0) - margin).astype(int).clip(0, image_size - 1)
    high = (line.centerline.max(axis=0) + margin).astype(int).clip(low + 1, image_size)
    scale = min(1.0, max_x_height / line.x_height)
    size = np.maximum(np.rint((high - low) * scale), 1).astype(int).tolist()
    patch = item.gray[low[1] : high[1], low[0] : high[0]]
    patch = cv2.resize(patch, size, interpolation=cv2.INTER_AREA)
    return ImageLine(patch, replace(line, centerline=line.centerline - low).scale(scale))
