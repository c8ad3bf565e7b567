"""Building a dataset's caches ahead of training."""

from typing import NamedTuple

import polars as pl

from rukopys.datasets.labels import LabeledPage
from rukopys.files import write_file
from rukopys.text.escaping import escape_csv_cell
from rukopys.training.context import TrainingContext


class PreparedSplit(NamedTuple):
    pages: list[LabeledPage]
    line_count: int


def prepare_caches(context: TrainingContext) -> dict[str, PreparedSplit]:
    """Write `split.csv` and the caches. Returns the non-empty splits by name."""
    splits = {name: pages for name, pages in context.splits.to_dict().items() if pages}
    rows = [
        (
            escape_csv_cell(page.path.name),
            name,
            escape_csv_cell(page.source),
            page.group and escape_csv_cell(page.group),
        )
        for name, pages in splits.items()
        for page in pages
    ]
    schema = dict.fromkeys(("image", "split", "source", "group"), pl.String)
    listing = pl.DataFrame(rows, schema, orient="row")
    write_file(context.cache_directory / "split.csv", listing.write_csv())
    crop_height = context.get_start_manifest("recognizer").config["height"]
    side = context.get_start_manifest("detector").config["side"]
    prepared = {}
    for name, pages in splits.items():
        context.load_page_cache(pages, side)
        prepared[name] = PreparedSplit(pages, len(context.load_line_cache(pages, crop_height)))
    return prepared
