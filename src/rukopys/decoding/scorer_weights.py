"""The beam search's weights, which a model directory stores in `decoding.json`."""

from dataclasses import dataclass, replace
from pathlib import Path

from rukopys.errors import ModelError
from rukopys.files import read_versioned_json, write_versioned_json

_FIELDS_BY_KEY = {
    "language": "language",
    "attention": "attention",
    "bonus": "insertion_bonus",
    "formula_scale": "formula_scale",
}


@dataclass(frozen=True)
class ScorerWeights:
    """Relative to the CTC weight of 1.

    insertion_bonus: nats per class, which offset the scorers' cost.
    formula_scale: multiplies `language` and the bonus in formulas, which are less predictable.
    """

    language: float = 0.8
    attention: float = 0.5
    insertion_bonus: float = 1.8
    formula_scale: float = 0.6

    @classmethod
    def read(cls, model_directory: Path) -> "ScorerWeights":
        path = model_directory / "decoding.json"
        stored = read_versioned_json(path)
        try:
            return cls(**{_FIELDS_BY_KEY[key]: float(value) for key, value in stored.items()})
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{path}: not the decoding weights of a rukopys model") from error

    def scale_for_formulas(self) -> "ScorerWeights":
        scale = self.formula_scale
        return replace(
            self, language=scale * self.language, insertion_bonus=scale * self.insertion_bonus
        )

    def write(self, model_directory: Path) -> None:
        stored = {key: getattr(self, field) for key, field in _FIELDS_BY_KEY.items()}
        write_versioned_json(model_directory / "decoding.json", stored)
