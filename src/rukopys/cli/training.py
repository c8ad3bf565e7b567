"""`rukopys train` and the single-stage scripts, which share their options."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rukopys.cli.console import limit_library_threads
from rukopys.cli.options import (
    DEFAULT_CACHE,
    DEFAULT_DATASET,
    DEFAULT_DECISIONS,
    DEFAULT_FOLD_MODELS,
    CacheOption,
    DataOption,
)
from rukopys.errors import OptionError
from rukopys.models.manifest import BUNDLED_MODEL, TRAINED_COMPONENTS
from rukopys.options import AUTO_LANGUAGE, PresetName, parse_language
from rukopys.training.config import SHORT_RUN_MINUTES, TrainingConfig

_DEFAULT_OUTPUT = Path("runs/model")
_DEFAULT_EPOCHS = 30
_FROM_SCRATCH_LEARNING_RATE, _FINE_TUNING_LEARNING_RATE = 3e-3, 4e-4
_FROM_SCRATCH_WEIGHT_DECAY, _FINE_TUNING_WEIGHT_DECAY = 0.08, 0.05


def create_training_command(component: str | None, summary: str) -> Callable[..., None]:
    """Return a command that trains `component`, or the whole model if that is None."""

    def run_training(
        data: DataOption = DEFAULT_DATASET,
        output: Annotated[
            Path | None,
            Option(help="The model directory to write. Default: runs/model or runs/fold-N."),
        ] = None,
        minutes: Annotated[float | None, Option(min=0.001, help="A budget in minutes.")] = None,
        epochs: Annotated[float | None, Option(min=0.001, help="A budget in epochs.")] = None,
        start: Annotated[
            Path | None, Option(help="A model to fine-tune. Default: the bundled one.")
        ] = None,
        large: Annotated[
            bool, Option("--large", help="Fine-tune that model's large recognizer, if it has one.")
        ] = False,
        distill: Annotated[
            bool, Option("--distill", help="Fine-tune all its recognizers; the large one teaches.")
        ] = False,
        language: Annotated[
            str, Option(help="The labels' language: auto, uk, ru, en, he, or a new one's code.")
        ] = AUTO_LANGUAGE,
        preset: Annotated[
            PresetName | None, Option(help="Start from random weights, in this preset's shapes.")
        ] = None,
        overrides: Annotated[
            list[str] | None,
            Option("--set", help="Change the preset, as in detector.encoder=resnet18.a1_in1k."),
        ] = None,
        materials: Annotated[
            Path | None, Option(help="Fonts, text, pen tracks and layouts for the generator.")
        ] = None,
        foreign: Annotated[
            Path | None, Option(help="Labeled pages in Latin script, as additional real ink.")
        ] = None,
        decisions: Annotated[
            Path | None,
            Option(help=f"Cleaning decisions. Default: {DEFAULT_DECISIONS}, if it exists."),
        ] = None,
        fold: Annotated[
            int | None, Option(min=1, help="Validate on this fold, and train on the others.")
        ] = None,
        silver: Annotated[
            Path | None, Option(help="Model-labeled pages, in place of the dataset's.")
        ] = None,
        learning_rate: Annotated[float | None, Option(min=0, help="The peak rate.")] = None,
        batch_lines: Annotated[
            int | None,
            Option(min=2, help="Lines per step. Default: 40; 12 in a short run; 128 on a GPU."),
        ] = None,
        keep_last: Annotated[
            bool, Option("--keep-last", help="Keep the final weights, not the best validated.")
        ] = False,
        threads: Annotated[int | None, Option(min=1, help="Threads for torch.")] = None,
        workers: Annotated[
            int | None, Option(min=0, help="Loader processes. Default: none without a GPU.")
        ] = None,
        seed: Annotated[int, Option(min=0)] = 0,
        cache: CacheOption = DEFAULT_CACHE,
        progress: Annotated[Path | None, Option(hidden=True)] = None,  # for `rukopys serve`
    ) -> None:
        if start and preset:
            raise OptionError("--start and --preset exclude each other: a model keeps its shapes")
        if overrides and not preset:
            raise OptionError("--set changes a preset: give --preset too")
        limit_library_threads()
        from rukopys.training.progress import start_progress_file

        report_stage = start_progress_file(progress, minutes) if progress else lambda _: None
        import torch

        from rukopys.datasets.folds import get_fold_model
        from rukopys.metric.report import SCORE_COLUMNS, format_table
        from rukopys.training.context import TrainingContext
        from rukopys.training.recipe import train_model, train_stage

        output = output or (get_fold_model(DEFAULT_FOLD_MODELS, fold) if fold else _DEFAULT_OUTPUT)
        if threads:
            torch.set_num_threads(threads)
        if learning_rate is None:
            learning_rate = _FROM_SCRATCH_LEARNING_RATE if preset else _FINE_TUNING_LEARNING_RATE
        context = TrainingContext(
            data,
            output,
            start_directory=None if preset else start or BUNDLED_MODEL,
            preset=preset or PresetName.COMPACT,
            materials_directory=materials,
            foreign_directory=foreign,
            decisions_path=decisions or (DEFAULT_DECISIONS if DEFAULT_DECISIONS.exists() else None),
            cache_directory=cache,
            overrides=tuple(map(_parse_override, overrides or ())),
            starts_from_large=large,
            distills=distill,
            language=parse_language(language),
            fold=fold,
            silver_directory=silver,
        )
        config = TrainingConfig(
            minutes,
            epochs or (None if minutes else _DEFAULT_EPOCHS),
            learning_rate,
            batch_lines or _choose_batch_lines(minutes, torch.cuda.is_available()),
            weight_decay=_FROM_SCRATCH_WEIGHT_DECAY if preset else _FINE_TUNING_WEIGHT_DECAY,
            keeps_last=keep_last,
            seed=seed,
            thread_count=threads,
            worker_count=workers,
        )
        if component:
            train_stage(component, context, config)
        elif results := train_model(context, config, report_stage):
            print(format_table("validation", results, SCORE_COLUMNS))
            print(f"\nThe model is in {output}")

    run_training.__doc__ = summary
    return run_training


def train_bundled(
    materials: Annotated[Path, Argument(help="The directory that docs/training.md describes.")],
    output: Annotated[Path, Option(help="The model directory to write.")] = _DEFAULT_OUTPUT,
    minutes: Annotated[float, Option(min=0.001, help="For all the networks together.")] = 720,
    preset: Annotated[PresetName, Option(help="`standard` needs a GPU.")] = PresetName.COMPACT,
    cache: CacheOption = DEFAULT_CACHE,
) -> None:
    """Train every component and language pack of the bundled model from random weights."""
    limit_library_threads()
    import torch

    from rukopys.training.bundle import train_bundled_model

    batch_lines = 350 if torch.cuda.is_available() else 40
    config = TrainingConfig(
        minutes, None, 2e-3, batch_lines, _FROM_SCRATCH_WEIGHT_DECAY, keeps_last=True
    )
    train_bundled_model(materials, output, cache, preset, config)
    print(f"The model is in {output}")


def _choose_batch_lines(minutes: float | None, has_gpu: bool) -> int:
    if has_gpu:
        return 128
    return 12 if minutes and minutes < SHORT_RUN_MINUTES else 40


def _parse_override(text: str) -> tuple[str, Any]:
    """A value is JSON, or else a plain string."""
    name, _, value = text.partition("=")
    if name.partition(".")[0] not in TRAINED_COMPONENTS or not value:
        components = ", ".join(TRAINED_COMPONENTS)
        raise OptionError(f"--set {text}: write COMPONENT.FIELD=VALUE, with one of {components}")
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value
