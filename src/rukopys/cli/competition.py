"""The competition commands: inference, scoring, uploading and publishing."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rukopys.checkout import CHECKOUT_ROOT, SAMPLE_DIRECTORY
from rukopys.cli.console import limit_library_threads
from rukopys.cli.options import (
    DEFAULT_DATASET,
    DeviceOption,
    EnsembleOption,
    LanguageOption,
    LineMethodOption,
    ModelOption,
    QualityOption,
    VlmModelOption,
    VlmSecondsOption,
    VlmUrlOption,
    WorkersOption,
    get_single_model,
)
from rukopys.competition.client import COMPETITION, KaggleClient
from rukopys.files import JsonObject, write_json
from rukopys.options import LineMethod, QualityName

_DEFAULT_SUBMISSION = Path("submissions/submission.csv")
_DEFAULT_SAMPLE = DEFAULT_DATASET / "sample_submission.csv"

_ExecutableOption = Annotated[str, Option(help="The kaggle client.")]
_DryRunOption = Annotated[bool, Option("--dry-run", help="Send nothing.")]


class NotebookName(StrEnum):
    SUBMISSION = "submission"
    TRAINING = "training"
    ERROR_ANALYSIS = "error-analysis"


def infer_submission(
    input: Annotated[
        Path | None,
        Option(help="A directory of pages. Default: data/rukopys/test, else the sample."),
    ] = None,
    output: Annotated[
        Path | None, Option(help=f"The CSV to write. Default: {_DEFAULT_SUBMISSION}.")
    ] = None,
    model: EnsembleOption = None,
    quality: QualityOption = QualityName.BALANCED,
    language: LanguageOption = "uk",
    minutes: Annotated[
        float | None, Option(min=0.001, help="End by then, at a lower quality if need be.")
    ] = None,
    sample: Annotated[Path | None, Option(help="Write the rows that this CSV has.")] = None,
    line_method: LineMethodOption = LineMethod.WATERSHED,
    device: DeviceOption = None,
    workers: WorkersOption = None,
    exit_zero: Annotated[
        bool, Option("--exit-zero", help="Exit with 0 even if some pages could not be read.")
    ] = False,
    vlm_url: VlmUrlOption = None,
    vlm_model: VlmModelOption = "",
    vlm_seconds: VlmSecondsOption = 20,
) -> None:
    """Read a directory of pages into a submission CSV."""
    limit_library_threads()
    from rukopys.batch.requests import ReaderOptions
    from rukopys.competition.inference import create_submission
    from rukopys.reader.vision_language import VisionEndpoint

    input = input or _find_default_input()
    if output is None:
        # The sample's result must not replace a real submission.
        is_sample = input.resolve().is_relative_to(SAMPLE_DIRECTORY.resolve())
        would_replace = is_sample and _DEFAULT_SUBMISSION.exists()
        output = _DEFAULT_SUBMISSION.with_stem("sample") if would_replace else _DEFAULT_SUBMISSION
    endpoint = VisionEndpoint(vlm_url, vlm_model, vlm_seconds) if vlm_url else None
    options = ReaderOptions(
        None, quality, device, line_method, language=language, vision_endpoint=endpoint
    )
    options = options.with_models(model)
    failure_count = create_submission(input, output, options, minutes, sample, workers)
    print(f"Wrote {output}")
    raise Exit(1 if failure_count and not exit_zero else 0)


def _find_default_input() -> Path:
    candidates = DEFAULT_DATASET / "test", CHECKOUT_ROOT / DEFAULT_DATASET / "test"
    directory = next(filter(Path.is_dir, candidates), SAMPLE_DIRECTORY)
    print(f"Reading the {directory.name} pages in {directory}", file=sys.stderr)
    return directory


def score_submission(
    solution: Annotated[Path, Option(help="The truth: a CSV, a metadata.jsonl or its directory.")],
    submission: Annotated[Path, Option(help="The CSV to score.")],
    json: Annotated[Path | None, Option(help="Also write the metrics to this file.")] = None,
    baseline: Annotated[Path | None, Option(help="Another CSV to compare it with.")] = None,
) -> None:
    """Score a submission as the competition does."""
    from rukopys.metric.bootstrap import compare_scores
    from rukopys.metric.report import format_report
    from rukopys.metric.scoring import compute_metrics, score_files

    scores = score_files(solution, submission)
    metrics: JsonObject = compute_metrics(scores)
    print(format_report(scores))
    if baseline:
        metrics["comparison"] = comparison = compare_scores(score_files(solution, baseline), scores)
        low, high = comparison["low"], comparison["high"]
        verdict = "could be chance" if low <= 0 <= high else "is beyond chance"
        print(
            f"\n{comparison['gain']:+.4f} against {baseline} ({comparison['baseline_score']:.4f})."
        )
        interval = f"{low:+.4f} to {high:+.4f}"
        print(f"The 95% interval over {len(scores)} pages is {interval}: this {verdict}.")
    if json:
        write_json(json, metrics)


def send_submission(
    csv: Annotated[Path, Argument(help="The submission.")],
    message: Annotated[str, Option(help="Its description on Kaggle.")],
    sample: Annotated[
        Path | None, Option(help=f"The competition's sample. Default: {_DEFAULT_SAMPLE}.")
    ] = None,
    competition: str = COMPETITION,
    wait: Annotated[int, Option(min=0, help="Seconds to wait for the score.")] = 900,
    kaggle: _ExecutableOption = "kaggle",
    dry_run: _DryRunOption = False,
) -> None:
    """Validate a submission, and send it to Kaggle."""
    from rukopys.competition.upload import upload_submission, validate_submission

    if not sample and dry_run and not _DEFAULT_SAMPLE.exists():
        print(f"There is no {_DEFAULT_SAMPLE}, so missing rows cannot be found")
        sample = csv
    print(validate_submission(csv, sample or _DEFAULT_SAMPLE))
    if not dry_run:
        print(upload_submission(csv, message, KaggleClient(kaggle), wait, competition))


def publish_notebook(
    owner: Annotated[str, Option(envvar="KAGGLE_USERNAME", help="Your name on Kaggle.")],
    slug: Annotated[str, Option(help="The dataset's name.")] = "rukopys-code",
    notebook: NotebookName = NotebookName.SUBMISSION,
    model: ModelOption = None,
    pages: Annotated[Path, Option(help="The submission notebook's images.")] = DEFAULT_DATASET
    / "test",
    attach: Annotated[
        list[str] | None, Option(help="Attach your dataset OWNER/SLUG, and upload no pages.")
    ] = None,
    kaggle: _ExecutableOption = "kaggle",
    dry_run: _DryRunOption = False,
) -> None:
    """Put the code, the weights and a notebook on Kaggle, privately."""
    from rukopys.competition.publication import Publication

    publication = Publication(
        owner, slug, notebook, get_single_model(model), pages, tuple(attach or ())
    )
    if not dry_run:
        print(publication.publish(KaggleClient(kaggle)))
        return
    for dataset in publication.list_datasets(allows_no_pages=True):
        print(f"The private dataset {dataset.id} would get {dataset.archive_name}, holding:")
        print(*dataset.files, sep="\n")
    print(f"Then notebooks/{notebook}.ipynb would be pushed.")
