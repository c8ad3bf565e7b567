"""Score each fold with the model that did not train on it."""

import _checkout  # noqa: F401

from rukopys.cli.console import run_command
from rukopys.cli.experiments import score_folds

if __name__ == "__main__":
    run_command(score_folds)
