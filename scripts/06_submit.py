"""Check a submission, and send it to Kaggle."""

import _checkout  # noqa: F401

from rukopys.cli.competition import send_submission
from rukopys.cli.console import run_command

if __name__ == "__main__":
    run_command(send_submission)
