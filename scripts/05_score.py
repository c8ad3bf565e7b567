"""Score a submission, or compare two."""

import _checkout  # noqa: F401

from rukopys.cli.competition import score_submission
from rukopys.cli.console import run_command

if __name__ == "__main__":
    run_command(score_submission)
