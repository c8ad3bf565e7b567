"""Training the recognizer, alone or as a family in which the large one teaches the others."""

import logging
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from rukopys.arrays import GrayImage
from rukopys.concurrency import disable_parallelism
from rukopys.datasets.labels import LabeledPage
from rukopys.errors import DatasetError
from rukopys.lines.crops import CROP_HALF_HEIGHT
from rukopys.models.architectures.storage import get_network_config
from rukopys.models.backends.torch_backend import TorchNetwork
from rukopys.models.manifest import Manifest
from rukopys.recognition.recognizer import Recognizer, prepare_recognizer_input
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.pen import get_writable_characters
from rukopys.synthesis.texts import TextSampler
from rukopys.text.alphabet import Alphabet, count_required_frames
from rukopys.text.formula_structure import STRUCTURE_MARKERS
from rukopys.text.script_profile import UKRAINIAN
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.data import mixture
from rukopys.training.data.line_batches import LineBatcher, RowLayout
from rukopys.training.data.line_cache import LineCache, LineRow
from rukopys.training.data.line_sources import LabeledLines, SplicedLines, WeightedSource
from rukopys.training.data.splicing import build_segment_banks
from rukopys.training.device import count_loader_workers
from rukopys.training.fitting import fit_component, initialize_network
from rukopys.training.model_output import save_component
from rukopys.training.onnx_export import ExampleInput, export_onnx
from rukopys.training.tasks.recognizer import RecognizerFamily, RecognizerTask

logger = logging.getLogger(__name__)

_MAX_LINES_PER_OCCURRENCE = 5000  # a rarer character is probably a typo, and gets no class
_CALIBRATION_LINE_COUNT = 30
# Widths over the crop's height. A row is wider than the minimum only if the dataset's lines are.
_TYPICAL_ASPECT, _MIN_ROW_ASPECT, _MAX_ROW_ASPECT = 8.75, 24, 48
# An epoch has the dataset's lines, this many generated ones, and this fraction of the stored ones.
_GENERATED_LINES_PER_EPOCH, _STORED_FRACTION_PER_EPOCH = 5000, 0.15
_SHORT_RUN_REAL_FRACTION = 0.5
_SPLICED_WEIGHT = 0.08
_CORES_FOR_FRESH_LINES = 20  # that would generate lines as fast as a GPU consumes them


def prepare_manifest(context: TrainingContext) -> Manifest:
    """Extend the starting alphabet by the characters of the training lines and the generator."""
    manifest = context.get_start_manifest("recognizer")
    gold = context.load_line_cache(context.splits.gold, manifest.config["height"])
    counts = Counter("".join(row.text for row in gold.list_rows()))
    characters = {
        key for key, count in counts.items() if count * _MAX_LINES_PER_OCCURRENCE >= len(gold)
    }
    if context.assets:
        writable = get_writable_characters(context.script)
        characters.update("".join(map(context.script.fold_text, writable)))
    alphabet = Alphabet(manifest.alphabet).extend(characters)
    if manifest.config.get("domains") and not manifest.training_runs:
        alphabet = alphabet.extend("ёЁ").extend(STRUCTURE_MARKERS)
    config = manifest.config | {"classes": len(alphabet)}
    return replace(manifest, alphabet=alphabet.characters, config=config)


def train_component(context: TrainingContext, manifest: Manifest, config: TrainingConfig) -> None:
    height = manifest.config["height"]
    load_lines = partial(context.load_line_cache, crop_height=height)
    gold, validation = load_lines(context.splits.gold), load_lines(context.splits.validation)
    if not (gold and validation):
        message = "both training and validation need lines with legible text"
        raise DatasetError(f"{context.data_directory}: {message}")
    manifests = {"recognizer": manifest}
    for name in context.list_companion_recognizers():
        start = context.get_start_manifest(name)
        start_config = start.config | {"classes": manifest.config["classes"]}
        manifests[name] = replace(start, alphabet=manifest.alphabet, config=start_config)
    networks = {
        name: initialize_network(context, name, each, config.seed)
        for name, each in manifests.items()
    }
    network = networks["recognizer"]
    recognizer = Recognizer.create(TorchNetwork(network.eval()), manifest)
    recognizer = recognizer.select_script(context.script)
    layout = _plan_rows(gold, network, config.batch_lines)
    assets = context.assets
    if not assets and manifest.training_runs and config.is_short and context.script == UKRAINIAN:
        # Replaying the built-in stroke templates keeps a few pages from erasing other handwriting.
        assets = SynthesisAssets(fallback_layouts=context.splits.gold)
    auxiliary, auxiliary_count = _build_auxiliary_sources(
        context, assets, manifest, recognizer, gold, config
    )

    def create_task(pages: list[LabeledPage]) -> RecognizerTask:
        lines = load_lines(pages)
        epoch_size = len(lines) + auxiliary_count
        fraction = len(lines) / epoch_size
        if manifest.training_runs and config.is_short:
            fraction = max(fraction, _SHORT_RUN_REAL_FRACTION)
        detected = load_lines(pages, is_detected=True) if pages is context.splits.gold else None
        real = LabeledLines([lines, detected] if detected else [lines])
        weight = (
            sum(each.weight for each in auxiliary) * fraction / (1 - fraction) if auxiliary else 1
        )
        sources = [WeightedSource(real, weight, context.script.domain), *auxiliary]
        batcher = LineBatcher(
            sources, recognizer.alphabet, recognizer.domains, layout, context.script.domain
        )
        return RecognizerTask(manifest, context.script, batcher, validation, epoch_size)

    trained = RecognizerFamily(networks) if len(networks) > 1 else network
    runs = fit_component(context, "recognizer", manifest, trained, create_task, config)
    for run in runs:
        run["data"]["generator"] = assets is not None
    crops = recognizer.crop_lines(gold.load_subsample(_CALIBRATION_LINE_COUNT))
    for name, member in networks.items():
        export = partial(export_recognizer, member, manifests[name], crops)
        save_component(context, name, manifests[name], runs, member, export)


