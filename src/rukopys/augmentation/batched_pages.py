"""Varying the colors of page windows on the training device."""

import torch
from torch import Tensor


def vary_colors(images: Tensor) -> Tensor:
    """Map uint8 (batch, 3, height, width) to floats in [0, 255]."""
    images, count = images / 255, len(images)
    normal = iter(torch.randn(6, count, 1, 1, 1, device=images.device).clamp(-2, 2))
    gray = images.mean(1, keepdim=True)
    saturation = (0.9 + 0.35 * next(normal)) * (next(normal) > -1.5)
    images = gray.lerp(images, saturation).clamp(0, 1) ** (0.25 * next(normal)).exp()
    # Faint writing is still writing: show-through must be told by its shapes or its neighbors.
    fading = (0.6 * (next(normal) - 0.9)).clamp(0)
    images = images.lerp(images.mean((2, 3), keepdim=True), fading)
    images = images * (0.05 * torch.randn(count, 3, 1, 1, device=images.device)).exp()
    images = images + 0.015 * next(normal).clamp(0) * torch.randn_like(gray)
    return 255 * images.clamp(0, 1)
