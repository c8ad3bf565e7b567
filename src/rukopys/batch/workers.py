"""Executing page requests in parallel and in order, although workers die or hang."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from rukopys.batch.processes import PREFETCH_PER_WORKER
from rukopys.batch.requests import PageOutcome, PageRequest, clear_reader_cache, execute_request
from rukopys.batch.worker_pools import LocalPool, RayPool, WorkerPool
from rukopys.concurrency import count_usable_cores
from rukopys.errors import RecognitionError
from rukopys.models.backends.selection import choose_cpu_device, choose_device

# A third of a page's time holds the GIL, so threads are used only while a job is too small to
# repay the start of processes: up to this many pages per worker, and this many in all.
_MAX_PAGES_PER_THREAD, _MAX_THREADED_PAGE_COUNT = 8, 16
# Formats whose decoders are too widely tested to crash on a damaged file.
_SAFE_SUFFIXES = {".jpg", ".jpeg", ".png"}
_PAGE_TIMEOUT_SECONDS = 300  # under a deadline, which a hung page would otherwise use up


def execute_requests(
    requests: Iterable[PageRequest],
    paths: Sequence[Path],
    device: str | None = None,
    worker_count: int | None = None,
    ray_address: str | None = None,
    deadline: float | None = None,
) -> Iterator[PageOutcome]:
    """Yield outcomes in request order. Prefetching is bounded, so memory stays constant.

    `paths` has the path of each request.
    At `deadline`, a `time.monotonic` value, the workers are killed and TimeoutError is raised.
    """
    clear_reader_cache()
    if len(paths) <= 1 and not (ray_address or deadline):
        yield from map(execute_request, requests)  # a single page parallelizes over its lines
        return
    worker_count = max(1, min(worker_count or count_usable_cores(), len(paths)))
    device = choose_device(device, len(paths) / worker_count)
    thread_count = 0 if deadline else _choose_thread_count(paths, worker_count, device)
    pool = RayPool(ray_address) if ray_address else LocalPool(worker_count, thread_count, device)
    with closing(pool):
        queue = _RequestQueue(pool, deadline or math.inf)
        for request in requests:
            queue.pending.append((request, pool.submit(request)))
            while queue.is_due:
                yield queue.pop_outcome()
        while queue.pending:
            yield queue.pop_outcome()


def _choose_thread_count(paths: Sequence[Path], worker_count: int, device: str) -> int:
    """Return how many workers run in this process, where they start sooner and need less memory."""
    max_threaded_count = min(_MAX_PAGES_PER_THREAD * worker_count, _MAX_THREADED_PAGE_COUNT)
    if worker_count == 1 or len(paths) <= max_threaded_count:
        return worker_count
    return int(device == "onnx" and all(path.suffix.lower() in _SAFE_SUFFIXES for path in paths))


@dataclass
class _RequestQueue:
    pool: WorkerPool
    deadline: float
    pending: deque[tuple[PageRequest, Future[PageOutcome]]] = field(default_factory=deque)

    @property
    def is_due(self) -> bool:
        is_full = len(self.pending) > PREFETCH_PER_WORKER * self.pool.worker_count
        return is_full or bool(self.pending and self.pending[0][1].done())

    def pop_outcome(self) -> PageOutcome:
        """One death fails every pending page, so the first is tried alone, and not on the GPU."""
        request, future = self.pending.popleft()
        if (outcome := self._wait_for_outcome(future)) is not None:
            return outcome
        options = replace(request.options, device=request.options.device or choose_cpu_device())
        outcome = self._wait_for_outcome(self.pool.submit(replace(request, options=options)))
        self.pending = deque(
            (other, future if _has_result(future) else self.pool.submit(other))
            for other, future in self.pending
        )
        cause = "its worker died or hung twice, possibly for lack of memory"
        return RecognitionError(f"{request.path}: {cause}") if outcome is None else outcome

    def _wait_for_outcome(self, future: Future[PageOutcome]) -> PageOutcome | None:
        timeout = min(self.deadline - time.monotonic(), _PAGE_TIMEOUT_SECONDS)
        errors: tuple[type[Exception], ...] = TimeoutError, *self.pool.death_errors
        try:
            return future.result(timeout if math.isfinite(self.deadline) else None)
        except errors:
            if time.monotonic() >= self.deadline:
                raise TimeoutError from None
            self.pool.stop()
            return None


def _has_result(future: Future[PageOutcome]) -> bool:
    return future.done() and not future.cancelled() and not future.exception()
