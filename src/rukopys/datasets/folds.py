"""Cross-validation folds, which keep the pages of one writer or one text together."""

import csv
import io
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rukopys.datasets.labels import LabeledPage
from rukopys.datasets.splits import DatasetSplits, group_pages
from rukopys.errors import DatasetError, MalformedFileError
from rukopys.files import read_text, write_file
from rukopys.text.escaping import escape_csv_cell, unescape_csv_cell

FOLDS_NAME = "folds.csv"


@dataclass(frozen=True)
class Folds:
    """`numbers` maps an image's path below `data_directory` to its fold, counted from 1."""

    data_directory: Path
    numbers: dict[str, int]
    path: Path

    @classmethod
    def create(cls, data_directory: Path, cache_directory: Path, fold_count: int) -> "Folds":
        """Give each group, the largest first, to the fold that has the least of its source."""
        pages = DatasetSplits.read_as_stored(data_directory).gold
        folds = cls(data_directory, {}, cache_directory / FOLDS_NAME)
        totals = Counter[int]()
        for source in sorted({page.source for page in pages}):
            counts = Counter[int]()
            groups = group_pages([page for page in pages if page.source == source])
            for group in sorted(groups, key=len, reverse=True):
                number = min(range(1, fold_count + 1), key=lambda n: (counts[n], totals[n]))
                folds.numbers.update(dict.fromkeys(map(folds._get_key, group), number))
                counts[number] += len(group)
                totals[number] += len(group)
        if len(totals) < fold_count:
            message = f"has {len(totals)} group(s) of pages, too few for {fold_count} folds"
            raise DatasetError(f"{data_directory}: {message}")
        rows = [(escape_csv_cell(name), number) for name, number in folds.numbers.items()]
        csv.writer(buffer := io.StringIO(), lineterminator="\n").writerows(
            [("image", "fold"), *rows]
        )
        write_file(folds.path, buffer.getvalue())
        return folds

    @classmethod
    def read(cls, data_directory: Path, cache_directory: Path) -> "Folds":
        if not (path := cache_directory / FOLDS_NAME).exists():
            raise DatasetError(f"{path}: no such file; make it with 00_prepare_data.py --folds K")
        reader, numbers = csv.reader(io.StringIO(read_text(path))), {}
        try:
            rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
            header = [name.lower() for name in next(rows, [])]
            image_column, fold_column = header.index("image"), header.index("fold")
            for row in rows:
                numbers[unescape_csv_cell(row[image_column])] = int(row[fold_column])
        except (ValueError, IndexError, csv.Error) as error:
            message = "expected the columns image,fold, with a comma and a whole number"
            raise MalformedFileError(f"{path}:{reader.line_num}: {message}") from error
        return cls(data_directory, numbers, path)

    def get_number(self, page: LabeledPage) -> int:
        if (number := self.numbers.get(self._get_key(page))) is None:
            raise DatasetError(f"{self.path}: has no fold for {page.path}; make the folds again")
        return number

    def hold_out_fold(self, splits: DatasetSplits, number: int) -> DatasetSplits:
        """The fold takes the place of the dataset's own validation pages."""
        validation = [page for page in splits.gold if self.get_number(page) == number]
        if not validation:
            raise DatasetError(f"{self.path}: has no fold {number}")
        gold = [page for page in splits.gold if self.get_number(page) != number]
        return DatasetSplits(gold, validation, splits.silver)

    def _get_key(self, page: LabeledPage) -> str:
        return Path(os.path.relpath(page.path, self.data_directory)).as_posix()


def get_fold_model(models_directory: Path, number: int) -> Path:
    return models_directory / f"fold-{number}"
