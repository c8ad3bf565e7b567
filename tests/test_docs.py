"""The commands and the Python examples of the user docs must run."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import FORMAT_1, LETTER, ROOT, build_command, run_command, run_server, save_book

DOCS = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# These need the network, credentials or a cluster, so only their arguments are parsed.
OFFLINE_ONLY = re.compile(r"00_prepare_data\.py$|--ray auto|07_publish(?!.*--dry-run)")


def extract_blocks(path, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", path.read_text(encoding="utf-8"))


def extract_commands(path):
    """Yield (script or subcommand, *arguments) for each of the product's own commands."""
    for line in "".join(extract_blocks(path, "sh")).splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["rukopys"]:
            yield words[1:]
        elif words[:1] == ["python"] and words[1].startswith("scripts/"):
            yield [words[1].removeprefix("scripts/"), *words[2:]]


@pytest.fixture
def directory(tmp_path):
    """Holds every file that the docs name."""
    scans = FORMAT_1 / "batch" / "scans"
    shutil.copytree(scans, tmp_path / "scans")
    for name in ("photo.jpg", "page.jpg", "line.png"):
        shutil.copy(scans / "letter.jpg", tmp_path / name)
    shutil.copy(LETTER, tmp_path / "letter.jpg")
    save_book(tmp_path / "letters.pdf", [scans / "letter.jpg"] * 2)
    for name in ("exports", "data/rukopys"):
        shutil.copytree(FORMAT_1 / "dataset", tmp_path / name)
    shutil.copytree(FORMAT_1 / "dataset" / "train", tmp_path / "data/rukopys/test")
    sample = "image,regions\n1.jpg,[]\n2.jpg,[]\n3.jpg,[]\n"
    (tmp_path / "data/rukopys/sample_submission.csv").write_text(sample)
    shutil.copy(FORMAT_1 / "cleaning" / "decisions.json", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "path", [p for p in DOCS if any(extract_commands(p))], ids=lambda p: p.name
)
def test_documented_commands_run(path, directory):
    for name, *arguments in extract_commands(path):
        line = shlex.join([name, *arguments])
        if OFFLINE_ONLY.search(line):
            assert "Usage:" in run_command(name, *arguments, "--help").stdout
        elif name == "serve":
            with run_server(directory / "".join(arguments[:1])):
                assert (directory / "".join(arguments[:1]) / ".lock").exists()
        else:
            # A later option overrides an earlier one.
            extra = {"train": ["--minutes=0.01"], "06_submit.py": ["--dry-run"]}.get(name, [])
            run_command(name, *arguments, *extra, cwd=directory)


def test_documented_python_runs(directory):
    blocks = [block for path in DOCS for block in extract_blocks(path, "python")]
    assert blocks
    for block in blocks:
        output = subprocess.check_output([sys.executable, "-c", block], cwd=directory)
        assert "бабусю" in output.decode()


def test_version_is_the_changelogs_latest():
    latest = re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"))[1]
    assert subprocess.check_output(build_command("--version"), text=True) == f"rukopys {latest}\n"
