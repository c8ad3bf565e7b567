"""The reading order network's batches, loss and validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from rukopys.layout.order_features import OrderItem, compute_pair_features
from rukopys.layout.reading_order import OrderModel
from rukopys.metric.scoring import Metrics
from rukopys.models.backends.torch_backend import TorchNetwork
from rukopys.training.data.batches import ArrayBatch, TensorBatch, move_batch
from rukopys.training.data.order_samples import sample_page

_PAGES_PER_BATCH, _VALIDATION_PAGE_COUNT = 4, 150


@dataclass
class OrderTask:
    """`real_pages` have their items in reading order. The network is blind to that order."""

    real_pages: Sequence[list[OrderItem]]
    epoch_size: int = 1000

    def generate_batches(self, rng: Generator) -> Iterator[ArrayBatch]:
        while True:
            pages = [sample_page(self.real_pages, rng) for _ in range(_PAGES_PER_BATCH)]
            features = [compute_pair_features(items, False) for items in pages]
            pairs = np.concatenate([each.reshape(-1, each.shape[2]) for each in features])
            yield {"sizes": np.array(list(map(len, pages))), "pairs": pairs}

    def prepare_batch(self, batch: TensorBatch, device: torch.device) -> TensorBatch:
        return move_batch(batch, device)

    def compute_loss(self, network: nn.Module, batch: TensorBatch, progress: float) -> Tensor:
        sizes, losses = batch["sizes"].tolist(), []
        for size, pairs in zip(
            sizes, batch["pairs"].split([size**2 for size in sizes]), strict=True
        ):
            successor, precedence = network(pairs.view(size, size, -1))
            indices = torch.arange(size, device=pairs.device)
            losses += [
                functional.cross_entropy(successor[:-1], indices[1:], reduction="sum"),
                functional.cross_entropy(successor.T[1:], indices[:-1], reduction="sum"),
                8 * functional.softplus(-precedence).triu(1).sum() / size,
            ]
        return torch.stack(losses).sum() / (40 * len(sizes))

    def validate_network(self, network: nn.Module) -> Metrics:
        """`error` is the fraction of neighboring pairs that are wrong, on new samples."""
        model, rng = OrderModel(TorchNetwork(network)), np.random.default_rng(12345)
        pages = (sample_page(self.real_pages, rng) for _ in range(_VALIDATION_PAGE_COUNT))
        steps = [np.diff(model.compute_order(items[::-1])) for items in pages]
        return {"error": float(np.mean(np.concatenate(steps) != -1))}
