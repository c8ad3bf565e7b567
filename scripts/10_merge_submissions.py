"""Merge submissions by voting."""

import _checkout  # noqa: F401

from rukopys.cli.console import run_command
from rukopys.cli.experiments import vote_on_submissions

if __name__ == "__main__":
    run_command(vote_on_submissions)
