"""Recent page windows on the training device, from which each step crops its batch."""

import torch

from rukopys.models.detector_channels import ATTRIBUTE_STRIDE
from rukopys.training.data.batches import TensorBatch


class ReplayPool:
    """Every tensor is a stack of maps, whose last two axes span the window at some stride."""

    def __init__(self, capacity: int, example: TensorBatch, device: torch.device) -> None:
        self.capacity, self.added_count, self.device = capacity, 0, device
        self.tensors = {
            key: tensor.new_empty(capacity, *tensor.shape[1:], device=device)
            for key, tensor in example.items()
        }

    def add_windows(self, windows: TensorBatch) -> None:
        for index in range(len(windows["image"])):
            for key, tensor in self.tensors.items():
                tensor[self.added_count % self.capacity].copy_(windows[key][index], True)
            self.added_count += 1

    def sample_crops(self, count: int, crop_size: tuple[int, int]) -> TensorBatch:
        """`crop_size` is (width, height) in image pixels."""
        indices = torch.randint(min(self.added_count, self.capacity), (count,), device=self.device)
        (width, height), (full_height, full_width) = crop_size, self.tensors["image"].shape[2:]
        left, top = (
            ATTRIBUTE_STRIDE * int(torch.randint(spare // ATTRIBUTE_STRIDE + 1, ()))
            for spare in (full_width - width, full_height - height)
        )
        batch = {}
        for key, tensor in self.tensors.items():
            stride = full_width // tensor.shape[-1]
            rows = slice(top // stride, (top + height) // stride)
            batch[key] = tensor[..., rows, left // stride : (left + width) // stride][indices]
        return batch
