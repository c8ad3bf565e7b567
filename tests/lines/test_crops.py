import cv2
import numpy as np
import pytest

from rukopys.geometry.text_line import TextLine
from rukopys.lines.crops import crop_line


@pytest.mark.parametrize("seed", range(5))
def test_crop_straightens_a_curved_line(seed):
    rng = np.random.default_rng(seed)
    xs = np.linspace(50, 750, 40)
    ys = 200 + rng.uniform(-0.15, 0.15) * xs + 12 * np.sin(xs / rng.uniform(90, 200))
    page = np.tile(np.linspace(120, 250, 800).astype(np.uint8), (400, 1))  # uneven light
    cv2.polylines(page, [np.c_[xs, ys].round().astype(np.int32)], False, 30, 2)
    crop = crop_line(page, TextLine(np.c_[xs, ys], 14), 40)[:, 15:-15]
    assert np.abs(crop.argmax(axis=0) - 19.5).max() <= 2 and crop[:12].max() < 25
