"""Shared by the benchmarks: the data directory argument, and subprocess measurement."""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
WORK_DIRECTORY = ROOT / "runs" / "benchmarks"


def create_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data directory of docs/training.md")
    return parser


def build_command(name, *arguments):
    """`name` is a file in scripts/, or a subcommand of rukopys."""
    program = [str(ROOT / "scripts" / name)] if name.endswith(".py") else ["-m", "rukopys", name]
    return [sys.executable, *program, *map(str, arguments)]


def measure_command(command):
    """Return the wall time in seconds, and the peak RSS of the process tree in MB."""
    start_time, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in processes))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.05)
    if process.returncode:
        sys.exit(f"{command} exited with code {process.returncode}")
    return time.perf_counter() - start_time, peak_bytes / 1e6


def remove_int8_exports(model_directory):
    """Make every quality run the float exports."""
    for path in model_directory.glob("*-int8.onnx"):
        path.unlink()
