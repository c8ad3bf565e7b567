"""Lowering the quality while the remaining pages would not fit in the remaining time."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rukopys.batch.requests import PageRequest, ReaderOptions
from rukopys.options import QualityName

logger = logging.getLogger(__name__)

_SAFETY_FACTOR = 1.2
_MIN_MEASURED_PAGES = 3


class DeadlineScheduler:
    """`deadline` is a `time.monotonic` value. The consumer increments `completed_count`."""

    def __init__(self, options: ReaderOptions, deadline: float | None) -> None:
        self.options, self.deadline = options, deadline
        self.completed_count = 0

    def generate_requests(self, paths: Sequence[Path]) -> Iterator[PageRequest]:
        qualities = list(QualityName)
        # Throughput is measured from the first page requested at the current quality.
        first_index, start_time = 0, time.monotonic()
        for index, path in enumerate(paths):
            now, measured_count = time.monotonic(), self.completed_count - first_index
            if measured_count <= 0:
                start_time = now
            required_seconds = 0.0
            if measured_count >= _MIN_MEASURED_PAGES:
                remaining_count = len(paths) - self.completed_count
                required_seconds = (now - start_time) / measured_count * remaining_count
            level = qualities.index(self.options.quality)
            if self.deadline and level and now + _SAFETY_FACTOR * required_seconds > self.deadline:
                self.options, first_index = (
                    replace(self.options, quality=qualities[level - 1]),
                    index,
                )
                logger.warning("Short of time: continuing at quality %s", self.options.quality)
            yield PageRequest(self.options, path)
