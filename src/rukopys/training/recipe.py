"""Running one stage, or all of them within one budget and never ending with a worse model."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from rukopys.batch.requests import ReaderOptions
from rukopys.datasets.labels import LINE_IMAGE_SOURCE
from rukopys.evaluation.model_scoring import evaluate_model
from rukopys.files import write_json
from rukopys.metric.scoring import Metrics, compute_metrics
from rukopys.models.language_packs import LANGUAGES_DIRECTORY, copy_model, list_available_packs
from rukopys.models.manifest import (
    ORDER_MODEL,
    TRAINED_COMPONENTS,
    VALIDATION_REPORT_NAME,
    Manifest,
    copy_component,
    resolve_model_directory,
)
from rukopys.sampling import subsample_evenly
from rukopys.text.script_profile import UKRAINIAN
from rukopys.training.calibration import calibrate_confidence
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.device import DeviceContext, is_main_process, synchronize_processes
from rukopys.training.model_output import remove_empty_checkpoint_directory
from rukopys.training.progress import StageCallback
from rukopys.training.resumption import compute_run_id, find_resumable_context
from rukopys.training.stages import detector, language, order, recognizer
from rukopys.training.tuning import tune_scorer_weights


class _Stage(Protocol):
    def prepare_manifest(self, context: TrainingContext) -> Manifest: ...

    def train_component(
        self, context: TrainingContext, manifest: Manifest, config: TrainingConfig
    ) -> None: ...


_STAGES: dict[str, _Stage] = {
    "detector": detector,
    "recognizer": recognizer,
    "language": language,
    ORDER_MODEL: order,
}
_STAGE_OVERHEAD_SECONDS = 12  # outside the training loop, mostly for the export
_MIN_PAGES_FOR_DETECTOR = 20  # with fewer, fine-tuning time is better spent on the recognizer


def train_stage(component: str, context: TrainingContext, config: TrainingConfig) -> None:
    """Train one component. The output becomes a complete model directory."""
    stage = _STAGES[component]

    def get_run_id(candidate: TrainingContext) -> str:
        return compute_run_id(candidate, [stage.prepare_manifest(candidate)], config)

    context = find_resumable_context(context, f"{component}-", get_run_id)
    context.validate_inputs()
    manifest = stage.prepare_manifest(context)
    run_id = compute_run_id(context, [manifest], config)
    stage.train_component(context, manifest, config)
    if is_main_process():
        for path in context.checkpoint_directory.glob(f"{component}-*-{run_id}.safetensors"):
            path.unlink()
        remove_empty_checkpoint_directory(context)


def train_model(
    context: TrainingContext, config: TrainingConfig, report_stage: StageCallback = lambda _: None
) -> dict[str, Metrics]:
    """Train every component, and return the validation results in order. Empty except on rank 0."""
    start_time = time.monotonic()

    def get_run_id(candidate: TrainingContext) -> str:
        manifests = list(map(candidate.get_start_manifest, TRAINED_COMPONENTS))
        return compute_run_id(candidate, manifests, config)

    context = find_resumable_context(context, "run-", get_run_id)
    context.validate_inputs()
    pages = subsample_evenly(context.splits.validation, max(5, int(5 * (config.minutes or 40))))

    language = context.resolved_language

    def validate_model(directory: Path) -> Metrics:
        # The starting model has no pack for a new language.
        known = language if language in list_available_packs(directory) else UKRAINIAN.language
        return compute_metrics(evaluate_model(ReaderOptions(directory, language=known), pages))

    validation_start = time.monotonic()
    results = {"before": validate_model(context.start_directory)} if context.start_directory else {}
    reserved_seconds = 15 + 6 * (time.monotonic() - validation_start)  # for tuning and validation
    deadline = start_time + 60 * config.minutes - reserved_seconds if config.minutes else None
    staging = context.checkpoint_directory / f"run-{get_run_id(context)}"
    # Each stage decides for itself whether it resumes from format 1 manifests.
    stage_context = replace(
        context, output_directory=staging, has_format_1_manifests=False, language=language
    )
    _train_stages(stage_context, _get_time_weights(context), config, deadline, report_stage)
    if not is_main_process():
        return {}
    report_stage("validation")
    _fit_decoder(stage_context, max(40, int(30 * min(config.minutes or 10, 10))))
    results["after"] = validate_model(staging)
    if context.start_directory:
        _revert_regressions(stage_context, results, validate_model)
    copy_model(staging, context.output_directory)
    write_json(context.output_directory / VALIDATION_REPORT_NAME, results)
    shutil.rmtree(staging)
    remove_empty_checkpoint_directory(context)
    return results


def _fit_decoder(context: TrainingContext, line_count: int) -> None:
    """Tune the scorers on `line_count` validation lines, and calibrate the confidence."""
    directory, language = context.output_directory, context.resolved_language
    crop_height = Manifest.read(context.get_output_directory("recognizer"), "recognizer").config[
        "height"
    ]
    if lines := context.load_line_cache(context.splits.validation, crop_height):
        tune_scorer_weights(directory, language, lines.load_subsample(line_count))
        calibrate_confidence(directory, language, lines.load_pages(2 * line_count))


def _train_stages(
    context: TrainingContext,
    time_weights: dict[str, float],
    config: TrainingConfig,
    deadline: float | None,
    report_stage: StageCallback,
) -> None:
    """Run the unfinished stages, dividing the time until `deadline` among them."""
    time_weights = dict(time_weights)
    for component in list(time_weights):
        stage_config = config
        if deadline is not None:
            seconds = deadline - time.monotonic() - _STAGE_OVERHEAD_SECONDS * len(time_weights)
            seconds *= time_weights[component] / sum(time_weights.values())
            # Each rank has its own clock, and they would deadlock on different budgets.
            minutes = DeviceContext.detect().broadcast_value(max(seconds, 1) / 60)
            stage_config = replace(config, minutes=minutes)
        del time_weights[component]
        marker = context.output_directory / f"finished-{component}"
        if not DeviceContext.detect().broadcast_value(marker.exists()):
            report_stage(component)
            train_stage(component, context, stage_config)
            synchronize_processes()
            marker.touch()


def _get_time_weights(context: TrainingContext) -> dict[str, float]:
    """Return the stages to run, in order. Counting n-grams ignores its time budget."""
    is_lstm = context.get_start_manifest("language").architecture == "lstm"
    weights = {"language": 0.15 if is_lstm else 0.001}
    gold = context.splits.gold
    if any(page.source != LINE_IMAGE_SOURCE for page in gold):
        is_small_fine_tune = context.start_directory and len(gold) < _MIN_PAGES_FOR_DETECTOR
        weights["detector"] = 0.1 if is_small_fine_tune else 0.3
    return weights | {"recognizer": 0.7}


def _revert_regressions(
    context: TrainingContext, results: dict[str, Metrics], validate_model: Callable[[Path], Metrics]
) -> None:
    """Restore the start's detector, and then all of it, until the output validates no worse."""
    start, staging = resolve_model_directory(context.start_directory), context.output_directory
    before = results["before"]
    if results["after"]["composite_score"] >= before["composite_score"]:
        return
    copy_component(start, staging, "detector")
    results["after, old detector"] = validate_model(staging)
    if results["after, old detector"]["composite_score"] < before["composite_score"]:
        shutil.rmtree(staging / LANGUAGES_DIRECTORY, ignore_errors=True)
        copy_model(start, staging)
        results["kept the starting model"] = before
