"""The `rukopys` command."""

from typing import Annotated

import typer

from rukopys.cli import collections, reading, training
from rukopys.cli.console import create_app, run_app
from rukopys.version import __version__


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"rukopys {__version__}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Turn photos and scans of Ukrainian handwriting into text."""


def main() -> None:
    app = create_app()
    app.callback()(_parse_global_options)
    app.command("read")(reading.read_files)
    app.command("search")(collections.search_results)
    app.command("report")(collections.report_results)
    app.command("train")(training.create_training_command(None, "Train on your own labeled pages."))
    app.command("serve")(reading.serve_workspace)
    app.command("stages")(reading.write_stage_images)
    run_app(app)
