"""Choosing a page's rotation by how legible each candidate is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rukopys.arrays import FloatArray
from rukopys.detection.detector import DetectionResult, Detector
from rukopys.geometry.text_line import estimate_skew
from rukopys.imaging.direction import estimate_line_angle
from rukopys.imaging.page_image import RotatedImage
from rukopys.lines.crops import ImageLine
from rukopys.reader.transcriber import Transcriber
from rukopys.recognition.recognizer import LetterCount, Recognizer, RecognizerOutput

_MAX_TOLERATED_SKEW = 6.0  # degrees that the detector handles without a rotation
_MIN_OBLIQUE_ANGLE = 15.0  # degrees beyond which the detector cannot measure the skew reliably
_MIN_SKEW_POINT_COUNT = 30  # centerline points needed to trust a skew estimate
# A page is accepted as upright with this fraction and this count of confident letters.
_MIN_CONFIDENT_FRACTION, _MIN_CONFIDENT_COUNT = 0.5, 25
_UPRIGHT_PRIOR = 1.5  # another orientation must score this many times higher
# A page may be sideways unless this fraction of its text is in lines of this many x-heights.
_MIN_LONG_LINE_FRACTION, _LONG_LINE_LENGTH = 0.85, 20
_PROBE_LINE_COUNT = 4


@dataclass(frozen=True)
class OrientationCandidate:
    """One rotation of a page, its detections, their masked lines, and the outputs for those.

    `transcriber` is that of the language that the lines seem to be in. `rejected_count` is the
    number of lines that were left out as show-through.
    """

    image: RotatedImage
    detections: DetectionResult
    lines: Sequence[ImageLine]
    outputs: Sequence[RecognizerOutput]
    transcriber: Transcriber
    rejected_count: int = 0

    @property
    def score(self) -> float:
        return _score_orientation(self.outputs, self.transcriber.recognizer)

    @property
    def is_legible(self) -> bool:
        total, confident = _count_letters(self.outputs, self.transcriber.recognizer)
        return confident >= max(_MIN_CONFIDENT_COUNT, _MIN_CONFIDENT_FRACTION * total)

    @property
    def confident_fraction(self) -> float:
        total, confident = _count_letters(self.outputs, self.transcriber.recognizer)
        return confident / max(total, 1)

    @property
    def line_lengths(self) -> FloatArray:
        """In x-heights."""
        lines = self.detections.text_lines
        return np.array([(line.right - line.left) / line.x_height for line in lines])


def level_page(image: RotatedImage, detector: Detector) -> tuple[RotatedImage, DetectionResult]:
    """Rotate a skewed page until its lines are level, and return it with its detections."""
    detections = detector.detect_layout(image.rgb)
    if not (degrees := _measure_excess_skew(detections)):
        return image, detections
    # Steep lines break into pieces that are flatter than they are.
    angle = estimate_line_angle(image.gray)
    degrees = angle if _MIN_OBLIQUE_ANGLE < angle * np.sign(degrees) < 75 else degrees
    level_image = image.rotate(degrees)
    return level_image, detector.detect_layout(level_image.rgb)


def _measure_excess_skew(detections: DetectionResult) -> float:
    """Return the counterclockwise degrees that level the lines, or 0 if that is unnecessary."""
    lines = detections.text_lines
    if sum(len(line.centerline) for line in lines) <= _MIN_SKEW_POINT_COUNT:
        return 0.0
    degrees = float(np.degrees(estimate_skew(lines)))
    return degrees if abs(degrees) > _MAX_TOLERATED_SKEW else 0.0


def search_orientation(
    image: RotatedImage, analyze_image: Callable[[RotatedImage], OrientationCandidate]
) -> OrientationCandidate:
    """Return the most legible orientation. A clearly upright page is analyzed only once."""
    upright = analyze_image(image)
    if upright.is_legible:
        return upright
    if upright.rejected_count > max(3, len(upright.lines)):  # mirrored, it was legible this way up
        return upright
    candidates, lengths = {0.0: upright}, upright.line_lengths
    if lengths[lengths > _LONG_LINE_LENGTH].sum() <= _MIN_LONG_LINE_FRACTION * lengths.sum():
        angle = estimate_line_angle(image.gray)
        is_oblique = _MIN_OBLIQUE_ANGLE < abs(angle) < 90 - _MAX_TOLERATED_SKEW
        angle = angle if is_oblique else 90
        candidates[angle] = analyze_image(image.rotate(angle))
    for degrees, candidate in candidates.items():
        if _is_upside_down(candidate):
            candidates[degrees] = analyze_image(image.rotate(degrees + 180))
    best = max(candidates.values(), key=lambda each: each.score)
    threshold = _UPRIGHT_PRIOR * upright.score + 2
    return best if best.score > threshold else upright


def _is_upside_down(candidate: OrientationCandidate) -> bool:
    """Detection finds the same lines either way up, so only the longest are recognized again."""
    recognizer = candidate.transcriber.recognizer
    longest = np.argsort(candidate.line_lengths)[-_PROBE_LINE_COUNT:]
    gray = candidate.image.gray[::-1, ::-1].copy()
    lines = [candidate.lines[index].line.rotate_180(gray.shape) for index in longest]
    flipped = recognizer.predict_lines([ImageLine(gray, line) for line in lines])
    original = [candidate.outputs[index] for index in longest]
    return _score_orientation(flipped, recognizer) > _score_orientation(original, recognizer)


def _count_letters(outputs: Sequence[RecognizerOutput], recognizer: Recognizer) -> LetterCount:
    """Sum over all lines but short marks, which are legible in any orientation."""
    counts = [count for count in map(recognizer.count_letters, outputs) if count.total > 3]
    return LetterCount(sum(c.total for c in counts), sum(c.confident for c in counts))


def _score_orientation(outputs: Sequence[RecognizerOutput], recognizer: Recognizer) -> float:
    letters = _count_letters(outputs, recognizer)
    return letters.confident**2 / max(letters.total, 1)
