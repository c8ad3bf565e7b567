"""The recognizer's batches, loss and validation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from rukopys.augmentation.batched_lines import augment_strips
from rukopys.concurrency import disable_parallelism
from rukopys.datasets.samples import LineSample
from rukopys.decoding.ctc import decode_greedy
from rukopys.metric.scoring import Metrics
from rukopys.models.architectures.packing import Packing
from rukopys.models.backends.torch_backend import TorchNetwork
from rukopys.models.manifest import LARGE_RECOGNIZER, Manifest
from rukopys.recognition.recognizer import Recognizer
from rukopys.text.error_rates import compute_error_rates
from rukopys.text.formula_structure import STRUCTURE_MARKERS
from rukopys.text.script_profile import ScriptProfile
from rukopys.training.data.batches import ArrayBatch, TensorBatch, move_batch
from rukopys.training.data.line_batches import LineBatcher
from rukopys.training.data.line_cache import LineCache

_MAX_VALIDATION_LINES = 2000
_DISTILLATION_WEIGHT = 0.6  # of a student's loss; CTC has the rest
_DISTILLATION_START = 0.05  # of the run; before it the teacher has nothing to teach

type Outputs = tuple[Tensor, ...]


class RecognizerFamily(nn.ModuleDict):
    """Recognizers by component name, which train on the same batches. The large one teaches."""

    def forward(self, *inputs: object) -> dict[str, Outputs]:
        return {name: network(*inputs) for name, network in self.items()}


@dataclass
class RecognizerTask:
    """`manifest` describes the default recognizer. Validation uses the embedding of `script`."""

    manifest: Manifest
    script: ScriptProfile
    batcher: LineBatcher
    validation: LineCache
    epoch_size: int

    def generate_batches(self, rng: Generator) -> Iterator[ArrayBatch]:
        return self.batcher.generate_batches(rng)

    def prepare_batch(self, batch: TensorBatch, device: torch.device) -> TensorBatch:
        # The CTC loss reads its lengths on the host.
        lengths = {key: batch[key] for key in ("target_lengths", "frame_counts")}
        batch = move_batch(batch, device) | lengths
        crop_size = self.batcher.layout.crop_size
        crops = augment_strips(batch["strips"], _get_packing(batch), batch["strengths"], crop_size)
        return batch | {"crops": crops.to(memory_format=torch.channels_last)}

    def compute_loss(self, network: nn.Module, batch: TensorBatch, progress: float) -> Tensor:
        packing = _get_packing(batch)
        outputs = network(batch["crops"], batch["domains"], batch["targets"], packing)
        if not isinstance(outputs, dict):
            return self._compute_supervised_loss(outputs, batch)
        teacher_log_probs, mask = (
            outputs[LARGE_RECOGNIZER][0].detach(),
            packing.build_segment_mask(),
        )
        losses = []
        for name, member_outputs in outputs.items():
            loss = self._compute_supervised_loss(member_outputs, batch)
            if name != LARGE_RECOGNIZER and progress > _DISTILLATION_START:
                divergences = functional.kl_div(
                    member_outputs[0], teacher_log_probs, reduction="none", log_target=True
                )
                divergence = (divergences.sum(-1) * mask).sum() / int(batch["target_lengths"].sum())
                loss = loss.lerp(divergence, _DISTILLATION_WEIGHT)
            losses.append(loss)
        return torch.stack(losses).mean()

    def validate_network(self, network: nn.Module) -> Metrics:
        """`error` is the default recognizer's greedy CER."""
        samples = self.validation.load_subsample(_MAX_VALIDATION_LINES)
        if not isinstance(network, RecognizerFamily):
            return self._validate_recognizer(network, samples)
        results = {name: self._validate_recognizer(each, samples) for name, each in network.items()}
        metrics = results.pop("recognizer")
        return metrics | {f"{name}_cer": result["error"] for name, result in results.items()}

    def _compute_supervised_loss(self, outputs: Outputs, batch: TensorBatch) -> Tensor:
        log_probs, type_log_probs, *extra = outputs
        ctc_loss = self._compute_ctc_loss(log_probs, batch)
        type_loss = 0.1 * functional.nll_loss(type_log_probs, batch["types"])
        if not extra:
            return ctc_loss + type_loss
        if self.manifest.architecture == "crnn":
            return ctc_loss + 0.1 * self._compute_ctc_loss(extra[0], batch) + type_loss
        terminated = functional.pad(batch["targets"], (0, 1))
        is_padding = functional.pad(batch["targets"], (1, 0), value=1) == 0
        decoder_loss = functional.cross_entropy(
            extra[0].flatten(0, 1),
            terminated.masked_fill(is_padding, -100).flatten(),
            label_smoothing=0.05,
        )
        return 0.4 * ctc_loss + 0.6 * decoder_loss + type_loss

    def _compute_ctc_loss(self, log_probs: Tensor, batch: TensorBatch) -> Tensor:
        """Return the mean per character, for (segments, frames, classes) `log_probs`."""
        if start := self.batcher.alphabet.class_indices.get(STRUCTURE_MARKERS[0]):
            # Where a formula's structure is unknown, its markers count as blanks.
            end = start + len(STRUCTURE_MARKERS)
            blank, before, markers, after = log_probs.tensor_split([1, start, end], -1)
            is_known = batch["has_structure"][:, None, None]
            merged = torch.cat((blank, markers), -1).logsumexp(-1, keepdim=True)
            parts = blank.where(is_known, merged), before, markers.where(is_known, -100), after
            log_probs = torch.cat(parts, -1).log_softmax(
                -1
            )  # CTC's gradient assumes this last step
        lengths = batch["frame_counts"], batch["target_lengths"]
        loss = functional.ctc_loss(
            log_probs.transpose(0, 1), batch["targets"], *lengths, reduction="sum"
        )
        return loss / int(batch["target_lengths"].sum())

    def _validate_recognizer(self, network: nn.Module, samples: list[LineSample]) -> Metrics:
        recognizer = Recognizer.create(TorchNetwork(network), self.manifest, batch_size=16)
        with disable_parallelism():  # torch uses the cores
            outputs = recognizer.select_script(self.script).predict_lines(samples)
        pairs_by_type = defaultdict(list)
        for sample, output in zip(samples, outputs, strict=True):
            text = recognizer.alphabet.decode(decode_greedy(output).classes).strip()
            pairs_by_type[sample.type].append((sample.text, text))
        metrics = {"error": compute_error_rates(list(chain(*pairs_by_type.values())))["cer"]}
        for line_type, pairs in sorted(pairs_by_type.items()):
            rates = compute_error_rates(pairs)
            metrics |= {f"{line_type}_{key}": rate for key, rate in rates.items()}
        return metrics


def _get_packing(batch: TensorBatch) -> Packing:
    return Packing(batch["owners"], batch["is_valid"], batch["frame_indices"])
