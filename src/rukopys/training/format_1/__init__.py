"""What is needed to identify a run that release 0.1.0 began.

A checkpoint's name is a hash of its starting manifests and its splits, and both have changed
since. The JSON files here are the manifests of that release's bundled model.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from rukopys.datasets.jsonl import METADATA_NAME
from rukopys.datasets.labels import LabeledPage
from rukopys.datasets.splits import DatasetSplits
from rukopys.files import read_json_lines

FORMAT_1_MANIFEST_DIRECTORY = Path(__file__).parent


def regroup_as_format_1(splits: DatasetSplits) -> DatasetSplits:
    return DatasetSplits(*map(_regroup_pages, splits.to_dict().values()))


def _regroup_pages(pages: list[LabeledPage]) -> list[LabeledPage]:
    """An empty key counted as a group, `group` came first, and a lone group was split by page."""
    metadata_path = Path(pages[0].source_location.rpartition(":")[0] if pages else "")
    if metadata_path.name != METADATA_NAME:
        return pages
    rows = dict(read_json_lines(metadata_path))
    groups, groups_by_source = [], defaultdict(set)
    for page in pages:
        row = rows[page.source_location]
        keys = [key for key in ("group", "fund", "year", "grade") if row.get(key) is not None]
        groups.append(f"{page.source} {keys[0]} {row[keys[0]]}" if keys else None)
        groups_by_source[page.source].add(groups[-1])
    return [
        replace(page, group=group if len(groups_by_source[page.source]) > 1 else None)
        for page, group in zip(pages, groups, strict=True)
    ]