def export_recognizer(
    network: nn.Module, manifest: Manifest, calibration_crops: list[GrayImage], path: Path
) -> None:
    """Only the Conformer gets an int8 export."""
    config = get_network_config(network)
    crops = calibration_crops if manifest.architecture == "conformer" else []
    inputs = {"crops": ExampleInput(torch.zeros(2, 1, config["height"], 256), (0, 3))}
    feeds = [{"crops": prepare_recognizer_input([crop])} for crop in crops]
    if domain_count := len(config.get("domains", ())):
        inputs["domains"] = ExampleInput(torch.zeros(2, domain_count), (0,))
        feeds = [feed | {"domains": np.zeros((1, domain_count), np.float32)} for feed in feeds]
    export_onnx(network, inputs, path, feeds)
    if layer_count := config.get("decoder_layers"):
        kv_width = 2 * layer_count * config["width"]
        inputs = {
            "tokens": ExampleInput(torch.zeros(3, dtype=torch.int64), (0,)),
            "lengths": ExampleInput(torch.ones(3, dtype=torch.int64), (0,)),
            "past": ExampleInput(torch.zeros(3, 5, kv_width), (0, 1)),
            "encoding": ExampleInput(torch.zeros(64, kv_width), (0,)),
        }
        export_onnx(
            network.get_submodule("decoder"), inputs, path.with_stem(f"{path.stem}-decoder")
        )


def _build_auxiliary_sources(
    context: TrainingContext,
    assets: SynthesisAssets | None,
    manifest: Manifest,
    recognizer: Recognizer,
    gold: LineCache,
    config: TrainingConfig,
) -> tuple[list[WeightedSource], int]:
    """Return the sources besides the dataset, and how many of their lines count as an epoch."""
    sources, line_count = [], 0
    if assets:
        worker_count = count_loader_workers(config.worker_count)
        reuse_count = _CORES_FOR_FRESH_LINES / worker_count if worker_count else 1
        stored, stored_count = mixture.build_pack_sources(assets, context.cache_directory)
        generated = mixture.build_generated_sources(assets, bool(recognizer.domains), reuse_count)
        sources += generated + stored
        line_count += _GENERATED_LINES_PER_EPOCH + int(_STORED_FRACTION_PER_EPOCH * stored_count)
        with disable_parallelism():
            banks = build_segment_banks(gold, recognizer) if manifest.training_runs else []
        if banks:
            spliced = SplicedLines(banks, TextSampler(assets))
            sources.append(WeightedSource(spliced, _SPLICED_WEIGHT, context.script.domain))
    if foreign := context.load_line_cache(
        context.foreign_pages, recognizer.crop_height, is_foreign=True
    ):
        lines = LabeledLines([foreign])
        sources.append(WeightedSource(lines, mixture.LATIN_WEIGHT, mixture.LATIN_DOMAIN))
        line_count += 1 + int(_STORED_FRACTION_PER_EPOCH * len(foreign))
    return sources, line_count


def _plan_rows(gold: LineCache, network: nn.Module, batch_lines: int) -> RowLayout:
    config: Any = network.config
    height, frame_width = config.height, config.frame_width
    rows = gold.list_rows()
    aspects = np.array(list(map(_get_crop_aspect, rows)))
    required_frames = np.array([count_required_frames(row.text) for row in rows])
    if count := np.count_nonzero(required_frames > aspects * height / frame_width):
        message = "%d of %d lines have too few frames for their text, and are stretched"
        logger.info(message, count, len(rows))
    aspect = float(np.clip(np.quantile(aspects, 0.97) / 1.15, _MIN_ROW_ASPECT, _MAX_ROW_ASPECT))
    gap_frames = max(4, getattr(config, "kernel", 0) // 2)  # keeps a convolution in its segment
    row_count = max(1, round(batch_lines * _TYPICAL_ASPECT / aspect))
    return RowLayout(row_count, int(aspect * height / frame_width), frame_width, height, gap_frames)


def _get_crop_aspect(row: LineRow) -> float:
    """A cached line is about three x-heights wider than its crop."""
    return (row.width / row.x_height - 3) / (2 * CROP_HALF_HEIGHT)
