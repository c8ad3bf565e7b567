"""The resumable state of a training run, and its safetensors file."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from rukopys.errors import CheckpointError
from rukopys.files import FORMAT_VERSION, JsonObject, check_format_version, write_file
from rukopys.metric.scoring import Metrics
from rukopys.models.architectures.storage import get_stored_state, load_stored_state
from rukopys.training.optimizer import HybridOptimizer


@dataclass
class TrainingProgress:
    """`history` has the metrics of each validation, and `best_index` those of the kept weights."""

    step_count: int = 0
    example_count: int = 0
    seconds: float = 0.0
    history: list[Metrics] = field(default_factory=list)
    best_index: int = 0

    @property
    def best_metrics(self) -> Metrics:
        return self.history[self.best_index]

    def to_dict(self) -> JsonObject:
        return {
            "steps": self.step_count,
            "examples": self.example_count,
            "seconds": self.seconds,
            "history": self.history,
            "chosen": self.best_index,
        }

    @classmethod
    def from_dict(cls, fields: JsonObject) -> "TrainingProgress":
        return cls(*(fields[key] for key in ("steps", "examples", "seconds", "history", "chosen")))


@dataclass
class TrainingState:
    """`best_weights` are those of `averaged` at the best validation, under their stored keys."""

    network: nn.Module
    averaged: AveragedModel
    optimizer: HybridOptimizer
    best_weights: dict[str, Tensor]
    progress: TrainingProgress = field(default_factory=TrainingProgress)


def save_checkpoint(state: TrainingState, path: Path) -> None:
    """A state with a non-finite value is not saved, so that the previous checkpoint survives."""
    sections = {
        "network": get_stored_state(state.network),
        "average": get_stored_state(state.averaged),
        "optimizer": state.optimizer.get_tensors(),
        "best": state.best_weights,
    }
    tensors = {
        f"{section}/{key}": tensor.contiguous()
        for section, section_tensors in sections.items()
        for key, tensor in section_tensors.items()
    }
    if all(tensor.isfinite().all() for tensor in tensors.values()):
        metadata = {"format": str(FORMAT_VERSION), "progress": json.dumps(state.progress.to_dict())}
        write_file(path, safetensors.torch.save(tensors, metadata))


def load_checkpoint(state: TrainingState, path: Path) -> None:
    """Restore `state` in place."""
    sections: dict[str, dict[str, Tensor]] = defaultdict(dict)
    try:
        with safetensors.safe_open(path, "pt") as file:
            check_format_version(int(file.metadata()["format"]), path)
            state.progress = TrainingProgress.from_dict(json.loads(file.metadata()["progress"]))
            for full_key in file.keys():  # noqa: SIM118
                section, key = full_key.split("/")
                sections[section][key] = file.get_tensor(full_key).clone()
        load_stored_state(state.network, sections["network"])
        load_stored_state(state.averaged, sections["average"])
        state.optimizer.load_tensors(sections["optimizer"])
    except (safetensors.SafetensorError, RuntimeError, LookupError) as error:
        message = (
            "damaged, or left by a run with other data or another preset; delete it to restart"
        )
        raise CheckpointError(f"{path}: {message}") from error
    state.best_weights = sections["best"]
