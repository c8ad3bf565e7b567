"""Locating inputs under any of Kaggle's layouts, or in the checkout when run elsewhere."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rukopys.checkout import CHECKOUT_ROOT, SAMPLE_DIRECTORY
from rukopys.competition.client import COMPETITION
from rukopys.competition.inference import SAMPLE_SUBMISSION_NAME
from rukopys.datasets.jsonl import METADATA_NAME
from rukopys.datasets.submission import read_submission
from rukopys.errors import KaggleError
from rukopys.imaging.loading import IMAGE_SUFFIXES

PAGES_ARCHIVE_NAME = "rukopys-pages.bin"


@dataclass(frozen=True)
class KagglePaths:
    """`root` holds `input` and `working`."""

    root: Path

    @property
    def is_on_kaggle(self) -> bool:
        return (self.root / "input").is_dir()

    @property
    def input_directory(self) -> Path:
        return self.root / "input" if self.is_on_kaggle else CHECKOUT_ROOT / "data"

    @property
    def working_directory(self) -> Path:
        return self.root / "working" if self.is_on_kaggle else CHECKOUT_ROOT / "runs" / "notebooks"

    @cached_property
    def file_names(self) -> dict[Path, list[str]]:
        """The file names in each input directory, shallowest first."""
        walk = os.walk(self.input_directory, followlinks=True)
        entries = ((Path(parent), names) for parent, _, names in walk)
        return dict(sorted(entries, key=lambda entry: (len(entry[0].parts), entry[0])))

    def find_sample_submission(self) -> Path | None:
        """The competition's own takes precedence."""
        directories = self._find_directories_with(SAMPLE_SUBMISSION_NAME)
        directories.sort(key=lambda directory: COMPETITION not in directory.parts)
        return directories[0] / SAMPLE_SUBMISSION_NAME if directories else None

    def find_test_images(self) -> Path:
        """Return the uploaded pages, or the directory with most of the sample's images."""
        for directory in self._find_directories_with(PAGES_ARCHIVE_NAME):
            target = Path(tempfile.mkdtemp())
            shutil.unpack_archive(directory / PAGES_ARCHIVE_NAME, target, "zip")
            return target / "test"
        sample_path = self.find_sample_submission()
        expected_names = set(read_submission(sample_path)) if sample_path else set()

        def count_test_images(directory: Path) -> int:
            names = self.file_names[directory]
            if sample_path:
                return len(expected_names.intersection(names))
            if "test" not in directory.relative_to(self.input_directory).parts:
                return 0
            return sum(Path(name).suffix.lower() in IMAGE_SUFFIXES for name in names)

        if count_test_images(best := max(self.file_names, key=count_test_images)):
            return best
        if self.is_on_kaggle:
            advice = "the competition has no images, so upload them with 07_publish.py"
            raise KaggleError(f"{self.input_directory}: no test pages; {advice}")
        return SAMPLE_DIRECTORY

    def find_dataset(self) -> Path | None:
        """Return an attached copy of the dataset. Away from Kaggle, the sample stands in for it."""
        for directory in self._find_directories_with(METADATA_NAME):
            if directory.name == "train":
                return directory.parent
        return None if self.is_on_kaggle else SAMPLE_DIRECTORY

    def find_model(self) -> Path | None:
        """Return a trained model among the inputs. None stands for the bundled one."""
        for directory in self._find_directories_with("decoding.json"):
            if directory.name != "weights" and "checkpoints" not in directory.parts:
                return directory
        return None

    def find_materials(self) -> Path | None:
        return next((each.parent for each in self.file_names if each.name == "fonts"), None)

    def find_checkpoint_directories(self) -> list[Path]:
        """Nested ones are part of their outer directory."""
        return [
            directory
            for directory in self.file_names
            if directory.name == "checkpoints"
            and "checkpoints" not in directory.parent.relative_to(self.input_directory).parts
        ]

    def _find_directories_with(self, file_name: str) -> list[Path]:
        return [directory for directory, names in self.file_names.items() if file_name in names]
