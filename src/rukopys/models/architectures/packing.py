"""Rows that hold several lines side by side, which give training batches a fixed shape."""

from typing import NamedTuple

import torch
from torch import Tensor


class Packing(NamedTuple):
    """Where each line, or segment, lies in the rows.

    owners: (rows, frames) the index of the nearest segment.
    is_valid: (rows, frames); false in the gaps between segments.
    frame_indices: (segments, frames of the longest) indices into the flattened rows.
    """

    owners: Tensor
    is_valid: Tensor
    frame_indices: Tensor

    def build_attention_mask(self) -> Tensor:
        """Return (rows, 1, frames, frames), which lets a frame see only its own segment."""
        labels = self.owners.masked_fill(~self.is_valid, -1)
        return labels[:, None, :, None] == labels[:, None, None]

    def build_segment_mask(self) -> Tensor:
        """Return (segments, frames), which is false past the end of each segment."""
        segments = torch.arange(len(self.frame_indices), device=self.owners.device)[:, None]
        return self.gather_segments(self.owners.masked_fill(~self.is_valid, -1)) == segments

    def gather_segments(self, values: Tensor) -> Tensor:
        """Map (rows, frames, ...) to (segments, frames, ...), arbitrary past a segment's end."""
        gathered = values.flatten(0, 1).index_select(0, self.frame_indices.flatten())
        return gathered.unflatten(0, self.frame_indices.shape)

    def sum_segments(self, values: Tensor) -> Tensor:
        """Map (rows, frames, width) to (segments, width)."""
        totals = values.new_zeros(len(self.frame_indices), values.shape[-1])
        valid_values = (values * self.is_valid[..., None]).flatten(0, 1)
        return totals.index_add(0, self.owners.flatten(), valid_values)

    def unpack_crops(self, crops: Tensor) -> Tensor:
        """Map (rows, 1, height, width) to one zero-padded crop per segment."""
        frames = crops[:, 0].unflatten(2, (self.owners.shape[1], -1)).transpose(1, 2)
        segments = self.gather_segments(frames) * self.build_segment_mask()[..., None, None]
        return segments.transpose(1, 2).flatten(2)[:, None]
