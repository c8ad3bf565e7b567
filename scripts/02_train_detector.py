"""Train the line detector."""

import _checkout  # noqa: F401

from rukopys.cli.console import run_command
from rukopys.cli.training import create_training_command

if __name__ == "__main__":
    run_command(create_training_command("detector", __doc__))
