"""Splitting a dataset so that validation shares no writer or dictation text with training."""

import hashlib
import logging
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from rukopys.datasets.labels import DICTATION_SOURCE, LabeledPage
from rukopys.datasets.validation import read_validated_split
from rukopys.errors import DatasetError

logger = logging.getLogger(__name__)

_VALIDATION_FRACTION, _MAX_VALIDATION_FRACTION = 0.1, 0.15


@dataclass(frozen=True)
class DatasetSplits:
    """`gold` pages are labeled by people, and `silver` pages by a model."""

    gold: list[LabeledPage]
    validation: list[LabeledPage]
    silver: list[LabeledPage]

    @classmethod
    def read(cls, directory: Path) -> "DatasetSplits":
        """`directory` has `train`, and optionally `val` and `silver`; or it is itself a split."""
        return cls.read_as_stored(directory).hold_out_validation().remove_dictation_leaks()

    @classmethod
    def read_as_stored(cls, directory: Path) -> "DatasetSplits":
        """`validation` is empty if there is no `val`. A `test` directory is never opened."""
        train_directory = directory / "train" if (directory / "train").is_dir() else directory
        if train_directory.resolve().name == "test":
            raise DatasetError(f"{directory}: test pages are never trained on")
        gold = read_validated_split(train_directory)
        validation, silver = (
            read_validated_split(directory / name) if (directory / name).is_dir() else []
            for name in ("val", "silver")
        )
        return cls(gold, validation, silver)

    def to_dict(self) -> dict[str, list[LabeledPage]]:
        """The keys are the split names of `split.csv`."""
        return {"gold": self.gold, "validation": self.validation, "silver": self.silver}

    def hold_out_validation(self) -> "DatasetSplits":
        """Take validation pages from `gold` if there are none, and their groups out of `silver`."""
        gold, validation = self.gold, self.validation
        if not validation:
            held_out = _choose_validation_locations(gold)
            validation = [page for page in gold if page.source_location in held_out]
            gold = [page for page in gold if page.source_location not in held_out]
        names = {page.path.name for page in validation}
        groups = {page.group for page in validation} - {None}
        silver = [p for p in self.silver if p.path.name not in names and p.group not in groups]
        return DatasetSplits(gold, validation, silver)

    def remove_dictation_leaks(self) -> "DatasetSplits":
        """The recognizer memorizes a dictation's text, which would inflate the validation score."""
        validation = _exclude_shared_dictations(self.validation, self.gold)
        if not validation:
            raise DatasetError(
                f"{self.validation[0].source_location}: every validation page is a dictation whose"
                " text is also trained on; add pages of another source or year"
            )
        if dropped_count := len(self.validation) - len(validation):
            message = "%d dictation page(s) are left out of validation: their text is trained on"
            logger.warning(message, dropped_count)
        silver = _exclude_shared_dictations(self.silver, validation)
        return DatasetSplits(self.gold, validation, silver)


def _exclude_shared_dictations(
    pages: list[LabeledPage], other_pages: list[LabeledPage]
) -> list[LabeledPage]:
    """Return `pages` without the dictations whose text `other_pages` may hold too.

    Each year has one text. A dictation with no year, whose group is the source name, may be any.
    """
    other_groups = {page.group for page in other_pages if page.source == DICTATION_SOURCE}

    def is_shared(page: LabeledPage) -> bool:
        if page.source != DICTATION_SOURCE or not other_groups:
            return False
        return page.group in other_groups or DICTATION_SOURCE in {page.group, *other_groups}

    return [page for page in pages if not is_shared(page)]


def _choose_validation_locations(pages: list[LabeledPage]) -> set[str]:
    """Return the source locations of about a tenth of each source's pages."""
    if len(pages) < 2:
        message = "training needs at least two labeled pages, one of them to validate on"
        raise DatasetError(f"{pages[0].source_location}: {message}")
    held_out: set[str] = set()
    for source in {page.source for page in pages}:
        held_out.update(_choose_from_source([page for page in pages if page.source == source]))
    others = [page for page in pages if page.source != DICTATION_SOURCE]
    return held_out or {(others or pages)[-1].source_location}


def group_pages(pages: list[LabeledPage]) -> list[list[LabeledPage]]:
    """Return the groups of one source's pages in hash order. A page with no group is its own.

    A source that is a single group is split by page, unless its pages share a dictation's text.
    """
    is_single = len({page.group for page in pages}) == 1 and pages[0].source != DICTATION_SOURCE
    groups = defaultdict(list)
    for page in pages:
        groups[page.path.name if is_single else page.group or page.path.name].append(page)
    return [
        groups[name]
        for name in sorted(groups, key=lambda name: hashlib.sha256(name.encode()).digest())
    ]


def _choose_from_source(pages: list[LabeledPage]) -> list[str]:
    groups = [[page.source_location for page in group] for group in group_pages(pages)]
    chosen: list[str] = []
    for group in groups:
        fits = len(chosen) + len(group) <= _MAX_VALIDATION_FRACTION * len(pages)
        if fits and len(chosen) < _VALIDATION_FRACTION * len(pages):
            chosen += group
    return min(groups, key=len) if not chosen and len(groups) > 1 else chosen
