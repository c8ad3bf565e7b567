"""Thread parallelism that never nests, so that busy threads do not outnumber cores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cv2

_thread_state = threading.local()


def count_usable_cores() -> int:
    """OpenCV's count respects both the affinity mask and a container's CPU quota."""
    return max(1, cv2.getNumberOfCPUs())


def mark_worker_thread() -> None:
    """Make `parallel_map` run serially on the calling thread from now on."""
    _thread_state.is_worker = True


@contextmanager
def disable_parallelism() -> Iterator[None]:
    """Make `parallel_map` run serially on the calling thread inside the block."""
    was_worker = _is_worker_thread()
    mark_worker_thread()
    try:
        yield
    finally:
        _thread_state.is_worker = was_worker


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Apply `function` to `items` in a thread pool, preserving order.

    Runs serially inside a worker to avoid CPU oversubscription.
    """
    thread_count = 1 if _is_worker_thread() else min(count_usable_cores(), len(items))
    if thread_count <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(thread_count, initializer=mark_worker_thread) as pool:
        return list(pool.map(function, items))


def _is_worker_thread() -> bool:
    return getattr(_thread_state, "is_worker", False)
