"""The competition's score, as docs/metric.md defines it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rukopys.datasets.labels import UNCHECKED, Label, LabeledPage
from rukopys.datasets.submission import read_solution, read_submission, require_rows
from rukopys.errors import DatasetError
from rukopys.geometry.boxes import match_boxes
from rukopys.text.error_rates import compute_edit_distance
from rukopys.text.normalization import normalize_text

type Metrics = dict[str, float]

SCORE_WEIGHTS = {"detection": 0.15, "types": 0.05, "CER": 0.3, "page CER": 0.5}
_ROW_HEIGHT = 15  # pixels; regions are ordered by the row of their center


class MatchedPair(NamedTuple):
    """A true region and its prediction. Texts are normalized; `cer` is None if not scorable."""

    truth: Label
    prediction: Label
    true_text: str
    predicted_text: str
    cer: float | None


class ScoreTotals(NamedTuple):
    """The sufficient statistics of the score. They add up over pages."""

    page_count: float = 0
    truth_count: float = 0
    prediction_count: float = 0
    match_count: float = 0
    correct_type_count: float = 0
    region_cer_sum: float = 0
    region_cer_count: float = 0
    page_cer_sum: float = 0
    page_cer_count: float = 0

    def to_metrics(self) -> Metrics:
        metrics: Metrics = {
            "detection_f1": 2 * self.match_count / max(self.truth_count + self.prediction_count, 1),
            "detection_precision": self.match_count / max(self.prediction_count, 1),
            "detection_recall": self.match_count / max(self.truth_count, 1),
            "classification_accuracy": self.correct_type_count / max(self.match_count, 1),
            "region_cer": _compute_mean_cer(self.region_cer_sum, self.region_cer_count),
            "page_cer": _compute_mean_cer(self.page_cer_sum, self.page_cer_count),
            "n_images": int(self.page_count),
            "n_matched_regions": int(self.match_count),
            "n_false_positives": int(self.prediction_count - self.match_count),
            "n_false_negatives": int(self.truth_count - self.match_count),
        }
        terms = get_score_terms(metrics)
        composite = sum(weight * terms[name] for name, weight in SCORE_WEIGHTS.items())
        return {"composite_score": composite} | metrics


@dataclass(frozen=True)
class PageScore:
    """`page_cer` is None if the page has no scorable text."""

    page: LabeledPage
    predictions: list[Label]
    pairs: list[MatchedPair]
    page_cer: float | None

    @property
    def totals(self) -> ScoreTotals:
        cers = [pair.cer for pair in self.pairs if pair.cer is not None]
        return ScoreTotals(
            page_count=1,
            truth_count=len(self.page.labels),
            prediction_count=len(self.predictions),
            match_count=len(self.pairs),
            correct_type_count=sum(pair.truth.type == pair.prediction.type for pair in self.pairs),
            region_cer_sum=sum(cers),
            region_cer_count=len(cers),
            page_cer_sum=self.page_cer or 0,
            page_cer_count=self.page_cer is not None,
        )


def score(solution: str | Path, submission: str | Path) -> Metrics:
    """Score a submission CSV against a solution CSV, a metadata.jsonl or its directory."""
    return compute_metrics(score_files(Path(solution), Path(submission)))


def score_files(solution_path: Path, submission_path: Path) -> list[PageScore]:
    pages, submission = read_solution(solution_path), read_submission(submission_path)
    if not any(page.labels for page in pages):
        raise DatasetError(f"{solution_path}: no labeled regions to score against")
    require_rows(submission_path, submission, (page.path.name for page in pages))
    return [score_page(page, submission[page.path.name]) for page in pages]


def score_page(page: LabeledPage, predictions: list[Label]) -> PageScore:
    pairs, unscored_indices = [], set()
    boxes = [label.bbox for label in page.labels], [label.bbox for label in predictions]
    for true_index, predicted_index, _ in match_boxes(*boxes):
        truth, prediction = page.labels[true_index], predictions[predicted_index]
        true_text = normalize_text(truth.text, truth.type)
        predicted_text = normalize_text(prediction.text, truth.type)
        cer = None
        if _is_scorable(truth):
            cer = compute_edit_distance(true_text, predicted_text) / max(1, len(true_text))
        else:
            unscored_indices.add(predicted_index)
        pairs.append(MatchedPair(truth, prediction, true_text, predicted_text, cer))
    scored = [label for index, label in enumerate(predictions) if index not in unscored_indices]
    true_text, predicted_text = _join_page_text(page.labels), _join_page_text(scored)
    page_cer = None
    if true_text:
        page_cer = compute_edit_distance(true_text, predicted_text) / len(true_text)
    return PageScore(page, predictions, pairs, page_cer)


def compute_metrics(scores: Iterable[PageScore]) -> Metrics:
    columns = zip(*(page_score.totals for page_score in scores), strict=True)
    return ScoreTotals(*map(sum, columns)).to_metrics()


def get_score_terms(metrics: Metrics) -> dict[str, float]:
    """Return the value from 0 to 1 that each of `SCORE_WEIGHTS` multiplies."""
    return {
        "detection": metrics["detection_f1"],
        "types": metrics["classification_accuracy"],
        "CER": max(0, 1 - metrics["region_cer"]),
        "page CER": max(0, 1 - metrics["page_cer"]),
    }


def _compute_mean_cer(total: float, count: float) -> float:
    return total / count if count else 1.0


def _is_scorable(label: Label) -> bool:
    is_skipped = label.language == "other" or label.legibility in ("illegible", UNCHECKED)
    return not is_skipped and label.type not in ("image", "graph")


def _join_page_text(labels: Iterable[Label]) -> str:
    def get_sort_key(label: Label) -> tuple[float, float]:
        left, top, right, bottom = label.bbox
        return (top + bottom) / 2 // _ROW_HEIGHT, (left + right) / 2

    ordered = sorted(filter(_is_scorable, labels), key=get_sort_key)
    return "\n".join(normalize_text(label.text, label.type) for label in ordered)
