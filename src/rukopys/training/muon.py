"""Muon: momentum with orthogonalized updates, computed for all matrices of one shape at once.

torch's implementation always computes in bf16, which is ten times slower on many CPUs.
"""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315  # Keller Jordan's
_CPU_ITERATION_COUNT, _GPU_ITERATION_COUNT = 4, 5


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Sequence[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        weights_by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                weights_by_shape[weight.shape].append(weight)
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
        for shape, weights in weights_by_shape.items():
            gradients = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            directions = torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM))
            updates = _orthogonalize(directions, self.dtype).contiguous().unbind()
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            # Scaled to AdamW's typical step size, so that one learning rate serves both.
            torch._foreach_add_(weights, updates, alpha=-group["lr"] * 0.2 * max(shape) ** 0.5)


def _orthogonalize(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Run the Newton-Schulz iteration in `dtype` on a (batch, rows, columns) stack."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT, dtype).mT
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrices = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)).to(dtype)
    for _ in range(_GPU_ITERATION_COUNT if matrices.is_cuda else _CPU_ITERATION_COUNT):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices.float()
