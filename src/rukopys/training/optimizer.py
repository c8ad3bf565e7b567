"""Muon for the hidden weight matrices, and AdamW for the other parameters."""

from typing import Any

import torch
from torch import Tensor, nn

from rukopys.training.muon import Muon

_MIN_MUON_DIMENSION = 32  # thinner matrices, such as depthwise kernels, stay with AdamW
_ADAMW_NAME_PARTS = ("head", "embedding", "lstm")


class HybridOptimizer(torch.optim.Optimizer):
    """Checkpoints identify a parameter by its index, so the assignment must stay stable."""

    def __init__(
        self, network: nn.Module, uses_muon: bool, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(network.parameters(), {})  # the groups that `GradScaler` unscales
        self.matrix_views: list[tuple[Tensor, Tensor]] = []
        decayed, undecayed = [], []
        for name, weight in network.named_parameters():
            is_hidden = not any(part in name for part in _ADAMW_NAME_PARTS)
            if weight.ndim < 2:
                undecayed.append(weight)
            elif (
                uses_muon
                and is_hidden
                and min(_view_as_matrix(weight).shape) >= _MIN_MUON_DIMENSION
            ):
                self.matrix_views.append((weight, _view_as_matrix(weight.detach())))
            else:
                decayed.append(weight)
        groups: list[dict[str, Any]] = [
            {"params": decayed},
            {"params": undecayed, "weight_decay": 0.0},
        ]
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
        ]
        if self.matrix_views:
            self.optimizers.append(
                Muon([view for _, view in self.matrix_views], weight_decay, dtype)
            )

    def set_learning_rate(self, learning_rate: float) -> None:
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for weight, view in self.matrix_views:
            view.grad = None if weight.grad is None else _view_as_matrix(weight.grad)
        for optimizer in self.optimizers:
            optimizer.step()

    def get_tensors(self) -> dict[str, Tensor]:
        """Return the state under keys `optimizer index.parameter index.name`."""
        return {
            f"{optimizer_index}.{parameter_index}.{name}": tensor
            for optimizer_index, optimizer in enumerate(self.optimizers)
            for parameter_index, state in optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def load_tensors(self, tensors: dict[str, Tensor]) -> None:
        states = [optimizer.state_dict() for optimizer in self.optimizers]
        for key, tensor in tensors.items():
            optimizer_index, parameter_index, name = key.split(".")
            states[int(optimizer_index)]["state"].setdefault(int(parameter_index), {})[name] = (
                tensor
            )
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict(state)
            # The fused step reads each moment in the memory format of its weight.
            for weight, moments in optimizer.state.items():
                for name, moment in moments.items():
                    if moment.ndim == 4:
                        moments[name] = torch.empty_like(weight).copy_(moment)


def _view_as_matrix(weight: Tensor) -> Tensor:
    """This shares memory with `weight`, provided that convolutions are channels-last."""
    return weight.movedim(1, -1).flatten(1)
