"""Process-wide setup of a command: logging, threads, and one-line errors."""

import atexit
import ctypes
import gc
import io
import logging
import os
import platform
import re
import shlex
import sys
import threading
import warnings
from collections.abc import Callable
from importlib.util import find_spec

import typer
from tqdm import tqdm

from rukopys.errors import InputError

_EXTRAS_BY_MODULE = {"ray": "cluster"} | dict.fromkeys(
    ("torch", "polars", "onnx", "onnxscript", "timm", "huggingface_hub"), "train"
)
_GC_ALLOCATION_THRESHOLD = 50_000  # importing allocates many objects, and none is garbage
_M_ARENA_MAX = -8  # from malloc.h


class _ConsoleHandler(logging.Handler):
    """Progress goes to standard output, and problems to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        stream = sys.stderr if record.levelno >= logging.WARNING else sys.stdout
        tqdm.write(record.getMessage(), file=stream)
        stream.flush()


def create_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def run_command(command: Callable[..., None]) -> None:
    app = create_app()
    app.command()(command)
    run_app(app)


def run_app(app: typer.Typer) -> None:
    _configure_process()
    exit_requests: list[SystemExit] = []
    atexit.register(_skip_teardown, exit_requests)  # first, so that it runs last
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except SystemExit as exit_request:
        exit_requests.append(exit_request)
        raise
    except InputError as error:
        sys.exit(str(error))
    except OSError as error:
        # The interpreter flushes standard output again on exit, and would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        source = error.filename or "cannot write the output"
        sys.exit(
            1 if isinstance(error, BrokenPipeError) else f"{source}: {error.strerror or error}"
        )
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS_BY_MODULE:
            raise
        sys.exit(_format_install_advice(error.name))


def limit_library_threads() -> None:
    """Pages or torch already occupy the cores. This must precede the import of NumPy and OpenCV."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


def _skip_teardown(exit_requests: list[SystemExit]) -> None:
    """Freeing every module and network would take a tenth of the time of a one-page job.

    If a caller caught the request, it never reached the outermost frame, and the caller's own exit
    code stands.
    """
    for request in exit_requests:
        if not request.code and request.__traceback__ and not request.__traceback__.tb_frame.f_back:
            os._exit(0)


def _configure_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe's code page may lack Cyrillic
            stream.reconfigure(encoding="utf-8", errors="replace")
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    if platform.libc_ver()[0] == "glibc":
        # Each arena keeps what its threads have freed, and by default each thread gets its own.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, max(1, (os.cpu_count() or 1) // 2))
    tqdm.set_lock(threading.RLock())  # its default lock starts a helper process
    logger = logging.getLogger("rukopys")
    logger.setLevel(logging.INFO)
    logger.addHandler(_ConsoleHandler())
    # The ONNX exporter and quantizer log advice that does not apply to our networks.
    logging.getLogger().addHandler(logging.NullHandler())
    os.environ.setdefault("TORCH_LOGS", "-onnx")
    warnings.filterwarnings("ignore", module="PIL")  # flawed metadata, and its own size limit


def _format_install_advice(module_name: str) -> str:
    """Name the extra's packages and this interpreter, so that the command works anywhere."""
    from importlib import metadata

    extra = _EXTRAS_BY_MODULE[module_name]
    try:
        requirements = metadata.requires("rukopys") or []
    except metadata.PackageNotFoundError:
        requirements = []
    marker = re.compile(rf"extra == ['\"]{extra}['\"]")
    packages = [line.partition(";")[0].strip() for line in requirements if marker.search(line)]
    if find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:
        installer = ["uv", "pip", "install", "--python", sys.executable]
    command = shlex.join([*installer, *(packages or [module_name])])
    return f"This needs {module_name}, from the `{extra}` extra. Install it with: {command}"
