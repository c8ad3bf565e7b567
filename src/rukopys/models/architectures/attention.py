"""Self-attention over frames, and an autoregressive attention decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rukopys.models.architectures.layers import build_feed_forward


def compute_attention(
    query: Tensor, key: Tensor, value: Tensor, head_count: int, mask: Tensor | None = None
) -> Tensor:
    """Multi-head attention on (batch, length, width). `mask` is true where a key is visible.

    `key` and `value` may have a batch size of 1, which is broadcast.
    """
    query, key, value = (
        tensor.unflatten(-1, (head_count, -1)).transpose(1, 2) for tensor in (query, key, value)
    )
    if query.is_cuda:
        key, value = (tensor.expand(len(query), -1, -1, -1) for tensor in (key, value))
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
    else:  # the fused kernel's backward pass is slow on a CPU
        scores = query * query.shape[-1] ** -0.5 @ key.transpose(-1, -2)
        if mask is not None:
            scores = scores.masked_fill(~mask, -1e4)
        attended = scores.softmax(-1) @ value
    return attended.transpose(1, 2).flatten(2)


class SelfAttention(nn.Module):
    """Pre-norm self-attention on (batch, frames, width), without the residual connection."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.norm = nn.LayerNorm(width)
        self.input_projection = nn.Linear(width, 3 * width)
        self.output_projection = nn.Linear(width, width)

    def forward(self, frames: Tensor, mask: Tensor | None = None) -> Tensor:
        query, key, value = self.input_projection(self.norm(frames)).chunk(3, -1)
        return self.output_projection(compute_attention(query, key, value, self.head_count, mask))


class DecoderLayer(nn.Module):
    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.input_projection = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.cross_query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.self_output = nn.Linear(width, width)
        self.cross_output = nn.Linear(width, width)
        self.feed_forward = build_feed_forward(width, 4)

    def forward(
        self,
        states: Tensor,
        kv_cache: Tensor,
        mask: Tensor,
        memory: Tensor,
        memory_mask: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        """Return the new (batch, length, width) states, and their keys and values.

        `kv_cache` and `memory` are (batch, length, 2 * width): keys, then values.
        """
        query, new_kv = self.input_projection(states).tensor_split([states.shape[-1]], -1)
        key, value = torch.cat((kv_cache, new_kv), 1).chunk(2, -1)
        attended = compute_attention(query, key, value, self.head_count, mask)
        states = states + self.self_output(attended)
        key, value = memory.chunk(2, -1)
        attended = compute_attention(
            self.cross_query(states), key, value, self.head_count, memory_mask
        )
        states = states + self.cross_output(attended)
        return states + self.feed_forward(states), new_kv


class AttentionDecoder(nn.Module):
    """Class 0, the CTC blank, is the start and end token here."""

    def __init__(
        self, class_count: int, width: int, head_count: int, layer_count: int, dropout: float
    ) -> None:
        super().__init__()
        self.width = width
        self.embedding = nn.Embedding(class_count, width)
        self.dropout = nn.Dropout(dropout)
        self.memory_projection = nn.Linear(width, 2 * width * layer_count)
        self.layers = nn.ModuleList(DecoderLayer(width, head_count) for _ in range(layer_count))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, class_count)

    def compute_memory(self, frames: Tensor, ctc_log_probs: Tensor) -> Tensor:
        """Return every layer's keys and values, (batch, frames, 2 * width * layers).

        A frame's position is the expected number of characters that CTC emits before it. This
        aligns the decoder from the start of training, whatever the width of the writing.
        """
        probabilities = ctc_log_probs.detach().exp()[..., 1:]
        previous = functional.pad(probabilities, (0, 0, 1, 0))[:, :-1]
        onsets = (probabilities - previous).relu().sum(-1)
        return self.memory_projection(frames + self._encode_positions(onsets.cumsum(1) - 1))

    def score_targets(self, targets: Tensor, memory: Tensor, memory_mask: Tensor | None) -> Tensor:
        """Teacher forcing: return (batch, length + 1, classes) log-probabilities."""
        tokens = functional.pad(targets, (1, 0))
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        causal_mask = positions <= positions[:, None]
        return self._run_layers(tokens, positions, memory[:, :0], causal_mask, memory, memory_mask)[
            0
        ]

    def forward(
        self, tokens: Tensor, lengths: Tensor, kv_cache: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Run one step for hypotheses of one line, each with `lengths` valid rows of `kv_cache`.

        Returns (hypotheses, classes) log-probabilities, and the cache row of each token.
        """
        positions = torch.arange(kv_cache.shape[1] + 1, device=kv_cache.device)
        mask = (positions < lengths[:, None]) | (positions == kv_cache.shape[1])
        log_probs, new_kv = self._run_layers(
            tokens[:, None], lengths[:, None], kv_cache, mask[:, None, None], memory[None]
        )
        return log_probs[:, 0], new_kv[:, 0]

    def _run_layers(
        self,
        tokens: Tensor,
        positions: Tensor,
        kv_cache: Tensor,
        mask: Tensor,
        memory: Tensor,
        memory_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        states = self.dropout(self.embedding(tokens)) + self._encode_positions(positions)
        new_kvs = []
        caches, memories = kv_cache.chunk(len(self.layers), -1), memory.chunk(len(self.layers), -1)
        for layer, layer_cache, layer_memory in zip(self.layers, caches, memories, strict=True):
            states, new_kv = layer(states, layer_cache, mask, layer_memory, memory_mask)
            new_kvs.append(new_kv)
        return self.head(self.norm(states)).float().log_softmax(-1), torch.cat(new_kvs, -1)

    def _encode_positions(self, positions: Tensor) -> Tensor:
        """Sinusoidal encoding; `positions` may be fractional."""
        frequencies = 300.0 ** -torch.linspace(0, 1, self.width // 2, device=positions.device)
        angles = positions[..., None] * frequencies
        return torch.cat((angles.sin(), angles.cos()), -1)
