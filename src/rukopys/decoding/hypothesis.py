"""The records that the decoders produce."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rukopys.arrays import FloatArray
from rukopys.recognition.recognizer import RecognizerOutput


class Hypothesis(NamedTuple):
    """A class sequence, and the frame at which each class is emitted.

    `score` is the CTC log-probability plus `prior_score`, which the scorers and the bonus give.
    """

    classes: list[int]
    frame_indices: list[int]
    score: float
    prior_score: float


class WordCandidates(NamedTuple):
    """Scored readings of classes `start` to `end` of the best hypothesis, best first."""

    start: int
    end: int
    candidates: list[tuple[list[int], float]]


@dataclass(frozen=True)
class DecodedLine:
    """A line's `best` hypothesis, and the `output` that its frames refer to.

    `language_scores` has, for each class of the best hypothesis, its log-probability under the
    language model minus the typical one. Greedy decoding has none, and no `words`.
    """

    best: Hypothesis
    output: RecognizerOutput
    language_scores: FloatArray | None = None
    words: Sequence[WordCandidates] = ()

    def find_word(self, position: int) -> WordCandidates | None:
        return next((word for word in self.words if word.start <= position < word.end), None)
