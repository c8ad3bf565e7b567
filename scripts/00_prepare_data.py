"""Download a dataset or use a local one; validate it, split it and extract its lines."""

import _checkout  # noqa: F401

from rukopys.cli.console import run_command
from rukopys.cli.data import prepare_data

if __name__ == "__main__":
    run_command(prepare_data)
