"""The training loop that all networks share."""

import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from tqdm import tqdm

from rukopys.errors import TrainingError
from rukopys.models.architectures.storage import get_stored_state, load_stored_state
from rukopys.training.checkpoint import (
    TrainingProgress,
    TrainingState,
    load_checkpoint,
    save_checkpoint,
)
from rukopys.training.config import TrainingConfig
from rukopys.training.data.batches import ArrayBatch, TensorBatch
from rukopys.training.device import DeviceContext, count_loader_workers, is_main_process
from rukopys.training.optimizer import HybridOptimizer
from rukopys.training.tasks.base import TrainingTask

logger = logging.getLogger(__name__)

_WARMUP_FRACTION, _DECAY_FRACTION = 0.02, 0.6  # of the run
_CHECKPOINT_INTERVAL_SECONDS = 90
_AVERAGING_INTERVAL_STEPS = 4
_REPORT_INTERVAL_STEPS = 50  # on a GPU, where reading the loss waits for the device
_MAX_GRADIENT_NORM = 2.0
_BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def fit_network(
    network: nn.Module, task: TrainingTask, config: TrainingConfig, checkpoint_path: Path
) -> TrainingProgress:
    """Train, resuming from `checkpoint_path` if it exists.

    Leaves in `network` the averaged weights that validated best. The initial ones compete too.
    """
    trainer = _Trainer(network, task, config, checkpoint_path)
    if checkpoint_path.exists():
        load_checkpoint(trainer.state, checkpoint_path)
        logger.info(
            "Resuming from %s at step %d", checkpoint_path, trainer.state.progress.step_count
        )
    else:
        trainer.run_validation()
    trainer.run_loop()
    load_stored_state(network, trainer.state.best_weights)
    network.cpu().eval()
    return trainer.state.progress


def compute_learning_rate_scale(completed_fraction: float) -> float:
    """Linear warmup, a plateau, and linear decay."""
    warmup, decay = (
        completed_fraction / _WARMUP_FRACTION,
        (1 - completed_fraction) / _DECAY_FRACTION,
    )
    return max(0.01, min(warmup, 1, decay))


