"""Finding labels that are probably wrong, by recognizing their lines with a trained model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rukopys.arrays import Boxes, LogProbs, RgbImage
from rukopys.datasets.decisions import get_region_key
from rukopys.datasets.labels import Label, LabeledPage
from rukopys.datasets.line_geometry import estimate_page_lines
from rukopys.decoding.decoders import decode_line_greedily
from rukopys.detection.detector import LineDetection
from rukopys.document.regions import TEXT_TYPES
from rukopys.geometry.boxes import compute_iou_matrix
from rukopys.reader.reader import Reader
from rukopys.recognition.recognizer import RecognizerOutput
from rukopys.text.alphabet import count_required_frames
from rukopys.text.error_rates import compute_edit_distance
from rukopys.text.normalization import normalize_text

REASONS = {
    "high-cer": "the recognized text is far from the label",
    "low-confidence": "the model has low confidence, and is far from the label",
    "wrong-type": "the model is confident of another type",
    "several-lines": "the box holds more than one line",
    "few-frames": "the label is too long for its crop",
}
REASON_THRESHOLD = 0.4  # the suspicion at which a reason is reported
_SINGLE_LINE_IOU = 0.75  # a box that matches one detection this well holds one line


@dataclass(frozen=True)
class AuditFinding:
    """`suspicions` has a value from 0 to 1 for each of `REASONS`."""

    key: str
    label: Label
    predicted_text: str
    predicted_type: str
    suspicions: dict[str, float]

    @property
    def suspicion(self) -> float:
        return max(self.suspicions.values()) + 0.05 * sum(self.suspicions.values())

    @property
    def reasons(self) -> list[str]:
        return [name for name, value in self.suspicions.items() if value >= REASON_THRESHOLD]


def audit_page(reader: Reader, page: LabeledPage) -> Iterator[tuple[AuditFinding, RgbImage]]:
    """Yield a finding and the image of its box for each legible line."""
    page_lines = estimate_page_lines(page)
    image = page_lines.image
    detections = reader.detector.detect_layout(image.rgb).lines
    outputs = reader.recognizer.predict_lines(page_lines.lines)
    decoded_lines = map(decode_line_greedily, outputs)
    for label, decoded in zip(page_lines.labels, decoded_lines, strict=True):
        if label.legibility != "legible":
            continue
        box = image.scale_boxes(label.bbox)
        line = reader.transcriber.builder.build_transcription(decoded, label.type)
        true_text, text = (normalize_text(each, label.type) for each in (label.text, line.text))
        # Smoothed, because one error in a label of two characters is unremarkable.
        length = max(len(true_text), len(text)) + 2
        cer = min(1.0, compute_edit_distance(true_text, text) / length)
        type_scores = _score_types(decoded.output, box, detections)
        type_margin = float(type_scores.max() - type_scores[TEXT_TYPES.index(label.type)])
        has_several_lines = "\n" in label.text.strip() or _holds_several_lines(box, detections)
        suspicions = {
            "high-cer": cer * (0.85 + 0.35 * line.confidence),
            "low-confidence": cer * min(1, 1.3 - line.confidence) if line.confidence < 0.5 else 0.0,
            "wrong-type": min(1.0, type_margin / 8),
            "several-lines": 0.9 * has_several_lines,
            "few-frames": 0.8 * (count_required_frames(true_text) > decoded.output.frame_count),
        }
        key, predicted_type = get_region_key(page, label), TEXT_TYPES[type_scores.argmax()]
        yield (
            AuditFinding(key, label, line.text, predicted_type, suspicions),
            image.crop_box(label.bbox),
        )


def _score_types(output: RecognizerOutput, box: Boxes, detections: list[LineDetection]) -> LogProbs:
    """Add the detector's type log-probabilities if a detection overlaps `box`."""
    ious = compute_iou_matrix(box, [detection.box for detection in detections])[0]
    if ious.max(initial=0) > 0.3:
        return output.type_log_probs + detections[ious.argmax()].type_log_probs
    return output.type_log_probs


def _holds_several_lines(box: Boxes, detections: list[LineDetection]) -> bool:
    """Whether two detected lines lie inside `box`, one above the other."""
    ious = compute_iou_matrix(box, [detection.box for detection in detections])
    if ious.max(initial=0) > _SINGLE_LINE_IOU:
        return False  # the box of a skewed line also covers its short neighbors
    boxes = [detection.box for detection in detections if _is_line_inside(detection, box)]
    return any(
        first[0] < second[2] and second[0] < first[2] for first, second in combinations(boxes, 2)
    )


def _is_line_inside(detection: LineDetection, box: Boxes) -> bool:
    points, margin = detection.line.centerline, detection.line.x_height / 2
    is_wide = detection.box[2] - detection.box[0] > 0.3 * (box[2] - box[0])
    inside_fraction = np.all((points >= box[:2]) & (points <= box[2:]), axis=1).mean()
    is_clear_of_edges = (
        box[1] + margin < points[:, 1].min() and points[:, 1].max() < box[3] - margin
    )
    return bool(is_wide and inside_fraction > 0.9 and is_clear_of_edges)
