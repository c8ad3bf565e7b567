"""Read a directory of pages into a submission CSV."""

import _checkout  # noqa: F401

if __name__ == "__main__":  # a worker process imports this file too, and needs none of these
    from rukopys.cli.competition import infer_submission
    from rukopys.cli.console import run_command

    run_command(infer_submission)
