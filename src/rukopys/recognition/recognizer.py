"""Running the recognizer network on lines."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rukopys.arrays import ByteArray, FloatArray, GrayImage, LogProbs
from rukopys.concurrency import parallel_map
from rukopys.lines.crops import ImageLine, crop_line
from rukopys.models.backends.network import Network
from rukopys.models.backends.selection import open_network
from rukopys.models.manifest import Manifest
from rukopys.recognition.best_path import BestPath, find_best_path
from rukopys.text.alphabet import Alphabet
from rukopys.text.formula_structure import STRUCTURE_MARKERS
from rukopys.text.script_profile import UKRAINIAN, ScriptProfile

_WIDTH_MULTIPLE = 32  # crop pixels, as in training; crops of one padded width can share a batch
_GPU_BATCH_SIZE = 64
_MERGED_LOG_PROB = -40.0  # of a class whose probability was moved to another


class CropView(NamedTuple):
    """Test-time augmentation: `zoom` enlarges the letters, and `stretch` widens them."""

    zoom: float = 1.0
    stretch: float = 1.0


DEFAULT_VIEW = CropView()


@dataclass(frozen=True)
class RecognizerOutput:
    """The network's outputs for one line.

    frame_count: how many of the frames cover the crop; the rest cover padding.
    log_probs: (frames, classes).
    type_log_probs: one entry for each of `TEXT_TYPES`.
    memory: (frames, width) input of the attention decoder, if the network has one.
    marker_log_probs: (frames, markers) for `STRUCTURE_MARKERS`, if the network has classes for
        them. In `log_probs` they count as blanks.
    """

    frame_count: float
    log_probs: LogProbs
    type_log_probs: LogProbs
    memory: FloatArray | None = None
    marker_log_probs: LogProbs | None = None

    @cached_property
    def best_path(self) -> BestPath:
        return find_best_path(self.log_probs)


class LetterCount(NamedTuple):
    """A greedy decoding's letters, and the same count with each weighted by its confidence."""

    total: int
    confident: float


