"""Augmenting packed rows of strips on the training device.

Each line gets its own slant, zoom, elastic field, stroke width, contrast and clutter. Lengths are
in pixels of a crop that is 40 high.
"""

import torch
from torch import Tensor
from torch.nn import functional

from rukopys.datasets.strips import STRIP_SCALE
from rukopys.models.architectures.packing import Packing

_REFERENCE_HEIGHT = 40
_UNIFORM_COUNT, _NORMAL_COUNT = 16, 8  # random values per segment


def augment_strips(
    strips: Tensor, packing: Packing, strengths: Tensor, crop_size: tuple[int, int]
) -> Tensor:
    """Map uint8 (rows, 1, height, width) strips to crops of `crop_size`, (y, x), in [0, 1].

    `strengths` has a value per segment, of which 1 suits real handwriting.
    """
    augmenter = _RowAugmenter(packing, strengths, crop_size)
    strips = augmenter.vary_strokes(strips / 255)
    crops = augmenter.vary_contrast(augmenter.distort_strips(strips))
    crops = crops + augmenter.sample_clutter(strips, crops) * (1 - crops).clamp(0)
    return crops.clamp(0, 1) * augmenter.expand_frames(packing.is_valid)


class _RowAugmenter:
    """`uniform` and `normal` yield (rows, 1, 1, width) values, constant within a segment."""

    def __init__(self, packing: Packing, strengths: Tensor, crop_size: tuple[int, int]) -> None:
        self.crop_size, self.row_count, self.device = (
            crop_size,
            len(packing.owners),
            strengths.device,
        )
        self.pixel_size = _REFERENCE_HEIGHT / crop_size[0]
        rows, columns = (torch.arange(length, device=self.device) + 0.5 for length in crop_size)
        self.xs = columns.view(1, 1, 1, -1) * self.pixel_size
        self.ys = rows.view(1, 1, -1, 1) * self.pixel_size - _REFERENCE_HEIGHT / 2
        owners, count = self.expand_frames(packing.owners), len(strengths)
        self.uniform = iter(torch.rand(_UNIFORM_COUNT, count, device=self.device)[:, owners])
        normal = torch.randn(_NORMAL_COUNT, count, device=self.device).clamp(-2.3, 2.3)
        self.normal = iter(normal[:, owners])
        self.strength = strengths[owners] * (0.25 + 0.95 * next(self.uniform))

    def expand_frames(self, values: Tensor) -> Tensor:
        """Map (rows, frames) to (rows, 1, 1, width)."""
        return values.repeat_interleave(self.crop_size[1] // values.shape[1], 1)[:, None, None]

    def vary_strokes(self, strips: Tensor) -> Tensor:
        """Thicken some lines, and blur or sharpen some."""
        uniform = self.uniform
        thickening = (3.2 * next(uniform) - 2.2).clamp(0) * self.strength * 0.7
        blur = (2.2 * next(uniform) - 1.4).clamp(-0.9, 0.8) * (next(uniform) < 0.6)
        thickening, blur = (
            functional.interpolate(weights, (1, strips.shape[3])) for weights in (thickening, blur)
        )
        strips = strips.lerp(functional.max_pool2d(strips, 3, 1, 1), thickening)
        return strips.lerp(functional.avg_pool2d(strips, 3, 1, 1), blur).clamp(0, 1)

    def distort_strips(self, strips: Tensor) -> Tensor:
        normal, field, strength = self.normal, self._sample_field, self.strength
        zoom = (0.02 + 0.14 * next(normal)).exp()
        loop_length = 1 + 0.18 * strength * next(normal) * (self.ys / 20).abs()
        ys = self.ys * zoom * loop_length + next(normal) + 1.2 * field(99, 90)
        ys = ys + strength * (0.8 * field(10, 10) + 0.7 * field(99, 25))
        slant = 0.28 * next(normal) + 0.09 * field(99, 30)
        xs = self.xs + strength * (slant * self.ys + 0.9 * field(10, 10) + 1.3 * field(99, 18))
        return self._resample_strips(strips, xs, ys)

    def vary_contrast(self, crops: Tensor) -> Tensor:
        gamma = (0.1 + 0.3 * self.strength * next(self.normal)).exp()
        pressure = 1 + 0.16 * self.strength * self._sample_field(7, 7)
        return 0.9 * (crops / 0.9 + 1e-4) ** gamma * pressure * (0.1 * next(self.normal)).exp()

    def sample_clutter(self, strips: Tensor, crops: Tensor) -> Tensor:
        """Return neighboring lines, show-through, ruling and grain. Other rows supply the ink."""
        uniform, xs, ys, strength = self.uniform, self.xs, self.ys, self.strength
        neighbor_ys = ys - (25 + 12 * next(uniform)) * ys.sign()
        neighbors = self._resample_strips(strips.roll(1, 0), xs, neighbor_ys)
        neighbors = neighbors * (next(uniform) < 0.25 * strength) * (ys.abs() > 11)
        verso = functional.avg_pool2d(crops.roll(2, 0).flip(3).roll(7, 2), 3, 1, 1)
        verso = verso * (1.7 * next(uniform) - 1.3).clamp(0) * strength
        spacing = 14 + 22 * next(uniform)
        horizontal = (ys + 40 * next(uniform) + 0.5 * self._sample_field(99, 200)) % spacing
        vertical = (xs + 0.05 * next(self.normal) * ys) % spacing + 99 * (next(uniform) < 0.4)
        ruling = (1 - (horizontal.minimum(vertical) - 1).abs()).clamp(0)
        ruling = ruling * 0.6 * next(uniform) ** 2 * (next(uniform) < 0.3 * strength)
        grain = 0.09 * next(uniform) ** 3 * (1 + self._sample_field(1.6, 1.6)).clamp(0)
        return neighbors.maximum(verso).maximum(ruling) + grain

    def _sample_field(self, cell_height: float, cell_width: float) -> Tensor:
        height, width = (length * self.pixel_size for length in self.crop_size)
        shape = self.row_count, 1, int(height / cell_height) + 1, int(width / cell_width) + 1
        coarse = torch.randn(shape, device=self.device)
        return functional.interpolate(coarse, self.crop_size, mode="bilinear", align_corners=True)

    def _resample_strips(self, strips: Tensor, xs: Tensor, ys: Tensor) -> Tensor:
        """`xs` are from the left edge, and `ys` from the centerline."""
        scale = 2 * STRIP_SCALE / self.pixel_size
        grid = torch.broadcast_tensors(
            xs * (scale / strips.shape[3]) - 1, ys * (scale / strips.shape[2])
        )
        points = torch.stack(grid, -1).expand(len(strips), 1, -1, -1, -1)[:, 0]
        return functional.grid_sample(strips, points, align_corners=False)
