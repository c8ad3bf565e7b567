"""A GPU reads a page's lines in one padded batch. The masking is the same on a CPU."""

import numpy as np
import pytest
import torch
from support import LETTER, compute_cer

import rukopys
from rukopys.imaging.loading import load_image
from rukopys.models.architectures.padded_batch import PaddedBatchConformer
from rukopys.models.architectures.storage import load_network
from rukopys.models.backends.torch_backend import TorchNetwork
from rukopys.models.manifest import BUNDLED_MODEL, Manifest
from rukopys.recognition.recognizer import Recognizer


def test_line_in_a_padded_batch_does_not_depend_on_the_others(reader):
    page = reader.find_orientation(load_image(LETTER))
    network = TorchNetwork(PaddedBatchConformer(load_network(BUNDLED_MODEL, "recognizer")))
    recognizer = Recognizer.create(network, Manifest.read(BUNDLED_MODEL, "recognizer"), 64)
    outputs = recognizer.predict_lines(page.lines)
    shortest = int(np.argmin([output.frame_count for output in outputs]))
    [alone] = recognizer.predict_lines([page.lines[shortest]])
    assert np.exp(outputs[shortest].log_probs) == pytest.approx(np.exp(alone.log_probs), abs=1e-3)
    assert outputs[shortest].type_log_probs == pytest.approx(alone.type_log_probs, abs=1e-3)
    assert [each.log_probs.shape for each in outputs] == [
        each.log_probs.shape for each in page.outputs
    ]
    expected, actual = (
        " ".join(line.text for line in reader.transcriber.transcribe_lines(page.lines, each))
        for each in (page.outputs, outputs)
    )
    assert compute_cer(expected, actual) < 0.02


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_reads_what_onnx_reads(letter):
    assert compute_cer(letter.text, rukopys.Reader.load(device="cuda").read(LETTER).text) < 0.02
