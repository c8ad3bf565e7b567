"""Label pages with a model, to train on."""

import _checkout  # noqa: F401

from rukopys.cli.console import run_command
from rukopys.cli.experiments import label_pages

if __name__ == "__main__":
    run_command(label_pages)
