"""The options and default paths that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rukopys.errors import OptionError
from rukopys.options import LineMethod, QualityName

DEFAULT_DATASET, DEFAULT_CACHE = Path("data/rukopys"), Path("data/cache")
DEFAULT_DECISIONS = Path("data/cleaning/decisions.json")
DEFAULT_FOLD_MODELS = Path("runs")

ModelOption = Annotated[
    list[Path] | None, Option(help="A model directory. Default: the bundled one.")
]
EnsembleOption = Annotated[
    list[Path] | None,
    Option(help="A model directory; repeat it for an ensemble. Default: bundled."),
]
VlmUrlOption = Annotated[
    str | None, Option(help="Send low-confidence lines to this OpenAI-compatible endpoint.")
]
VlmModelOption = Annotated[str, Option(help="The model's name at --vlm-url.")]
VlmSecondsOption = Annotated[float, Option(min=0.01, help="The most time that it gets for a page.")]
QualityOption = Annotated[QualityName, Option(case_sensitive=False, help="Speed against accuracy.")]
LanguageOption = Annotated[
    str, Option(help="auto, or uk, ru, en, he, or the code of a language pack that you added.")
]
DeviceOption = Annotated[
    str | None,
    Option(help="onnx, or for torch cpu or cuda. Default: the faster one for the job."),
]
LineMethodOption = Annotated[LineMethod, Option(help="How lines are extracted from detector maps.")]
WorkersOption = Annotated[
    int | None, Option(min=1, help="Pages read at once. Default: one per core.")
]
DataOption = Annotated[
    Path, Option(help="A dataset: train/metadata.jsonl, and optionally val and silver.")
]
CacheOption = Annotated[Path, Option(help="Where prepared lines and pages are kept between runs.")]


def get_single_model(models: list[Path] | None) -> Path | None:
    """The parser would silently keep only the last of a repeated option."""
    if models and len(models) > 1:
        raise OptionError(f"--model is given {len(models)} times, and this command takes one")
    return models[0] if models else None
