"""Lines of any widths in one batch, in the few shapes for which cuDNN has planned already."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rukopys.models.architectures.conformer import Conformer
from rukopys.models.architectures.packing import Packing

_LINE_COUNT_MULTIPLE, _WIDTH_MULTIPLE = 16, 512


class PaddedBatchConformer(nn.Module):
    """Masks the padding, so that a line's output does not depend on the other lines."""

    def __init__(self, conformer: Conformer) -> None:
        super().__init__()
        self.conformer = conformer

    def forward(
        self, crops: Tensor, widths: Tensor, domains: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """As `Conformer.forward`. `widths` is (lines,): the pixels of each crop that count."""
        line_count, width, frame_width = (
            len(crops),
            crops.shape[3],
            self.conformer.config.frame_width,
        )
        extra_lines = -line_count % _LINE_COUNT_MULTIPLE
        # At least one column is added, so that no line ends at the convolutions' own padding.
        extra_width = _WIDTH_MULTIPLE - width % _WIDTH_MULTIPLE
        crops = functional.pad(crops, (0, extra_width, 0, 0, 0, 0, 0, extra_lines))
        widths = functional.pad(widths, (0, extra_lines), value=frame_width)
        if domains is not None:
            domains = functional.pad(domains, (0, 0, 0, extra_lines))
        frame_count = crops.shape[3] // frame_width
        indices = torch.arange(len(crops) * frame_count, device=crops.device).view(-1, frame_count)
        is_valid = indices % frame_count * frame_width < widths[:, None]
        packing = Packing(indices // frame_count, is_valid, indices[:, : width // frame_width])
        return tuple(
            output[:line_count] for output in self.conformer(crops, domains, None, packing)
        )
