"""Training the reading order network, on generated layouts and on the `foreign` pages' order."""

from collections.abc import Sequence
from functools import partial

import torch

from rukopys.datasets.labels import CELL_LEVEL_SOURCES, LabeledPage
from rukopys.layout.order_features import FEATURE_COUNT
from rukopys.models.manifest import ORDER_MODEL, Manifest
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.data.order_samples import convert_labels
from rukopys.training.fitting import fit_component, initialize_network
from rukopys.training.model_output import save_component
from rukopys.training.onnx_export import ExampleInput, export_onnx
from rukopys.training.tasks.order import OrderTask

HELD_OUT_INTERVAL = 5  # every fifth page is left for measuring


def prepare_manifest(context: TrainingContext) -> Manifest:
    return Manifest("order", {"features": FEATURE_COUNT})


def select_ordered_pages(pages: Sequence[LabeledPage]) -> list[LabeledPage]:
    return [
        page for page in pages if page.source not in CELL_LEVEL_SOURCES and len(page.labels) > 1
    ]


def train_component(context: TrainingContext, manifest: Manifest, config: TrainingConfig) -> None:
    """RUKOPYS's own labels are mostly sorted by y, so they say nothing about the order."""
    pages = select_ordered_pages(context.foreign_pages)
    del pages[::HELD_OUT_INTERVAL]
    task = OrderTask([convert_labels(page.labels) for page in pages])
    network = initialize_network(context, ORDER_MODEL, manifest, config.seed)
    runs = fit_component(context, ORDER_MODEL, manifest, network, lambda _: task, config, False)
    inputs = {"features": ExampleInput(torch.zeros(5, 5, FEATURE_COUNT), (0, 1))}
    save_component(
        context, ORDER_MODEL, manifest, runs, network, partial(export_onnx, network, inputs)
    )
