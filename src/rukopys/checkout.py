"""The source checkout that this package runs from, if there is one."""

import subprocess
from pathlib import Path

CHECKOUT_ROOT = Path(__file__).parents[2]
SAMPLE_DIRECTORY = CHECKOUT_ROOT / "data" / "sample"


def get_current_commit() -> str | None:
    if not (CHECKOUT_ROOT / ".git").exists():
        return None
    try:
        command = ["git", "-C", str(CHECKOUT_ROOT), "rev-parse", "--short", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
