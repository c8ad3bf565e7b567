"""Running the detector network on horizontal bands, which bounds its memory."""

import math
from itertools import pairwise

import numpy as np

from rukopys.arrays import ByteArray, FloatArray
from rukopys.models.backends.network import Network
from rukopys.models.detector_channels import INPUT_MULTIPLE

# The network needs about 30 bytes a pixel. A page of up to two bands is not worth splitting.
_BAND_PIXEL_COUNT = 500_000
_CONTEXT_HEIGHT = 2 * INPUT_MULTIPLE  # pixels above and below a band, whose outputs are discarded
_MIN_BAND_HEIGHT = 4 * _CONTEXT_HEIGHT


def predict_in_bands(network: Network, image: ByteArray) -> list[FloatArray]:
    """Return the network's outputs for a (1, 3, height, width) `image`."""
    height, width = image.shape[2:]
    band_count = min(math.ceil(height * width / _BAND_PIXEL_COUNT), height // _MIN_BAND_HEIGHT)
    if band_count <= 2:
        return network(image)
    edges = np.linspace(0, height // INPUT_MULTIPLE, band_count + 1).astype(int) * INPUT_MULTIPLE
    outputs: list[FloatArray] = []
    for top, bottom in pairwise(edges.tolist()):
        start = max(0, top - _CONTEXT_HEIGHT)
        bands = network(image[:, :, start : bottom + _CONTEXT_HEIGHT].copy())
        strides = [width // band.shape[3] for band in bands]
        outputs = outputs or [
            np.empty((*band.shape[:2], height // stride, width // stride), np.float32)
            for band, stride in zip(bands, strides, strict=True)
        ]
        for output, band, stride in zip(outputs, bands, strides, strict=True):
            rows = slice((top - start) // stride, (bottom - start) // stride)
            output[:, :, top // stride : bottom // stride] = band[:, :, rows]
        del bands, band  # before the network allocates the next ones
    return outputs
