"""Breakdowns of a score, and plain-text tables of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from rukopys.metric.scoring import Metrics, PageScore, compute_metrics

SCORE_COLUMNS = {
    "n_images": "pages",
    "composite_score": "score",
    "detection_f1": "F1",
    "classification_accuracy": "types",
    "region_cer": "CER",
    "page_cer": "page CER",
}
TYPE_COLUMNS = {"count": "regions", "recall": "found", "type_accuracy": "typed", "cer": "CER"}


def compute_metrics_by_source(scores: Sequence[PageScore]) -> dict[str, Metrics]:
    return {
        source: compute_metrics(score for score in scores if score.page.source == source)
        for source in sorted({score.page.source for score in scores})
    }


def compute_metrics_by_type(scores: Sequence[PageScore]) -> dict[str, Metrics]:
    """Return the keys of `TYPE_COLUMNS` for each true region type, where they are defined."""
    counts = Counter(label.type for score in scores for label in score.page.labels)
    rows: dict[str, Metrics] = {}
    for region_type, count in sorted(counts.items()):
        pairs = [pair for score in scores for pair in score.pairs if pair.truth.type == region_type]
        row = rows[region_type] = {"count": count, "recall": len(pairs) / count}
        if pairs:
            row["type_accuracy"] = fmean(pair.prediction.type == region_type for pair in pairs)
        if cers := [pair.cer for pair in pairs if pair.cer is not None]:
            row["cer"] = fmean(cers)
    return rows


def find_worst_pages(scores: Sequence[PageScore], count: int) -> list[PageScore]:
    with_text = (score for score in scores if score.page_cer is not None)
    return sorted(with_text, key=lambda score: compute_metrics([score])["composite_score"])[:count]


def format_report(scores: Sequence[PageScore]) -> str:
    by_source = {"all": compute_metrics(scores)} | compute_metrics_by_source(scores)
    by_source.pop("unknown", None)
    worst = {
        score.page.path.name: compute_metrics([score]) for score in find_worst_pages(scores, 5)
    }
    tables = (
        format_table("source", by_source, SCORE_COLUMNS),
        format_table("type", compute_metrics_by_type(scores), TYPE_COLUMNS),
        format_table("worst pages", worst, SCORE_COLUMNS),
    )
    return "\n\n".join(tables)


def format_table(title: str, rows: Mapping[str, Metrics], columns: Mapping[str, str]) -> str:
    """`columns` maps each metric key to show to its heading."""
    cells = [[title, *columns.values()]]
    cells += [
        [name, *(_format_value(row.get(key)) for key in columns)] for name, row in rows.items()
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, values, widths[1:])])
        for name, *values in cells
    )


def _format_value(value: float | None) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, int) else f"{value:.4f}"