class _Trainer:
    def __init__(
        self, network: nn.Module, task: TrainingTask, config: TrainingConfig, checkpoint_path: Path
    ) -> None:
        self.task, self.config, self.checkpoint_path = task, config, checkpoint_path
        self.device_context = context = DeviceContext.detect()
        network.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.state = TrainingState(
            network,
            AveragedModel(network, use_buffers=True),
            HybridOptimizer(network, config.uses_muon, config.weight_decay, context.dtype),
            _copy_weights(network),
        )
        self.scaler = torch.amp.GradScaler(
            context.device.type, enabled=context.dtype == torch.float16
        )
        self.losses: list[Tensor] = []  # since the last validation, still on the device
        self.saved_seconds = 0.0

    def run_loop(self) -> None:
        progress, config, context = self.state.progress, self.config, self.device_context
        model = self.state.network.train()
        if context.world_size > 1:
            model = nn.parallel.DistributedDataParallel(model, find_unused_parameters=True)
        batches = self._load_batches()
        start_time, self.saved_seconds = time.monotonic() - progress.seconds, progress.seconds
        validation_count = config.validation_count or min(20, max(3, int(config.minutes or 20)))
        title, is_hidden = self.checkpoint_path.stem.rsplit("-", 1)[0], bool(context.rank) or None
        with tqdm(total=1, desc=title, bar_format=_BAR_FORMAT, disable=is_hidden) as bar:
            while (fraction := self._get_completed_fraction()) < 1:
                if fraction * validation_count >= len(progress.history):
                    self.run_validation()
                    if (
                        len(progress.history) - progress.best_index
                        > config.max_validations_without_gain
                    ):
                        break
                if progress.seconds > self.saved_seconds + _CHECKPOINT_INTERVAL_SECONDS:
                    self._save_checkpoint()
                batch = self.task.prepare_batch(next(batches), context.device)
                # Training shapes are fixed, so the fastest convolutions are worth searching for.
                with torch.backends.cudnn.flags(enabled=True, benchmark=True):
                    self._run_step(model, batch, fraction)
                example_count = len(next(iter(batch.values()))) * context.world_size
                progress.step_count += 1
                progress.example_count += int(context.broadcast_value(example_count))
                progress.seconds = context.broadcast_value(time.monotonic() - start_time)
                if (
                    context.device.type == "cpu"
                    or progress.step_count % _REPORT_INTERVAL_STEPS == 0
                ):
                    bar.set_postfix_str(f"loss {self._get_finite_loss():.3f}", refresh=False)
                bar.update(fraction - bar.n)
        if self.losses:
            self._get_finite_loss()
            self.run_validation()

    def run_validation(self) -> None:
        state, progress = self.state, self.state.progress
        with torch.no_grad():
            metrics = self.task.validate_network(state.averaged.module.eval())
        metrics["error"] = self.device_context.broadcast_value(metrics["error"])
        if self.losses:
            metrics["loss"] = torch.stack(self.losses).mean().item()
        self.losses = []
        counters = {
            "step": progress.step_count,
            "examples": progress.example_count,
            "seconds": progress.seconds,
        }
        record = {key: round(value, 5) for key, value in (counters | metrics).items()}
        progress.history.append(record)
        if self.config.keeps_last or record["error"] <= progress.best_metrics["error"]:
            progress.best_index = len(progress.history) - 1
            state.best_weights = _copy_weights(state.averaged.module)
        if is_main_process():
            logger.info("  ".join(f"{key} {value:.7g}" for key, value in record.items()))
        self._save_checkpoint()

    def _get_completed_fraction(self) -> float:
        progress, config = self.state.progress, self.config
        time_fraction = progress.seconds / (60 * (config.minutes or math.inf))
        epoch_count = progress.example_count / self.task.epoch_size
        return max(time_fraction, epoch_count / (config.epochs or math.inf))

    def _load_batches(self) -> Iterator[TensorBatch]:
        context, step_count = self.device_context, self.state.progress.step_count
        stream = _BatchStream(self.task, (self.config.seed, context.rank, step_count))
        worker_count = count_loader_workers(self.config.worker_count)
        is_gpu = context.device.type == "cuda"
        return iter(DataLoader(stream, None, num_workers=worker_count, pin_memory=is_gpu))

    def _run_step(self, model: nn.Module, batch: TensorBatch, completed_fraction: float) -> None:
        """Only fp16 makes the host wait for the device, to see whether a gradient overflowed."""
        state = self.state
        with self.device_context.autocast():
            loss = self.task.compute_loss(model, batch, completed_fraction)
        self.losses.append(loss.detach())
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(state.optimizer)
        nn.utils.clip_grad_norm_(state.network.parameters(), _MAX_GRADIENT_NORM)
        scale = compute_learning_rate_scale(completed_fraction)
        state.optimizer.set_learning_rate(self.config.learning_rate * scale)
        self.scaler.step(state.optimizer)
        self.scaler.update()
        state.network.zero_grad()
        if state.progress.step_count % _AVERAGING_INTERVAL_STEPS == 0:
            _update_average(state.averaged, state.network)

    def _get_finite_loss(self) -> float:
        """Return the latest loss. Once it is not finite, neither are the weights."""
        if math.isfinite(loss := self.losses[-1].item()):
            return loss
        raise TrainingError(
            f"{self.checkpoint_path}: the loss became {loss} at step"
            f" {self.state.progress.step_count}; these weights were not saved."
            " Try a lower learning rate"
        )

    def _save_checkpoint(self) -> None:
        self.saved_seconds = self.state.progress.seconds
        if is_main_process():
            save_checkpoint(self.state, self.checkpoint_path)


class _BatchStream(IterableDataset[ArrayBatch]):
    def __init__(self, task: TrainingTask, seed: tuple[int, ...]) -> None:
        self.task, self.seed = task, seed

    def __iter__(self) -> Iterator[ArrayBatch]:
        worker = get_worker_info()
        if worker:
            cv2.setNumThreads(0)  # each loader process has one core
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        return self.task.generate_batches(rng)


def _update_average(averaged: AveragedModel, network: nn.Module) -> None:
    """Average over about the last twentieth of the updates so far."""
    averages, tensors = (
        [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
        for module in (averaged.module, network)
    )
    torch._foreach_lerp_(averages, tensors, 20 / (20 + int(averaged.n_averaged)))
    averaged.n_averaged += 1


def _copy_weights(network: nn.Module) -> dict[str, Tensor]:
    return {key: tensor.detach().clone() for key, tensor in get_stored_state(network).items()}
