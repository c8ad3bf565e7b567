"""Deterministic subsampling."""

import math
from collections.abc import Sequence


def subsample_evenly[Item](items: Sequence[Item], max_count: int) -> Sequence[Item]:
    """Return at most `max_count` of `items`, at a constant stride from the first."""
    return items[:: max(1, math.ceil(len(items) / max_count))]
