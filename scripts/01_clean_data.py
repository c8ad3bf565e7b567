"""List the suspect labels, and write a page to review them in."""

import _checkout  # noqa: F401

from rukopys.cli.console import run_command
from rukopys.cli.data import clean_data

if __name__ == "__main__":
    run_command(clean_data)
