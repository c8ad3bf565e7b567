"""95% confidence intervals, by resampling pages."""

from collections.abc import Sequence

import numpy as np

from rukopys.arrays import FloatArray
from rukopys.metric.scoring import Metrics, PageScore, ScoreTotals, compute_metrics

_RESAMPLE_COUNT = 2000
_QUANTILES = (0.025, 0.975)


def compute_score_interval(scores: Sequence[PageScore]) -> tuple[float, float]:
    low, high = np.quantile(_resample_scores(scores), _QUANTILES)
    return float(low), float(high)


def compare_scores(baseline: Sequence[PageScore], scores: Sequence[PageScore]) -> Metrics:
    """Return the gain over `baseline` with its paired interval. Both cover the same pages."""
    baseline_score = compute_metrics(baseline)["composite_score"]
    low, high = np.quantile(_resample_scores(scores) - _resample_scores(baseline), _QUANTILES)
    return {
        "baseline_score": baseline_score,
        "gain": compute_metrics(scores)["composite_score"] - baseline_score,
        "low": float(low),
        "high": float(high),
    }


def _resample_scores(scores: Sequence[PageScore]) -> FloatArray:
    """The seed is fixed, so two runs over the same pages get the same resamples."""
    count = len(scores)
    weights = np.random.default_rng(0).multinomial(
        count, np.full(count, 1 / count), _RESAMPLE_COUNT
    )
    totals = weights @ np.array([page_score.totals for page_score in scores], float)
    return np.array([ScoreTotals(*row).to_metrics()["composite_score"] for row in totals.tolist()])
