"""The recipe of the bundled model: every component and language pack, from random weights."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rukopys.decoding.scorer_weights import ScorerWeights
from rukopys.models.language_packs import get_pack_directory, list_language_packs
from rukopys.models.manifest import BUNDLED_MODEL
from rukopys.options import PresetName
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.dataset_writer import write_generated_dataset
from rukopys.synthesis.lines import LineGenerator
from rukopys.training.calibration import calibrate_confidence
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.presets import DOMAINS
from rukopys.training.recipe import train_stage

_TIME_FRACTIONS = {"detector": 0.25, "recognizer": 0.55, "pack": 0.09, "order": 0.02}
_PACK_NGRAM_COUNT, _PACK_LEARNING_RATE = 600_000, 1e-3
_CALIBRATION_LINE_COUNT = 900


def train_bundled_model(
    materials: Path, output: Path, cache: Path, preset: PresetName, config: TrainingConfig
) -> None:
    """`config.minutes` is the networks' total. The same call resumes an interrupted run."""
    overrides: tuple[tuple[str, Any], ...] = (
        ("recognizer.domains", DOMAINS),
        ("detector.rules", True),
    )
    context = TrainingContext(
        materials / "rukopys-mini",
        output,
        preset=preset,
        materials_directory=materials,
        foreign_directory=materials / "latin-pages"
        if (materials / "latin-pages").is_dir()
        else None,
        cache_directory=cache,
        overrides=overrides,
    )
    for component in ("language", "order", "detector", "recognizer"):
        _run_stage(component, context, config, _TIME_FRACTIONS.get(component, 1))
    _, *packs = list_language_packs(BUNDLED_MODEL).values()
    for pack in packs:
        script = pack.profile
        dataset = cache / f"generated-{script.language}"
        if not dataset.exists():
            write_generated_dataset(dataset, SynthesisAssets(materials, script=script), 8)
        pack_context = replace(
            context,
            data_directory=dataset,
            preset=PresetName.COMPACT,
            foreign_directory=None,
            overrides=(("language.grams", _PACK_NGRAM_COUNT),),
            language=script.language,
        )
        _run_stage("language", pack_context, config, 1)
        if pack.recognizer_directory == pack.directory:
            tuning_context = replace(pack_context, start_directory=output, overrides=())
            tuning_config = replace(config, learning_rate=_PACK_LEARNING_RATE)
            _run_stage("recognizer", tuning_context, tuning_config, _TIME_FRACTIONS["pack"])
        ScorerWeights.read(pack.directory).write(get_pack_directory(output, script.language))
    calibrate_on_generated_lines(output, materials)
    for marker in output.glob("finished-*"):
        marker.unlink()


def calibrate_on_generated_lines(model_directory: Path, materials: Path) -> None:
    """New lines by new writers were never trained on, and leave the real pages for measuring."""
    generator, rng = LineGenerator(SynthesisAssets(materials)), np.random.default_rng(99)
    samples = [generator.generate_line(rng) for _ in range(_CALIBRATION_LINE_COUNT)]
    calibrate_confidence(model_directory, "uk", [samples], is_one_writer=False)


def _run_stage(
    component: str, context: TrainingContext, config: TrainingConfig, time_fraction: float
) -> None:
    marker = context.output_directory / f"finished-{component}-{context.language}"
    if not marker.exists():
        minutes = config.minutes and config.minutes * time_fraction
        train_stage(component, context, replace(config, minutes=minutes))
        marker.touch()
