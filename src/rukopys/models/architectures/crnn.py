"""The baseline recognizer: spatial transformer, CNN, BiLSTM, self-attention and CTC."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from rukopys.document.regions import TEXT_TYPES
from rukopys.models.architectures.attention import SelfAttention
from rukopys.models.architectures.layers import (
    add_domain_embedding,
    apply_heads,
    build_conv_block,
    create_domain_embedding,
)
from rukopys.models.architectures.packing import Packing

_POOL_SIZES = ((2, 2), (2, 2), None, (2, 1), None, (2, 1))  # (y, x) after each convolution


@dataclass(frozen=True)
class CrnnConfig:
    """`transformer` enables the spatial transformer."""

    classes: int
    height: int = 32
    channels: tuple[int, ...] = (64, 128, 256, 256, 512, 512)
    hidden: int = 256
    heads: int = 4
    transformer: bool = True
    dropout: float = 0.1

    @property
    def frame_width(self) -> int:
        """Crop pixels per output frame."""
        return 4


class SpatialTransformer(nn.Module):
    """Learns an affine correction of each crop's slant, skew, height and vertical position."""

    def __init__(self) -> None:
        super().__init__()
        self.localization = nn.Sequential(
            build_conv_block(1, 8, 2), build_conv_block(8, 16, 2), build_conv_block(16, 16, 2)
        )
        self.head = nn.Linear(16, 4)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, crops: Tensor) -> Tensor:
        parameters = self.head(self.localization(crops).mean((2, 3))).float().tanh()
        slant, skew, zoom, shift = parameters[..., None, None].unbind(1)
        # The ONNX exporter rejects `affine_grid` with a dynamic width.
        height, width = crops.shape[2:]
        ys = (2 * torch.arange(height, device=crops.device)[:, None] + 1) / height - 1
        xs = (2 * torch.arange(width, device=crops.device) + 1) / width - 1
        grid = (
            xs + 0.5 * slant * ys * height / width,
            ys * (1 + 0.2 * zoom) + 0.1 * (skew * xs + shift),
        )
        return nn.functional.grid_sample(crops, torch.stack(grid, -1), align_corners=False)


class Crnn(nn.Module):
    def __init__(self, config: CrnnConfig) -> None:
        super().__init__()
        self.config = config
        self.transformer = SpatialTransformer() if config.transformer else nn.Identity()
        self.frontend = nn.Sequential()
        for channels, pool_size in zip(pairwise((1, *config.channels)), _POOL_SIZES, strict=True):
            self.frontend.append(build_conv_block(*channels))
            if pool_size:
                self.frontend.append(nn.MaxPool2d(pool_size))
        feature_count = config.channels[-1]
        self.domain_embedding = create_domain_embedding((), feature_count)
        self.dropout = nn.Dropout(config.dropout)
        self.lstm = nn.LSTM(feature_count, config.hidden, batch_first=True, bidirectional=True)
        self.attention = SelfAttention(2 * config.hidden, config.heads)
        self.norm = nn.LayerNorm(2 * config.hidden)
        self.ctc_head = nn.Linear(2 * config.hidden, config.classes)
        self.shortcut_head = nn.Linear(feature_count, config.classes)
        self.type_head = nn.Linear(2 * config.hidden, len(TEXT_TYPES))

    def forward(
        self,
        crops: Tensor,
        domains: Tensor | None = None,
        targets: Tensor | None = None,
        packing: Packing | None = None,
    ) -> tuple[Tensor, ...]:
        """As `Conformer.forward`. With `targets`, the third output is the CNN's auxiliary CTC."""
        crops = packing.unpack_crops(crops) if packing else crops  # an LSTM cannot skip the gaps
        domains = None if domains is None else domains[:, None]
        features = self.frontend(self.transformer(crops)).amax(2).transpose(1, 2)
        features = self.dropout(add_domain_embedding(features, domains, self.domain_embedding))
        frames, _ = self.lstm(features)
        frames = self.norm(frames + self.attention(frames))
        outputs = apply_heads(frames, self.ctc_head, self.type_head)
        if targets is None:
            return outputs
        return (*outputs, self.shortcut_head(features).float().log_softmax(-1))
