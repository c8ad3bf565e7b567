"""The commands over a results directory: `search` and `report`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rukopys.files import write_file
from rukopys.text.escaping import replace_unprintable

_ResultsArgument = Annotated[Path, Argument(help="The --output of `rukopys read`.")]


def search_results(
    query: Annotated[str, Argument(help="A word, or a few that stand together.")],
    directory: _ResultsArgument,
    is_json: Annotated[bool, Option("--json", help="Print a JSON object for each hit.")] = False,
    html: Annotated[
        Path | None, Option(help="Also write the hits with their ink to this file.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="The most hits to give.")] = 100,
) -> None:
    """Find a name or a word, even if it was misread, is inflected, or is split over two lines."""
    from rukopys.batch.collection import Collection

    with Collection.open(directory) as collection:
        hits = collection.find_hits(query, limit)
        if html:
            from rukopys.batch.reports import render_hits_html

            write_file(html, render_hits_html(query, hits, collection))
    for hit in hits:
        if is_json:
            print(
                json.dumps(
                    asdict(hit) | {"file": replace_unprintable(str(hit.file))}, ensure_ascii=False
                )
            )
        else:
            print(
                replace_unprintable(
                    f"{hit.score:.2f}  {hit.file}, page {hit.page}: {hit.text}  ({hit.line})"
                )
            )


def report_results(
    directory: _ResultsArgument,
    csv: Annotated[Path | None, Option(help="Write the list to this CSV file.")] = None,
    html: Annotated[Path | None, Option(help="Write it with thumbnails to this HTML file.")] = None,
    limit: Annotated[int | None, Option(min=1, help="List only this many of the worst.")] = None,
) -> None:
    """List pages by their estimated error, worst first."""
    from rukopys.batch import reports
    from rukopys.batch.collection import Collection

    with Collection.open(directory) as collection:
        rows = reports.list_report_rows(collection)[:limit]
    if csv:
        write_file(csv, reports.render_report_csv(rows))
    if html:
        write_file(html, reports.render_report_html(rows))
    if not (csv or html):
        print(*reports.format_report_table(rows), sep="\n")
