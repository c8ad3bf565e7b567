import numpy as np
import pytest
from PIL import Image
from support import LESSON, LETTER, PROTOCOL

from rukopys.detection.bands import predict_in_bands
from rukopys.detection.maps import prepare_detector_input


@pytest.mark.parametrize("seed", range(4))
def test_bands_join_without_a_seam(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(256, size=(1, 1, *32 * rng.integers(36, 70, 2)), dtype=np.uint8)
    heights = []

    def subtract_row_above(band):
        heights.append(band.shape[2])
        difference = np.diff(band.astype(np.float32), axis=2, prepend=0)
        return [difference[..., ::2, ::2], difference[..., ::4, ::4]]

    actual = predict_in_bands(subtract_row_above, image)
    assert len(heights) > 2 and max(heights) * image.shape[3] < 900_000
    for each, expected in zip(actual, subtract_row_above(image), strict=True):
        assert np.array_equal(each, expected)


def test_bands_give_the_centerlines_of_the_whole_page(reader):
    pages = [
        Image.open(path).convert("RGB").resize((640, 896)) for path in (LETTER, LESSON, PROTOCOL)
    ]
    image = prepare_detector_input(np.concatenate(pages), 1)
    actual = predict_in_bands(reader.detector.network, image)[0][0, 0] > 0
    expected = reader.detector.network(image)[0][0, 0] > 0
    assert (actual & expected).sum() > 0.97 * (actual | expected).sum()
