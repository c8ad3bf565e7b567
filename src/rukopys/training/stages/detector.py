"""Training the detector."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import nn

from rukopys.arrays import RgbImage
from rukopys.datasets.labels import CELL_LEVEL_SOURCES, LabeledPage
from rukopys.detection.maps import prepare_detector_input
from rukopys.errors import DatasetError, DownloadError
from rukopys.models.architectures.aru_net import PIXEL_SCALE, PIXEL_ZERO_POINT, create_timm_encoder
from rukopys.models.language_packs import list_available_packs
from rukopys.models.manifest import BUNDLED_MODEL, Manifest
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.pages import PageGenerator
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.data.page_cache import PAGE_SAMPLES_NAME, PageCache
from rukopys.training.fitting import fit_component, initialize_network
from rukopys.training.model_output import save_component
from rukopys.training.onnx_export import ByteEncoding, ExampleInput, export_onnx
from rukopys.training.tasks.detector import CPU_PLAN, GPU_PLAN, DetectorTask

_MAIN_LANGUAGE_WEIGHT = 20  # of generated pages, against 1 for each other language
_CALIBRATION_PAGE_COUNT, _CALIBRATION_SIDE = 8, 448


def prepare_manifest(context: TrainingContext) -> Manifest:
    return context.get_start_manifest("detector")


def train_component(context: TrainingContext, manifest: Manifest, config: TrainingConfig) -> None:
    network = initialize_network(context, "detector", manifest, config.seed)
    if manifest.config.get("encoder") and not manifest.training_runs:
        _load_pretrained_encoder(network, manifest.config["encoder"])
    side = manifest.config["side"]
    load_pages = partial(context.load_page_cache, side=side)
    gold, validation = load_pages(context.splits.gold), load_pages(context.splits.validation)
    if not (gold and validation):
        message = "the detector needs whole pages, not line images"
        raise DatasetError(f"{context.data_directory}: {message}")
    foreign_pages = [
        page for page in context.foreign_pages if page.source not in CELL_LEVEL_SOURCES
    ]
    directories = context.assets.find_files(f"*/{PAGE_SAMPLES_NAME}") if context.assets else []
    foreign = list(filter(None, [load_pages(foreign_pages), *map(PageCache.open, directories)]))
    generators = _build_generators(context.assets) if context.assets else []
    plan = GPU_PLAN if torch.cuda.is_available() else CPU_PLAN

    def create_task(pages: list[LabeledPage]) -> DetectorTask:
        return DetectorTask(side, load_pages(pages), validation, generators, foreign, plan)

    runs = fit_component(context, "detector", manifest, network, create_task, config)
    images = [page.rgb for page in gold.load_subsample(_CALIBRATION_PAGE_COUNT)]
    export = partial(export_detector, network, images)
    save_component(context, "detector", manifest, runs, network, export)


def export_detector(network: nn.Module, calibration_images: list[RgbImage], path: Path) -> None:
    calibration_inputs = [
        {
            "image": prepare_detector_input(rgb, 1)[
                ..., :_CALIBRATION_SIDE, :_CALIBRATION_SIDE
            ].astype("float32")
        }
        for rgb in calibration_images
    ]
    inputs = {"image": ExampleInput(torch.zeros(1, 3, 128, 192), (2, 3))}
    export_onnx(
        network, inputs, path, calibration_inputs, ByteEncoding(PIXEL_SCALE, PIXEL_ZERO_POINT)
    )


def _build_generators(assets: SynthesisAssets) -> list[PageGenerator]:
    """All languages share the detector, so it sees pages of each one that has a corpus."""
    scripts = (pack.profile for pack in list_available_packs(BUNDLED_MODEL).values())
    others = (replace(assets, script=script) for script in scripts if script != assets.script)
    generators = [PageGenerator(other) for other in others if other.prose_paths]
    return generators + [PageGenerator(assets)] * _MAIN_LANGUAGE_WEIGHT


def _load_pretrained_encoder(network: nn.Module, name: str) -> None:
    try:
        pretrained = create_timm_encoder(name, pretrained=True)
        network.get_submodule("encoder").load_state_dict(pretrained.state_dict())
    except (OSError, RuntimeError) as error:
        message = f"{name}: its weights could not be downloaded ({type(error).__name__})"
        raise DownloadError(message) from error
