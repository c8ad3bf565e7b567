"""The interface that both backends implement."""

from typing import Protocol

from rukopys.arrays import AnyArray, FloatArray


class Network(Protocol):
    @property
    def is_multithreaded(self) -> bool:
        """Whether one call already occupies several cores."""

    @property
    def masks_padding(self) -> bool:
        """Whether a recognizer takes its crops' widths as the second input."""

    def __call__(self, *inputs: AnyArray) -> list[FloatArray]: ...
