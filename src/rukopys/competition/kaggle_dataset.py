"""A private Kaggle dataset that holds one archive."""

import json
import re
import tempfile
import time
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rukopys.checkout import get_current_commit
from rukopys.competition.client import KaggleClient
from rukopys.errors import KaggleError, KaggleRefusalError, OptionError

_READY_TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class KaggleDataset:
    """`files` are by their names in the archive. An immutable dataset is uploaded only once."""

    id: str
    archive_name: str
    files: Mapping[str, Path]
    is_immutable: bool = False

    def __post_init__(self) -> None:
        check_dataset_id(self.id)

    def stage(self, directory: Path) -> Path:
        directory.mkdir(parents=True)
        with zipfile.ZipFile(
            directory / self.archive_name,
            "w",
            zipfile.ZIP_DEFLATED,
            compresslevel=1,
            strict_timestamps=False,
        ) as archive:
            for name, path in self.files.items():
                archive.write(path, name)
        metadata = {
            "id": self.id,
            "title": self.id.partition("/")[2],
            "licenses": [{"name": "CC-BY-NC-SA-4.0"}],
        }
        (directory / "dataset-metadata.json").write_text(json.dumps(metadata), encoding="ascii")
        return directory

    def upload(self, client: KaggleClient) -> None:
        """Create or update the dataset, and wait until it is ready."""
        state, version = self._get_status(client)
        if self.is_immutable and state == "ready":
            return
        with tempfile.TemporaryDirectory() as staging:
            arguments = "-p", str(self.stage(Path(staging) / "dataset"))
            if state == "absent":
                client.run_command(
                    "datasets", "create", *arguments, success_text="Dataset is being created"
                )
            else:
                notes = f"--message=rukopys {get_current_commit() or ''}".strip()
                success_text = "Dataset version is being created"
                client.run_command(
                    "datasets", "version", *arguments, notes, success_text=success_text
                )
        self._wait_until_ready(client, version)

    def _get_status(self, client: KaggleClient) -> tuple[str, int]:
        """Return the state and the version number."""
        try:
            output = client.run_command(
                "datasets", "status", self.id, "--format", "json", success_text='"status"'
            )
        except KaggleRefusalError:  # Kaggle refuses to describe a dataset that does not exist
            return "absent", 0
        status = json.loads(output[output.index("{") : output.rindex("}") + 1])
        return status["status"], int(status["current_version_number"] or 0)

    def _wait_until_ready(self, client: KaggleClient, previous_version: int) -> None:
        """Just after an upload, Kaggle still reports the previous version as ready."""
        deadline, delay_seconds, state = time.monotonic() + _READY_TIMEOUT_SECONDS, 0.5, "absent"
        while time.monotonic() < deadline and state not in ("failed", "deleted"):
            state, version = self._get_status(client)
            if state == "ready" and version > previous_version:
                return
            time.sleep(delay_seconds := min(1.5 * delay_seconds, 15))
        raise KaggleError(
            f"{self.id}: the new version is not ready ({state}); no notebook was pushed"
        )


def check_dataset_id(dataset_id: str) -> None:
    if not re.fullmatch(r"\w[\w-]*/[a-z0-9][a-z0-9-]{5,49}", dataset_id, re.ASCII):
        message = (
            "expected OWNER/SLUG, with 6 to 50 lowercase letters, digits or dashes in the slug"
        )
        raise OptionError(f"{dataset_id}: {message}")