@dataclass(frozen=True)
class Recognizer:
    """`domains` names the network's domain embeddings, of which `script` selects one.

    `stretch` multiplies the width of every crop.
    """

    network: Network
    alphabet: Alphabet
    crop_height: int
    batch_size: int = 1  # on a CPU one line fits the cache, and more do not
    domains: tuple[str, ...] = ()
    script: ScriptProfile = UKRAINIAN
    stretch: float = 1.0

    @classmethod
    def create(cls, network: Network, manifest: Manifest, batch_size: int = 1) -> "Recognizer":
        height, domains = manifest.config["height"], tuple(manifest.config.get("domains", ()))
        return cls(network, Alphabet(manifest.alphabet), height, batch_size, domains)

    @classmethod
    def load(
        cls, model_directory: Path, component: str, device: str, prefers_int8: bool
    ) -> "Recognizer":
        manifest = Manifest.read(model_directory, component)
        network = open_network(model_directory, component, device, prefers_int8)
        batch_size = _GPU_BATCH_SIZE if device.startswith("cuda") else 1
        return cls.create(network, manifest, batch_size)

    def select_script(self, script: ScriptProfile) -> "Recognizer":
        return replace(self, script=script)

    def crop_lines(
        self, lines: Sequence[ImageLine], view: CropView = DEFAULT_VIEW
    ) -> list[GrayImage]:
        def crop_one(item: ImageLine) -> GrayImage:
            line = replace(item.line, x_height=item.line.x_height / view.zoom)
            return crop_line(item.gray, line, self.crop_height, self.stretch * view.stretch)

        return parallel_map(crop_one, lines)

    def predict_lines(
        self, lines: Sequence[ImageLine], view: CropView = DEFAULT_VIEW
    ) -> list[RecognizerOutput]:
        return self.predict_log_probs(self.crop_lines(lines, view))

    def predict_log_probs(self, crops: Sequence[GrayImage]) -> list[RecognizerOutput]:
        """A crop's padding depends on its own width alone, and so does its output."""
        indices_by_width = defaultdict(list)
        for index, crop in enumerate(crops):
            width = 0 if self.network.masks_padding else get_padded_width(crop)
            indices_by_width[width].append(index)
        index_batches = [
            batch
            for indices in indices_by_width.values()
            for batch in batched(indices, self.batch_size)
        ]
        batches = [[crops[index] for index in indices] for indices in index_batches]
        if self.network.is_multithreaded:
            results = list(map(self._predict_batch, batches))
        else:
            results = parallel_map(self._predict_batch, batches)
        outputs = dict(zip(chain(*index_batches), chain(*results), strict=True))
        return [outputs[index] for index in range(len(crops))]

    def adopt_output(self, output: RecognizerOutput, source: "Recognizer") -> RecognizerOutput:
        """Return an output of `source` in this recognizer's classes."""
        columns = [
            0,
            *(source.alphabet.class_indices.get(each, -1) for each in self.alphabet.characters),
        ]
        log_probs = np.pad(output.log_probs, ((0, 0), (0, 1)), constant_values=_MERGED_LOG_PROB)
        return RecognizerOutput(output.frame_count, log_probs[:, columns], output.type_log_probs)

    def count_letters(self, output: RecognizerOutput) -> LetterCount:
        """Measure how legible a line is, without decoding it."""
        path = output.best_path
        peaks = path.peak_log_probs[path.classes != self.alphabet.class_indices.get(" ")]
        return LetterCount(len(peaks), float(np.exp(4 * peaks).sum()))

    def _predict_batch(self, crops: list[GrayImage]) -> list[RecognizerOutput]:
        batch, widths = prepare_recognizer_input(crops), list(map(get_padded_width, crops))
        inputs = [batch, np.array(widths)] if self.network.masks_padding else [batch]
        if self.domains:
            inputs.append(np.tile(encode_domain(self.script.domain, self.domains), (len(crops), 1)))
        batch_log_probs, type_log_probs, *extra = self.network(*inputs)
        frame_width = batch.shape[3] / batch_log_probs.shape[1]
        has_markers = self.alphabet.can_encode(STRUCTURE_MARKERS)
        outputs = []
        for index, (crop, width) in enumerate(zip(crops, widths, strict=True)):
            frames = index, slice(round(width / frame_width))
            log_probs, memory = batch_log_probs[frames], extra[0][frames] if extra else None
            markers = log_probs[:, self.alphabet.encode(STRUCTURE_MARKERS)] if has_markers else None
            self._merge_classes(log_probs)
            frame_count = crop.shape[1] / frame_width
            outputs.append(
                RecognizerOutput(frame_count, log_probs, type_log_probs[index], memory, markers)
            )
        return outputs

    def _merge_classes(self, log_probs: LogProbs) -> None:
        """Move, in place, the markers into the blank and each folded class into its target."""
        indices = self.alphabet.class_indices | {"": 0}
        for source, target in (dict.fromkeys(STRUCTURE_MARKERS, "") | self.script.folding).items():
            if source in indices and target in indices:
                merged = log_probs[..., indices[target]]
                np.logaddexp(merged, log_probs[..., indices[source]], out=merged)
                log_probs[..., indices[source]] = _MERGED_LOG_PROB


def encode_domain(name: str, domains: Sequence[str]) -> FloatArray:
    """Return the weights of the embeddings. An empty `name` selects none of them."""
    weights = [name == domain for domain in domains] if domains else [bool(name)]
    return np.array(weights, np.float32)


def get_padded_width(crop: GrayImage) -> int:
    return math.ceil(crop.shape[1] / _WIDTH_MULTIPLE) * _WIDTH_MULTIPLE


def stack_crops(crops: Sequence[GrayImage]) -> ByteArray:
    """Return a (crops, 1, height, padded width) batch."""
    batch = np.zeros((len(crops), 1, len(crops[0]), max(map(get_padded_width, crops))), np.uint8)
    for row, crop in zip(batch, crops, strict=True):
        row[0, :, : crop.shape[1]] = crop
    return batch


def prepare_recognizer_input(crops: Sequence[GrayImage]) -> FloatArray:
    """Return `stack_crops` scaled to [0, 1]."""
    return stack_crops(crops) * np.float32(1 / 255)
