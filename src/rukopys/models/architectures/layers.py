"""Layers that several networks share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rukopys.models.architectures.packing import Packing


def build_conv_block(
    in_channels: int, out_channels: int, stride: int | tuple[int, int] = 1, kernel_size: int = 3
) -> nn.Sequential:
    """Convolution, batch normalization and ReLU."""
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )


def build_feed_forward(width: int, expansion: int) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, expansion * width),
        nn.ReLU(),
        nn.Linear(expansion * width, width),
    )


def apply_heads(
    frames: Tensor, ctc_head: nn.Module, type_head: nn.Module, packing: Packing | None = None
) -> tuple[Tensor, Tensor]:
    """Map (batch, frames, width) to log-probabilities (batch, frames, classes), (batch, types).

    With `packing`, the input has a row for several lines, and the outputs have one for each.
    """
    log_probs = ctc_head(frames).float().log_softmax(-1)
    # Pool by non-blank probability, so that padding does not affect the type.
    weights = 1.001 - log_probs[..., :1].detach().exp()
    if packing:
        pooled = packing.sum_segments(frames * weights) / packing.sum_segments(weights)
        log_probs = packing.gather_segments(log_probs)
    else:
        pooled = (frames * weights).sum(1) / weights.sum(1)
    return log_probs, type_head(pooled).float().log_softmax(-1)


def create_domain_embedding(domains: Sequence[str], width: int) -> nn.Parameter:
    """Without named `domains`, one vector marks every foreign source during training."""
    return nn.Parameter(torch.zeros((len(domains), width) if domains else width))


def add_domain_embedding(frames: Tensor, domains: Tensor | None, embedding: Tensor) -> Tensor:
    """`frames` is (batch, frames, width), and `domains` (batch, frames or 1, domain count).

    Without this signal the network would associate real ink with the foreign training language.
    """
    if domains is None:
        return frames
    return frames + domains @ embedding.view(-1, frames.shape[-1])
