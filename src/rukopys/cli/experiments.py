"""A competitor's commands: cross-validation, pseudo-labels and voting."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rukopys.cli.console import limit_library_threads
from rukopys.cli.options import (
    DEFAULT_CACHE,
    DEFAULT_DATASET,
    DEFAULT_FOLD_MODELS,
    CacheOption,
    DataOption,
    DeviceOption,
    EnsembleOption,
    LanguageOption,
    QualityOption,
    WorkersOption,
)
from rukopys.options import QualityName


def score_folds(
    data: DataOption = DEFAULT_DATASET,
    fold_models: Annotated[
        Path, Option(help="Holds fold-1, fold-2, and so on.")
    ] = DEFAULT_FOLD_MODELS,
    output: Annotated[Path, Option(help="The CSV to write.")] = Path("submissions/out-of-fold.csv"),
    quality: QualityOption = QualityName.BALANCED,
    language: LanguageOption = "uk",
    cache: CacheOption = DEFAULT_CACHE,
) -> None:
    """Read each fold with the model that did not train on it, and score the result."""
    limit_library_threads()
    from rukopys.competition.cross_validation import predict_out_of_fold
    from rukopys.datasets.folds import Folds
    from rukopys.metric.report import SCORE_COLUMNS, format_table

    metrics = predict_out_of_fold(Folds.read(data, cache), fold_models, output, quality, language)
    print(format_table("fold", metrics, SCORE_COLUMNS))
    print(f"\nWrote {output}")


def label_pages(
    input: Annotated[
        Path, Option(help="A split such as silver, or a directory of images.")
    ] = DEFAULT_DATASET / "silver",
    output: Annotated[Path, Option(help="A directory for the labels.")] = Path("data/pseudo"),
    min_confidence: Annotated[float, Option(min=0, max=1, help="Of a line that is kept.")] = 0.85,
    model: EnsembleOption = None,
    quality: QualityOption = QualityName.BEST,
    language: LanguageOption = "uk",
    device: DeviceOption = None,
    workers: WorkersOption = None,
) -> None:
    """Label pages, keeping the lines that are confident or agree with silver text."""
    limit_library_threads()
    from rukopys.batch.requests import ReaderOptions
    from rukopys.batch.runner import BatchRunner
    from rukopys.competition.pseudo_labels import write_pseudo_labels

    options = ReaderOptions(None, quality, device, is_upright=False, language=language)
    runner = BatchRunner(options.with_models(model), workers)
    counts = write_pseudo_labels(input, output, runner, min_confidence)
    summary = ", ".join(f"{counts[key]} {key}" for key in ("agree", "confident", "left out"))
    if counts["agree"] + counts["confident"]:
        print(f"Lines: {summary}. Train on them with --silver {output}")
    else:
        runner.report_failure(f"{input}: no line reaches --min-confidence {min_confidence}")
    raise Exit(1 if runner.failure_count else 0)


def vote_on_submissions(
    paths: Annotated[list[Path], Argument(help="Submissions from any systems, the best first.")],
    output: Annotated[Path, Option(help="The CSV to write.")] = Path("submissions/merged.csv"),
) -> None:
    """Merge submissions by matching their boxes and voting on each character."""
    from rukopys.competition.voting import merge_submissions

    merge_submissions(paths, output)
    print(f"Wrote {output}")
