"""Array type aliases, and elementwise helpers."""

import numpy as np
from numpy.typing import NDArray

type AnyArray = NDArray[np.generic]  # network inputs and batches, whose dtypes differ by name
type ByteArray = NDArray[np.uint8]
type FloatArray = NDArray[np.floating]
type IntArray = NDArray[np.integer]
type Mask = NDArray[np.bool_]

type GrayImage = NDArray[np.uint8]  # (height, width)
type RgbImage = NDArray[np.uint8]  # (height, width, 3)
type LabelMap = NDArray[np.int32]  # (height, width); 0 is the background
type Points = NDArray[np.floating]  # (..., 2) as (x, y) pixels
type Boxes = NDArray[np.floating]  # (..., 4) as (left, top, right, bottom) pixels
type LogProbs = NDArray[np.floating]  # (..., classes), normalized over the last axis


def sigmoid(logits: FloatArray) -> FloatArray:
    """The logistic function, written with `tanh` so that it cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
