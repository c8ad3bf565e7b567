"""The hyperparameters and the budget of a training run."""

from dataclasses import dataclass

from rukopys.files import JsonObject

SHORT_RUN_MINUTES = 15


@dataclass(frozen=True)
class TrainingConfig:
    """A run ends after `minutes`, after `epochs`, or when validation stops improving.

    batch_lines: the recognizer's batch size, in lines of typical width.
    validation_count: validations per run; by default one a minute, from 3 to 20.
    keeps_last: keep the final weights; a few pages cannot rank similar checkpoints.
    worker_count: data loader processes; by default the cores that a GPU leaves idle.
    """

    minutes: float | None = None
    epochs: float | None = None
    learning_rate: float = 2e-3
    batch_lines: int = 40
    weight_decay: float = 0.05
    uses_muon: bool = True
    validation_count: int | None = None
    max_validations_without_gain: int = 12
    keeps_last: bool = False
    seed: int = 0
    thread_count: int | None = None
    worker_count: int | None = None

    @property
    def is_short(self) -> bool:
        """Whether the run is too short for a few pages to be memorized."""
        return self.minutes is not None and self.minutes < SHORT_RUN_MINUTES

    def to_dict(self) -> JsonObject:
        """The `schedule` of a training record in a manifest."""
        return {
            "minutes": self.minutes,
            "epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "batch_lines": self.batch_lines,
            "weight_decay": self.weight_decay,
            "muon": self.uses_muon,
            "validations": self.validation_count,
            "patience": self.max_validations_without_gain,
            "keep_last": self.keeps_last,
            "seed": self.seed,
            "threads": self.thread_count,
            "workers": self.worker_count,
        }
