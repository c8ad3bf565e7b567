"""The entry points of the submission and training notebooks. They print to the cell."""

import json
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from rukopys.batch.requests import ReaderOptions
from rukopys.checkout import CHECKOUT_ROOT
from rukopys.competition.inference import create_submission
from rukopys.competition.paths import KagglePaths
from rukopys.competition.upload import validate_submission
from rukopys.datasets.downloads import DEFAULT_REVISION, download_dataset
from rukopys.datasets.submission import read_submission
from rukopys.errors import TrainingError
from rukopys.files import read_text
from rukopys.models.manifest import VALIDATION_REPORT_NAME
from rukopys.options import QualityName, parse_choice
from rukopys.training.command_line import build_train_command

_MAX_MINUTES = 11 * 60  # Kaggle stops a notebook after twelve hours


def install_missing(*packages: str) -> None:
    """Each package's import name must equal its distribution name."""
    if missing := [name for name in packages if not find_spec(name)]:
        _install_packages(*missing)


def obtain_dataset(paths: KagglePaths, includes_silver: bool = True) -> Path:
    """Return the attached copy of RUKOPYS, or download it outside the notebook's saved output."""
    if directory := paths.find_dataset():
        return directory
    if tuple(map(int, metadata.version("huggingface_hub").split(".")[:2])) < (1, 2):
        _install_packages("huggingface_hub>=1.2")  # which waits on rate limits
    directory = Path(tempfile.gettempdir()) / "rukopys-dataset"
    download_dataset(directory, DEFAULT_REVISION, includes_silver, includes_test=False)
    return directory


def tabulate_submission(path: Path) -> pd.DataFrame:
    """A row for each region."""
    rows = [
        (name, label.type, label.text, *label.bbox)
        for name, labels in read_submission(path).items()
        for label in labels
    ]
    return pd.DataFrame(rows, columns=["image", "type", "text", "left", "top", "right", "bottom"])


def tabulate_validation(model_directory: Path) -> pd.DataFrame:
    """The scores before and after training."""
    results = json.loads(read_text(model_directory / VALIDATION_REPORT_NAME))
    return pd.DataFrame.from_dict(results, orient="index")


def _install_packages(*requirements: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *requirements], check=True)


def run_inference(paths: KagglePaths, quality: str = "best") -> Path:
    """Write and validate `submission.csv` in the working directory."""
    images, model = paths.find_test_images(), paths.find_model()
    sample_path, output_path = (
        paths.find_sample_submission(),
        paths.working_directory / "submission.csv",
    )
    print(f"Reading {images} with {model or 'the bundled model'}")
    options = ReaderOptions(model, parse_choice(QualityName, quality, "quality"))
    create_submission(images, output_path, options, _MAX_MINUTES, sample_path)
    print(validate_submission(output_path, sample_path or output_path))
    return output_path


def run_training(paths: KagglePaths, minutes: float, preset: str | None = None) -> Path:
    """Run `rukopys train` on every GPU, continuing from an attached earlier output if any."""
    import torch

    output_directory, start_model = paths.working_directory / "model", paths.find_model()
    for directory in paths.find_checkpoint_directories():
        print(f"Resuming from {directory}")
        _copy_writable(directory, output_directory / "checkpoints")
    options = {
        "data": obtain_dataset(paths),
        "output": output_directory,
        "minutes": min(minutes, _MAX_MINUTES if paths.is_on_kaggle else 1),
        "cache": Path(tempfile.gettempdir()) / "rukopys-cache",  # too large to keep as output
        "materials": paths.find_materials(),
        "start": start_model,
        "preset": None if start_model else preset,
    }
    # A notebook shows only what passes through Python's own standard output.
    with subprocess.Popen(
        build_train_command(options, torch.cuda.device_count()),
        cwd=CHECKOUT_ROOT / "src",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        for line in process.stdout or ():
            print(line, end="")
    if process.returncode:
        raise TrainingError("training stopped; the cause is printed above")
    return output_directory


def _copy_writable(source_directory: Path, target_directory: Path) -> None:
    """`shutil.copytree` would preserve the read-only modes of Kaggle's inputs."""
    for path in filter(Path.is_file, source_directory.rglob("*")):
        target = target_directory / path.relative_to(source_directory)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
