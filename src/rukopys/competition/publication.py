"""Publishing the code and weights as a private Kaggle dataset, with a notebook that uses it."""

import hashlib
import json
import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rukopys.checkout import CHECKOUT_ROOT
from rukopys.competition.client import COMPETITION, KaggleClient
from rukopys.competition.inference import index_images
from rukopys.competition.kaggle_dataset import KaggleDataset, check_dataset_id
from rukopys.competition.paths import PAGES_ARCHIVE_NAME
from rukopys.decoding.confidence import CONFIDENCE_NAME
from rukopys.errors import OptionError
from rukopys.files import compute_sha256
from rukopys.models.language_packs import LANGUAGES_DIRECTORY, PROFILE_NAME, list_language_packs
from rukopys.models.manifest import (
    BUNDLED_MODEL,
    ORDER_MODEL,
    list_model_files,
    resolve_model_directory,
)

ARCHIVE_NAME = "rukopys-code.bin"  # Kaggle's own unpacking of .zip files has varied
_PACKAGE_SUFFIXES = {".py", ".html", ".js", ".css", ".svg", ".json", ".txt"}
_MAX_SLUG_LENGTH = 35  # a notebook's title, of 50 characters at most, adds its own name

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Publication:
    """The submission notebook is offline, so it gets `pages_directory`, or else `attached_ids`."""

    owner: str
    slug: str = "rukopys-code"
    notebook: str = "submission"
    model: Path | None = None
    pages_directory: Path = Path()
    attached_ids: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.slug) > _MAX_SLUG_LENGTH:
            raise OptionError(f"{self.slug}: a slug has at most {_MAX_SLUG_LENGTH} characters")
        for dataset_id in self.attached_ids:
            check_dataset_id(dataset_id)

    def list_datasets(self, allows_no_pages: bool = False) -> list[KaggleDataset]:
        """The pages' dataset is named after their content, so that they are uploaded once."""
        datasets = [KaggleDataset(f"{self.owner}/{self.slug}", ARCHIVE_NAME, self._list_files())]
        if self.notebook != "submission" or self.attached_ids:
            return datasets
        if not self.pages_directory.is_dir():
            advice = "run 00_prepare_data.py, or give --pages or --attach"
            message = f"{self.pages_directory}: no such directory of test pages; {advice}"
            if not allows_no_pages:
                raise OptionError(message)
            logger.warning(message)
            return datasets
        files = {f"test/{name}": path for name, path in index_images(self.pages_directory).items()}
        digests = {name: compute_sha256(path) for name, path in files.items()}
        digest = hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:10]
        pages_id = f"{self.owner}/rukopys-pages-{digest}"
        return [*datasets, KaggleDataset(pages_id, PAGES_ARCHIVE_NAME, files, is_immutable=True)]

    def _list_files(self) -> dict[str, Path]:
        """Return the code and the weights, by their names in the archive."""
        package = BUNDLED_MODEL.parent
        files = {
            f"src/rukopys/{path.relative_to(package).as_posix()}": path
            for path in sorted(package.rglob("*"))
            if path.suffix in _PACKAGE_SUFFIXES and not path.is_relative_to(BUNDLED_MODEL)
        }
        # The model takes the bundled one's path, so it needs the defaults that it would find there.
        defaults = (
            "MODEL_CARD.md",
            CONFIDENCE_NAME,
            f"{ORDER_MODEL}.*",
            f"{LANGUAGES_DIRECTORY}/*/{PROFILE_NAME}",
        )
        paths = {
            path: BUNDLED_MODEL for pattern in defaults for path in BUNDLED_MODEL.glob(pattern)
        }
        model = resolve_model_directory(self.model)
        for pack in list_language_packs(model).values():
            pack_paths = *list_model_files(pack.directory), *pack.directory.glob(PROFILE_NAME)
            paths |= dict.fromkeys(pack_paths, model)
        for path, root in paths.items():
            files[f"src/rukopys/weights/{path.relative_to(root).as_posix()}"] = path
        return files | {"LICENSE": CHECKOUT_ROOT / "LICENSE"}

    def publish(self, client: KaggleClient) -> str:
        """Upload the datasets, and push the notebook."""
        datasets = self.list_datasets()
        with tempfile.TemporaryDirectory() as staging:
            dataset_ids = [*(dataset.id for dataset in datasets), *self.attached_ids]
            kernel_directory = self._stage_kernel(Path(staging) / "kernel", dataset_ids)
            for dataset in datasets:
                dataset.upload(client)
            command = "kernels", "push", "-p", str(kernel_directory)
            return client.run_command(*command, success_text="successfully pushed")

    def _stage_kernel(self, directory: Path, dataset_ids: list[str]) -> Path:
        directory.mkdir()
        file_name, title = f"{self.notebook}.ipynb", f"{self.slug}-{self.notebook}"
        (directory / file_name).write_bytes((CHECKOUT_ROOT / "notebooks" / file_name).read_bytes())
        metadata = {
            "id": f"{self.owner}/{title}",
            "title": title,
            "code_file": file_name,
            "language": "python",
            "kernel_type": "notebook",
            "is_private": True,
            "enable_gpu": True,
            "enable_internet": self.notebook != "submission",  # the others install libraries
            "dataset_sources": dataset_ids,
            "competition_sources": [COMPETITION],
        }
        (directory / "kernel-metadata.json").write_text(json.dumps(metadata), encoding="ascii")
        return directory
