"""Batches: named arrays in the loader, and named tensors in the training process."""

import torch

from rukopys.arrays import AnyArray

type ArrayBatch = dict[str, AnyArray]
type TensorBatch = dict[str, torch.Tensor]


def move_batch(batch: TensorBatch, device: torch.device) -> TensorBatch:
    return {key: tensor.to(device, non_blocking=True) for key, tensor in batch.items()}
