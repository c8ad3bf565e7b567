"""The recognizer: a convolutional front end, Conformer blocks, heads and an optional decoder."""

from dataclasses import dataclass
from itertools import pairwise
from math import prod

from torch import Tensor, nn

from rukopys.document.regions import TEXT_TYPES
from rukopys.models.architectures.attention import AttentionDecoder, SelfAttention
from rukopys.models.architectures.layers import (
    add_domain_embedding,
    apply_heads,
    build_conv_block,
    build_feed_forward,
    create_domain_embedding,
)
from rukopys.models.architectures.packing import Packing


@dataclass(frozen=True)
class ConformerConfig:
    """The defaults are the `compact` preset.

    strides: a (y, x) pair per convolution.
    domains: the names of learned input vectors, which mark a language or a training source.
    """

    classes: int
    height: int = 40
    channels: tuple[int, ...] = (24, 48, 64, 96, 96)
    strides: tuple[tuple[int, int], ...] = ((2, 2), (2, 2), (1, 1), (2, 1), (1, 1))
    width: int = 192
    blocks: int = 4
    attention_every: int = 2
    heads: int = 4
    kernel: int = 7
    decoder_layers: int = 0
    dropout: float = 0.0
    domains: tuple[str, ...] = ()

    @property
    def frame_width(self) -> int:
        """Crop pixels per output frame."""
        return prod(x_stride for _, x_stride in self.strides)


class ConformerBlock(nn.Module):
    """Optional attention, a depthwise convolution that supplies position, and a feed-forward."""

    def __init__(self, config: ConformerConfig, has_attention: bool) -> None:
        super().__init__()
        width = config.width
        self.attention = SelfAttention(width, config.heads) if has_attention else None
        self.convolution = nn.Conv2d(
            width, width, (1, config.kernel), padding=(0, config.kernel // 2), groups=width
        )
        self.feed_forward = build_feed_forward(width, 3)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, frames: Tensor, mask: Tensor | None, is_valid: Tensor | None) -> Tensor:
        """`mask` and `is_valid` keep the segments of packed rows apart."""
        if self.attention is not None:
            frames = frames + self.dropout(self.attention(frames, mask))
        inputs = frames if is_valid is None else frames * is_valid[..., None]
        convolved = self.convolution(inputs.unsqueeze(1).permute(0, 3, 1, 2))
        return frames + self.dropout(self.feed_forward(convolved.permute(0, 2, 3, 1).squeeze(1)))


class Conformer(nn.Module):
    def __init__(self, config: ConformerConfig) -> None:
        super().__init__()
        self.config = config
        self.frontend = nn.Sequential()
        layers = zip(pairwise((1, *config.channels)), config.strides, strict=True)
        for (in_channels, out_channels), (y_stride, x_stride) in layers:
            kernel_size = 5 if in_channels == 1 else 3
            self.frontend.append(
                build_conv_block(in_channels, out_channels, (y_stride, x_stride), kernel_size)
            )
        row_count = config.height // prod(y_stride for y_stride, _ in config.strides)
        self.input_projection = nn.Linear(config.channels[-1] * row_count, config.width)
        self.domain_embedding = create_domain_embedding(config.domains, config.width)
        self.blocks = nn.ModuleList()
        for block_number in range(1, config.blocks + 1):
            self.blocks.append(ConformerBlock(config, block_number % config.attention_every == 0))
        self.norm = nn.LayerNorm(config.width)
        self.ctc_head = nn.Linear(config.width, config.classes)
        self.type_head = nn.Linear(config.width, len(TEXT_TYPES))
        shape = config.classes, config.width, config.heads, config.decoder_layers, config.dropout
        self.decoder = AttentionDecoder(*shape) if config.decoder_layers else None

    def forward(
        self,
        crops: Tensor,
        domains: Tensor | None = None,
        targets: Tensor | None = None,
        packing: Packing | None = None,
    ) -> tuple[Tensor, ...]:
        """Map (batch, 1, height, width) crops in [0, 1] to the outputs of `apply_heads`.

        `domains` is (lines, domain count): the weight of each embedding.
        A decoder adds a third output: its log-probabilities for `targets`, or else its memory.
        """
        frames = self.input_projection(self.frontend(crops).permute(0, 3, 2, 1).flatten(2))
        if domains is not None:
            domains = domains[packing.owners] if packing else domains[:, None]
        frames = add_domain_embedding(frames, domains, self.domain_embedding).float()
        masks = (packing.build_attention_mask(), packing.is_valid) if packing else (None, None)
        for block in self.blocks:
            frames = block(frames, *masks)
        frames = self.norm(frames)
        log_probs, type_log_probs = apply_heads(frames, self.ctc_head, self.type_head, packing)
        if self.decoder is None:
            return log_probs, type_log_probs
        frames = packing.gather_segments(frames) if packing else frames
        memory = self.decoder.compute_memory(frames, log_probs)
        if targets is None:
            return log_probs, type_log_probs, memory
        memory_mask = packing.build_segment_mask()[:, None, None] if packing else None
        return log_probs, type_log_probs, self.decoder.score_targets(targets, memory, memory_mask)
