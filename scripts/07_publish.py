"""Put the code, the weights and a notebook on Kaggle, privately."""

import _checkout  # noqa: F401

from rukopys.cli.competition import publish_notebook
from rukopys.cli.console import run_command

if __name__ == "__main__":
    run_command(publish_notebook)
