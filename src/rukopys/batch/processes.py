"""Child processes that each occupy one core, and mapping a function over pages in them."""

import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from multiprocessing import get_context, parent_process

import cv2
from tqdm import tqdm

from rukopys.concurrency import count_usable_cores, mark_worker_thread
from rukopys.errors import WorkerError

PREFETCH_PER_WORKER = 3
_MAX_WINDOWS_PROCESS_COUNT = 61  # ProcessPoolExecutor raises above it
_MIN_PAGES_PER_PROCESS = 12  # fewer do not repay its start


def create_process_pool(process_count: int, device: str) -> ProcessPoolExecutor:
    if sys.platform == "win32":
        process_count = min(process_count, _MAX_WINDOWS_PROCESS_COUNT)
    return ProcessPoolExecutor(process_count, get_context("spawn"), _initialize_child, (device,))


def map_pages[Item, Result](
    function: Callable[[Item], Result], pages: Sequence[Item], title: str, device: str = "onnx"
) -> Iterator[Result]:
    """Yield results in order under a progress bar, on all cores and in bounded memory.

    `function` must be picklable. `device` is where it runs a network, if it does.
    """
    core_count = count_usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # of torchrun
    process_count = min(core_count, len(pages) // _MIN_PAGES_PER_PROCESS)
    results = (
        map(function, pages)
        if process_count <= 1
        else _map_in_processes(function, pages, process_count, device)
    )
    try:
        yield from tqdm(results, title, len(pages), unit="page", disable=None)
    except BrokenExecutor as error:
        raise WorkerError(f"{title}: a worker died, possibly for lack of memory") from error


def _map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], process_count: int, device: str
) -> Iterator[Result]:
    """`Executor.map` would hold every result: its `buffersize` needs Python 3.14."""
    with create_process_pool(process_count, device) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > PREFETCH_PER_WORKER * process_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def configure_worker_process(device: str) -> None:
    """Restrict a process that exists only to work on pages to one core."""
    mark_worker_thread()
    cv2.setNumThreads(0)
    warnings.filterwarnings("ignore", module="PIL")  # flawed metadata, and its own size limit
    if device != "onnx":
        import torch

        torch.set_num_threads(1)


def _initialize_child(device: str) -> None:
    """The parent handles Ctrl-C, and a child exits if its parent is killed."""

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    configure_worker_process(device)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
