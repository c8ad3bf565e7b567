"""Train the bundled model again from a materials directory."""

import _checkout  # noqa: F401

from rukopys.cli.console import run_command
from rukopys.cli.training import train_bundled

if __name__ == "__main__":
    run_command(train_bundled)
