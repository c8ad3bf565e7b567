"""Where page requests run: on threads, on processes, or on a Ray cluster."""

import logging
import threading
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from itertools import count, cycle
from typing import Protocol

from rukopys.batch.processes import configure_worker_process, create_process_pool
from rukopys.batch.requests import PageOutcome, PageRequest, execute_request
from rukopys.concurrency import mark_worker_thread
from rukopys.errors import WorkerError
from rukopys.models.backends.selection import choose_device, expand_device


class WorkerPool(Protocol):
    """A future raises one of `death_errors` if its worker died."""

    worker_count: int
    death_errors: tuple[type[Exception], ...]

    def submit(self, request: PageRequest) -> Future[PageOutcome]: ...

    def stop(self) -> None:
        """Abandon every request. The pool starts again on the next one."""

    def close(self) -> None: ...


class LocalPool:
    """`thread_count` of the workers are threads of this process, and the others child processes."""

    death_errors: tuple[type[Exception], ...] = (BrokenExecutor,)

    def __init__(self, worker_count: int, thread_count: int, device: str) -> None:
        if device == "cpu" and thread_count:
            worker_count = thread_count = 1  # torch's own threads occupy the cores
        self.worker_count, self._thread_count, self._device = worker_count, thread_count, device
        self._thread_state = threading.local()
        self._devices = cycle(expand_device(device))
        self._dispatcher: ThreadPoolExecutor | None = None
        self._children: ProcessPoolExecutor | None = None

    def submit(self, request: PageRequest) -> Future[PageOutcome]:
        if not self._dispatcher:
            self._dispatcher = self._start_workers()
        return self._dispatcher.submit(self._dispatch_request, request, next(self._devices))

    def stop(self) -> None:
        """What killed a child might kill this process, so from now on all workers are children."""
        if self._dispatcher:
            self._dispatcher.shutdown(wait=False, cancel_futures=True)
            if self._children:
                for process in list(self._children._processes.values()):
                    process.kill()  # `kill_workers` needs Python 3.14
            self._dispatcher.shutdown()
        if self._children:
            self._children.shutdown()
        self._dispatcher, self._children, self._thread_count = None, None, 0

    close = stop

    def _start_workers(self) -> ThreadPoolExecutor:
        """Each thread of the result either reads pages itself, or waits for the children to."""
        if child_count := self.worker_count - self._thread_count:
            self._children = create_process_pool(child_count, self._device)
        thread_indices = count()

        def initialize_thread() -> None:
            mark_worker_thread()
            self._thread_state.is_reader = next(thread_indices) < self._thread_count

        # One request more than there are children waits in their queue.
        return ThreadPoolExecutor(
            self.worker_count + bool(child_count), initializer=initialize_thread
        )

    def _dispatch_request(self, request: PageRequest, device: str) -> PageOutcome:
        if self._children and not self._thread_state.is_reader:
            return self._children.submit(execute_request, request, device).result()
        return execute_request(request, device)


class RayPool:
    """Every node must see the files at the same path."""

    def __init__(self, address: str) -> None:
        import ray

        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except ConnectionError as error:
            raise WorkerError(f"{address}: no Ray cluster responds at this address") from error
        self._remote_task = ray.remote(max_retries=2)(_execute_ray_task)
        self.worker_count = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self.death_errors: tuple[type[Exception], ...] = (
            ray.exceptions.WorkerCrashedError,
            ray.exceptions.OutOfMemoryError,
            ray.exceptions.NodeDiedError,
        )

    def submit(self, request: PageRequest) -> Future[PageOutcome]:
        options = request.options
        options = replace(
            options,
            model=options.model and options.model.absolute(),
            extra_models=tuple(path.absolute() for path in options.extra_models),
        )
        return self._remote_task.remote(
            replace(request, options=options, path=request.path.absolute())
        ).future()

    def stop(self) -> None:
        """Ray replaces its dead workers itself."""

    def close(self) -> None:
        import ray

        ray.shutdown()


def _execute_ray_task(request: PageRequest) -> PageOutcome:
    configure_worker_process(choose_device(request.options.device))
    return execute_request(request)
