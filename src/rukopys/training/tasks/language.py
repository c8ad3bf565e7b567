"""The LSTM language model's batches, loss and validation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from rukopys.arrays import ByteArray, FloatArray
from rukopys.metric.scoring import Metrics
from rukopys.training.data.batches import ArrayBatch, TensorBatch, move_batch

CPU_BATCH_SHAPE, GPU_BATCH_SHAPE = (48, 64), (512, 96)  # (sequences, length)


@dataclass
class LanguageModelTask:
    """`corpora` and `validation` are token arrays. `probabilities` has one entry per corpus."""

    corpora: list[ByteArray]
    probabilities: FloatArray
    validation: ByteArray
    batch_shape: tuple[int, int] = CPU_BATCH_SHAPE

    @property
    def epoch_size(self) -> int:
        return max(self.batch_shape[0], sum(map(len, self.corpora)) // self.batch_shape[1])

    def generate_batches(self, rng: Generator) -> Iterator[ArrayBatch]:
        offsets = np.arange(self.batch_shape[1])
        while True:
            indices = rng.choice(len(self.corpora), self.batch_shape[0], p=self.probabilities)
            corpora = (self.corpora[index] for index in indices)
            rows = [each.take(rng.integers(len(each)) + offsets, mode="wrap") for each in corpora]
            yield {"tokens": np.array(rows, np.int64)}

    def prepare_batch(self, batch: TensorBatch, device: torch.device) -> TensorBatch:
        return move_batch(batch, device)

    def compute_loss(self, network: nn.Module, batch: TensorBatch, progress: float) -> Tensor:
        tokens = batch["tokens"]
        logits = network(nn.functional.pad(tokens[:, :-1], (1, 0)))
        return nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())

    def validate_network(self, network: nn.Module) -> Metrics:
        length = self.batch_shape[1]
        rows = np.resize(self.validation, (max(1, len(self.validation) // length), length))
        tokens = torch.as_tensor(rows, dtype=torch.int64, device=next(network.parameters()).device)
        error = self.compute_loss(network, {"tokens": tokens}, 1.0).item()
        return {"error": error, "perplexity": math.exp(error)}
