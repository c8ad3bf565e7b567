"""Rejecting lines that show through from the back of the sheet."""

from collections.abc import Sequence

import cv2
import numpy as np

from rukopys.arrays import Mask
from rukopys.lines.crops import ImageLine
from rukopys.recognition.recognizer import Recognizer, RecognizerOutput

_MAX_CONTRAST = 0.3  # darker ink is on the front
_MAX_RELATIVE_CONTRAST = 0.5  # of the page's darkest lines
_MAX_CONFIDENT_FRACTION = 0.6  # of a line's letters; a more legible line is on the front
_MAX_CONTRAST_SPREAD = 1.7  # among the lines that show through
_PROBE_LINE_COUNT, _MIN_MIRROR_GAIN = 6, 1.2


def find_show_through(
    lines: Sequence[ImageLine], outputs: Sequence[RecognizerOutput], recognizer: Recognizer
) -> Mask:
    """The faint, illegible lines show through if they read better in a mirror.

    They are judged together, because one line is too little evidence.
    """
    contrasts = np.array(list(map(_measure_contrast, lines)))
    counts = np.reshape(list(map(recognizer.count_letters, outputs)), (-1, 2))
    totals, confident = counts.T
    limit = max(_MAX_CONTRAST, _MAX_RELATIVE_CONTRAST * contrasts.max(initial=0))
    is_suspect = (contrasts < limit) & (confident <= _MAX_CONFIDENT_FRACTION * totals + 1)
    probes = np.argsort(-totals * is_suspect)[: min(is_suspect.sum(), _PROBE_LINE_COUNT)].tolist()
    probes = [index for index in probes if is_suspect[index]]
    crops = [crop[:, ::-1] for crop in recognizer.crop_lines([lines[index] for index in probes])]
    mirrored = [
        recognizer.count_letters(each).confident for each in recognizer.predict_log_probs(crops)
    ]
    if sum(mirrored) <= _MIN_MIRROR_GAIN * confident[probes].sum() + 1:
        return np.zeros(len(lines), bool)
    return is_suspect & (contrasts < _MAX_CONTRAST_SPREAD * np.median(contrasts[probes]))


def _measure_contrast(item: ImageLine) -> float:
    """Return how much darker than the paper the ink along the centerline is, from 0 to 1."""
    line = item.line
    xs = np.linspace(line.left, line.right, 400)
    ys = line.interpolate_y(xs) + line.x_height * np.array([[-0.3], [0], [0.3]])
    grid = np.array([xs] * 3, np.float32), ys.astype(np.float32)
    samples = cv2.remap(item.gray, *grid, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    levels = np.sort(samples, axis=None)
    ink, paper = levels[int(0.03 * len(levels))], levels[int(0.7 * len(levels))]
    return 1 - float(ink) / max(float(paper), 1)
