import os
import shutil
import subprocess
import sys

import pytest
from support import LETTER

TELEMETRY_SWITCHES = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def run_in_empty_home(home_directory, *arguments):
    """Run Python without the switches that this process set by importing rukopys."""
    home_directory.mkdir()
    # ONNX Runtime turns its telemetry off by itself when it detects a CI service.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home_directory)}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


@pytest.mark.parametrize("interface", ["python", "worker processes"])
def test_reading_stores_no_device_identifier(tmp_path, interface):
    pages = [shutil.copy(LETTER, tmp_path / f"{index}.jpg") for index in range(9)]
    arguments = {
        "python": ["-c", "import sys, rukopys; rukopys.Reader.load().read(sys.argv[1])", LETTER],
        "worker processes": ["-m", "rukopys", "read", "--workers=2", "--quality=fast", *pages],
    }
    run_in_empty_home(tmp_path / "home", *arguments[interface])
    assert list((tmp_path / "home").iterdir()) == []


def test_import_disables_the_telemetry_of_every_dependency(tmp_path):
    code = "import os, sys, rukopys; print(*(os.environ[name] for name in sys.argv[1:]))"
    output = run_in_empty_home(tmp_path / "home", "-c", code, *TELEMETRY_SWITCHES)
    assert output.split() == list(TELEMETRY_SWITCHES.values())
