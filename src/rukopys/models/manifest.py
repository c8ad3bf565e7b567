"""A model directory: for each component, a JSON manifest, safetensors weights and ONNX exports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from rukopys.errors import ModelError
from rukopys.files import JsonObject, read_versioned_json, write_file, write_versioned_json

BUNDLED_MODEL = Path(__file__).parents[1] / "weights"
TRAINED_COMPONENTS = ("detector", "recognizer", "language")
ORDER_MODEL = "order"
COMPONENTS = (*TRAINED_COMPONENTS, ORDER_MODEL, "decoding")
# Optional further recognizers, for other qualities. Their files count among the recognizer's.
SMALL_RECOGNIZER, LARGE_RECOGNIZER = COMPANION_RECOGNIZERS = "recognizer-small", "recognizer-large"
# Optional small n-gram models: for formulas, and for identifying the language.
FORMULA_LANGUAGE_MODEL, TRIGRAM_LANGUAGE_MODEL = "language-formula", "language-trigram"
VALIDATION_REPORT_NAME = "validation.json"  # the scores before and after `rukopys train`
_MODEL_SUFFIXES = (".json", ".safetensors", ".onnx", ".csv")


@dataclass(frozen=True)
class Manifest:
    """A component's description.

    config: the keyword arguments of the architecture's config class.
    training_runs: a record of each run that contributed to the weights, oldest first.
    """

    architecture: str
    config: JsonObject
    alphabet: str = ""
    training_runs: list[JsonObject] = field(default_factory=list)

    @classmethod
    def read(cls, model_directory: Path, component: str) -> "Manifest":
        path = model_directory / f"{component}.json"
        fields = read_versioned_json(path)
        if not {"architecture", "config"} <= fields.keys():
            raise ModelError(f"{path}: not the manifest of a rukopys model")
        alphabet, training_runs = fields.get("alphabet", ""), fields.get("training", [])
        return cls(fields["architecture"], fields["config"], alphabet, training_runs)

    def write(self, model_directory: Path, component: str) -> None:
        write_versioned_json(model_directory / f"{component}.json", self.to_dict())

    def to_dict(self) -> JsonObject:
        return {
            "architecture": self.architecture,
            "config": self.config,
            "alphabet": self.alphabet,
            "training": self.training_runs,
        }


def resolve_model_directory(model: str | Path | None) -> Path:
    """None stands for the bundled model."""
    directory = BUNDLED_MODEL if model is None else Path(model)
    if not has_component(directory, "recognizer"):
        raise ModelError(f"{directory}: not a model directory; it has no recognizer.json")
    return directory


def has_component(model_directory: Path, component: str) -> bool:
    return (model_directory / f"{component}.json").is_file()


def choose_recognizer(model_directory: Path, preferred_component: str) -> str:
    """Return the component name of the recognizer to run."""
    is_present = has_component(model_directory, preferred_component)
    return preferred_component if is_present else "recognizer"


def list_model_files(model_directory: Path, components: Iterable[str] = COMPONENTS) -> list[Path]:
    """List manifests last, so that an interrupted copy leaves no manifest without its weights."""
    paths = [
        path
        for component in components
        for path in model_directory.glob(f"{component}[.-]*")
        if path.suffix in _MODEL_SUFFIXES
    ]
    return sorted(paths, key=lambda path: (path.suffix == ".json", path.name))


def copy_component(source_directory: Path, target_directory: Path, component: str) -> None:
    """Replace the target's files of `component`, if the source has any."""
    source_paths = list_model_files(source_directory, [component])
    for path in source_paths:
        write_file(target_directory / path.name, path.read_bytes())
    source_names = {path.name for path in source_paths}
    for path in list_model_files(target_directory, [component]):
        if source_names and path.name not in source_names:
            path.unlink()  # derived from the weights that were just replaced
