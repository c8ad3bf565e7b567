"""Reading each labeled page with the model that did not train on its fold."""

from pathlib import Path

from rukopys.batch.requests import ReaderOptions
from rukopys.datasets.folds import Folds, get_fold_model
from rukopys.datasets.splits import DatasetSplits
from rukopys.datasets.submission import format_regions_cell, write_submission
from rukopys.evaluation.model_scoring import evaluate_model
from rukopys.metric.scoring import Metrics, compute_metrics
from rukopys.models.manifest import resolve_model_directory
from rukopys.options import QualityName


def predict_out_of_fold(
    folds: Folds, models_directory: Path, output_path: Path, quality: QualityName, language: str
) -> dict[str, Metrics]:
    """Write the predictions as a submission, and return the metrics by fold and for all."""
    pages = DatasetSplits.read_as_stored(folds.data_directory).gold
    numbers = sorted(set(map(folds.get_number, pages)))
    models = [resolve_model_directory(get_fold_model(models_directory, each)) for each in numbers]
    scores = {}
    for number, model in zip(numbers, models, strict=True):
        held_out = [page for page in pages if folds.get_number(page) == number]
        scores[str(number)] = evaluate_model(
            ReaderOptions(model, quality, language=language), held_out
        )
    scores["all"] = [score for fold_scores in scores.values() for score in fold_scores]
    cells = {
        score.page.path.name: format_regions_cell(score.predictions) for score in scores["all"]
    }
    write_submission(output_path, cells)
    return {name: compute_metrics(each) for name, each in scores.items()}
