"""Initializing a component's network, and fitting it on the silver and then the gold pages."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import nn

from rukopys.checkout import get_current_commit
from rukopys.datasets.labels import LabeledPage
from rukopys.errors import OptionError
from rukopys.files import JsonObject
from rukopys.models.architectures.storage import build_network, load_network
from rukopys.models.manifest import Manifest
from rukopys.training.checkpoint import TrainingProgress
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.resumption import compute_run_id
from rukopys.training.tasks.base import TrainingTask
from rukopys.training.trainer import fit_network

_SILVER_FRACTION = 0.6  # of a stage's minutes, if there are silver pages


def initialize_network(
    context: TrainingContext, component: str, manifest: Manifest, seed: int
) -> nn.Module:
    """Load the starting weights. If the alphabet has grown, the old classes keep theirs."""
    torch.manual_seed(seed)
    try:
        network = build_network(manifest)
    except (TypeError, ValueError, RuntimeError) as error:
        raise OptionError(f"no {component} can be built with {manifest.config}: {error}") from error
    # A format 1 run has all its weights in its checkpoint.
    if context.start_directory and manifest.training_runs and not context.has_format_1_manifests:
        state = network.state_dict()
        start = load_network(
            context.get_start_directory(component), context.get_start_component(component)
        )
        for key, trained in start.state_dict().items():
            if state[key].shape == trained.shape:
                state[key].copy_(trained)
            else:
                state[key][: len(trained)] = trained
                if key.endswith("bias"):  # new classes start out unlikely
                    state[key][len(trained) :] = trained.min()
    return network


def fit_component(
    context: TrainingContext,
    component: str,
    manifest: Manifest,
    network: nn.Module,
    create_task: Callable[[list[LabeledPage]], TrainingTask],
    config: TrainingConfig,
    uses_silver: bool = True,
) -> list[JsonObject]:
    """Train `network` in place, and return a record of each run."""
    gold, silver = context.splits.gold, context.splits.silver
    phases = [("gold", gold, 1.0)]
    if uses_silver and silver:
        phases = [("silver", silver, _SILVER_FRACTION), ("gold", gold, 1 - _SILVER_FRACTION)]
    run_id = compute_run_id(context, [manifest], config)
    runs = []
    for phase, pages, fraction in phases:
        phase_config = replace(config, minutes=config.minutes and config.minutes * fraction)
        checkpoint_path = context.checkpoint_directory / f"{component}-{phase}-{run_id}.safetensors"
        progress = fit_network(network, create_task(pages), phase_config, checkpoint_path)
        runs.append(_describe_run(context, phase, len(pages), phase_config, progress))
    return runs


def _describe_run(
    context: TrainingContext,
    phase: str,
    page_count: int,
    config: TrainingConfig,
    progress: TrainingProgress,
) -> JsonObject:
    return {
        "data": {
            "dataset": context.data_directory.resolve().name,
            f"{phase}_pages": page_count,
            "validation_pages": len(context.splits.validation),
            "foreign_pages": len(context.foreign_pages),
            "generator": context.assets is not None,
        },
        "commit": get_current_commit(),
        "schedule": config.to_dict(),
        "steps": progress.step_count,
        "examples": progress.example_count,
        "minutes": round(progress.seconds / 60, 1),
        "best": progress.best_metrics,
        "curve": [
            {key: metrics[key] for key in ("step", "loss", "error") if key in metrics}
            for metrics in progress.history
        ],
    }
