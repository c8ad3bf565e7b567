"""The line detector: an ARU-Net, which is a residual U-Net with spatial attention."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from rukopys.models.architectures.layers import build_conv_block
from rukopys.models.detector_channels import ATTRIBUTE_COUNT

PIXEL_SCALE, PIXEL_ZERO_POINT = 1 / 64, 192  # the normalization of the input


@dataclass(frozen=True)
class AruNetConfig:
    """The defaults are the `compact` preset.

    widths, depths: channels and residual blocks at strides 4, 8, 16 and 32.
    side: a page is scaled to `side` ** 2 pixels.
    encoder: the name of a timm network that replaces the residual encoder.
    rules: also predict the horizontal and the vertical rules of tables, columns and folds.
    """

    widths: tuple[int, ...] = (32, 48, 64, 96)
    depths: tuple[int, ...] = (1, 1, 1, 2)
    side: int = 800
    encoder: str | None = None
    rules: bool = False


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            build_conv_block(width, width), *build_conv_block(width, width)[:2]
        )

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.body(features)).relu()


class ResidualEncoder(nn.Module):
    def __init__(self, config: AruNetConfig) -> None:
        super().__init__()
        widths = (config.widths[0] // 2, *config.widths)
        self.stem = build_conv_block(3, widths[0], stride=2)
        self.levels = nn.ModuleList(
            nn.Sequential(
                build_conv_block(in_channels, out_channels, stride=2),
                *(ResidualBlock(out_channels) for _ in range(depth)),
            )
            for (in_channels, out_channels), depth in zip(
                pairwise(widths), config.depths, strict=True
            )
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        """Return the feature maps at strides 4 to 32."""
        features = [self.stem(image)]
        for level in self.levels:
            features.append(level(features[-1]))
        return features[1:]


class GatedUpsampling(nn.Module):
    """Upsamples coarse features by 2, and adds the skip connection through a spatial gate."""

    def __init__(self, coarse_channels: int, skip_channels: int, out_channels: int) -> None:
        super().__init__()
        self.coarse_projection = build_conv_block(coarse_channels, out_channels, kernel_size=1)
        self.attention = nn.Conv2d(coarse_channels, 1, 1)
        self.lateral: nn.Module = nn.Identity()
        if skip_channels != out_channels:
            self.lateral = build_conv_block(skip_channels, out_channels, kernel_size=1)
        self.fusion = build_conv_block(out_channels, out_channels)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        context, gate = (
            nn.functional.interpolate(features, scale_factor=2.0)
            for features in (self.coarse_projection(coarse), 2 * self.attention(coarse).sigmoid())
        )
        return self.fusion(context + gate * self.lateral(skip))


def create_timm_encoder(name: str, pretrained: bool = False) -> Any:
    import timm

    return timm.create_model(name, pretrained, features_only=True, out_indices=(-4, -3, -2, -1))


class AruNet(nn.Module):
    def __init__(self, config: AruNetConfig) -> None:
        super().__init__()
        self.config = config
        widths = config.widths
        if config.encoder:
            self.encoder = create_timm_encoder(config.encoder)
            encoder_widths = self.encoder.feature_info.channels()
        else:
            self.encoder, encoder_widths = ResidualEncoder(config), widths
        coarse_widths = (*widths[1:-1], encoder_widths[-1])
        self.upsamplings = nn.ModuleList(
            map(GatedUpsampling, coarse_widths, encoder_widths, widths)
        )
        self.refine = build_conv_block(widths[0], widths[0])
        map_count = 4 if config.rules else 2
        self.line_head = nn.Sequential(nn.Conv2d(widths[0], map_count * 4, 1), nn.PixelShuffle(2))
        self.attribute_head = nn.Conv2d(widths[0], ATTRIBUTE_COUNT, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Map (batch, 3, height, width) RGB in [0, 255] to the maps of `detector_channels`.

        Returns centerline, separator and any rule logits at stride 2, and attributes at stride 4.
        """
        *skips, features = self.encoder(image * PIXEL_SCALE - PIXEL_ZERO_POINT * PIXEL_SCALE)
        for upsampling, skip in zip(self.upsamplings[::-1], skips[::-1], strict=True):
            features = upsampling(features, skip)
        features = self.refine(features)
        return self.line_head(features).float(), self.attribute_head(features).float()
