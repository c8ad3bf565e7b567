"""The `kaggle` client as a subprocess. It exits with 0 on many failures, so its output decides."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rukopys.errors import KaggleError, KaggleRefusalError

COMPETITION = "handwritten-to-data"
_VERBOSE_VARIABLES = ("VERBOSE", "VERBOSE_OUTPUT")  # they print the Authorization header
_FAILURE_OUTPUT = re.compile(r"creation error|push error|not valid \w+ sources|User cancelled")
_AUTHENTICATION_FAILURE_OUTPUT = re.compile(
    r"Authentication required|401 Client|Unauthorized|Could not find kaggle\.json"
)


@dataclass(frozen=True)
class KaggleClient:
    executable: str = "kaggle"

    def run_command(self, *arguments: str, success_text: str) -> str:
        """Return the redacted standard output. The client must print `success_text`."""
        search_path = f"{os.environ.get('PATH', '')}{os.pathsep}{Path(sys.executable).parent}"
        if not (program := shutil.which(self.executable, path=search_path)):
            message = f"{self.executable}: no such program. Install it with: pip install kaggle"
            raise KaggleError(message)
        result = subprocess.run(
            [program, *arguments],
            env={
                name: value for name, value in os.environ.items() if name not in _VERBOSE_VARIABLES
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        output = _redact_secrets(f"{result.stdout}\n{result.stderr}").strip()
        if _AUTHENTICATION_FAILURE_OUTPUT.search(output):
            raise KaggleError(
                "Kaggle has no valid credentials: run `kaggle auth login`, or set KAGGLE_API_TOKEN"
            )
        if result.returncode or success_text not in output or _FAILURE_OUTPUT.search(output):
            lines = [line for line in output.splitlines() if line.strip() and "%|" not in line]
            command, cause = " ".join(arguments[:2]), " ".join(lines[-4:]) or "it printed nothing"
            raise KaggleRefusalError(f"kaggle {command} did not confirm success: {cause}", output)
        return _redact_secrets(result.stdout).strip()


def _redact_secrets(text: str) -> str:
    secrets = [os.environ.get(name, "") for name in ("KAGGLE_API_TOKEN", "KAGGLE_KEY")]
    for directory in filter(
        None, (os.environ.get("KAGGLE_CONFIG_DIR"), "~/.kaggle", "~/.config/kaggle")
    ):
        with suppress(OSError, ValueError, KeyError, TypeError):
            credentials = json.loads((Path(directory).expanduser() / "kaggle.json").read_bytes())
            secrets.append(str(credentials["key"]))
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return re.sub(r"(?i)\b(?:(?:bearer|basic) [\w.~+/=-]{8,}|KGAT_\w+)", "***", text)
