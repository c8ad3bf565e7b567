"""The interface between a network's task and the trainer."""

from collections.abc import Iterator
from typing import Protocol

import torch
from numpy.random import Generator
from torch import Tensor, nn

from rukopys.metric.scoring import Metrics
from rukopys.training.data.batches import ArrayBatch, TensorBatch


class TrainingTask(Protocol):
    """It is pickled into the data loader's workers."""

    @property
    def epoch_size(self) -> int:
        """Examples per epoch."""

    def generate_batches(self, rng: Generator) -> Iterator[ArrayBatch]:
        """Yield batches forever. This runs in the loader."""

    def prepare_batch(self, batch: TensorBatch, device: torch.device) -> TensorBatch:
        """Move and augment a loaded batch. The result's first tensor has a row per example."""

    def compute_loss(self, network: nn.Module, batch: TensorBatch, progress: float) -> Tensor:
        """`progress` is the completed fraction of the run."""

    def validate_network(self, network: nn.Module) -> Metrics:
        """The `error` metric selects the best checkpoint."""
