"""From a decoded line to display text, with the position and confidence of each word."""

import re
from dataclasses import dataclass, field

import numpy as np

from rukopys.arrays import FloatArray
from rukopys.decoding.confidence import ConfidenceModel, compute_log_support, compute_word_features
from rukopys.decoding.hypothesis import DecodedLine
from rukopys.text.alphabet import Alphabet
from rukopys.text.formula_structure import STRUCTURE_MARKERS
from rukopys.text.latex import convert_to_latex
from rukopys.text.script_profile import ScriptProfile

_LETTER_HALF_WIDTH = 1.8  # frames
_MAX_ALTERNATIVE_COUNT = 3
_MIN_MARKER_PROBABILITY = 0.3
_FORMULA_WORD = re.compile(r"\S+")
# Normalization drops the space to the left of a bracket, so the recognizer never emits it.
_PROSE_WORD = re.compile(r"\S(?:[^\s(]|(?<=\()\()*")
_RIGHT_TO_LEFT_WORD = re.compile(r"\S(?:(?<!\))\S|[^\w\s])*")


@dataclass(frozen=True)
class WordSpan:
    """`start` and `end` are fractions of the crop's width. `features` gave the `confidence`."""

    text: str
    start: float
    end: float
    confidence: float
    alternatives: tuple[str, ...] = ()
    features: FloatArray = field(default_factory=lambda: np.empty(0), compare=False, repr=False)


@dataclass(frozen=True)
class LineTranscription:
    """One line's text, its type (one of `TEXT_TYPES`), and a confidence from 0 to 1.

    `spans` are in logical order. Only a formula has `latex`.
    """

    text: str
    type: str = "handwritten"
    confidence: float = 0.0
    spans: tuple[WordSpan, ...] = ()
    latex: str = ""
    language: str | None = None


@dataclass(frozen=True)
class TranscriptionBuilder:
    alphabet: Alphabet
    script: ScriptProfile
    confidence_model: ConfidenceModel

    def build_transcription(self, line: DecodedLine, line_type: str) -> LineTranscription:
        best, is_formula = line.best, line_type == "formula"
        text, positions = self.script.unfold_text(self.alphabet.decode(best.classes), is_formula)
        if not text.strip():
            return LineTranscription("", line_type, language=self.script.language)
        prose_word = _RIGHT_TO_LEFT_WORD if self.script.is_right_to_left else _PROSE_WORD
        log_support, spans = compute_log_support(best, line.output.log_probs), []
        for word in (_FORMULA_WORD if is_formula else prose_word).finditer(text):
            word_positions = positions[word.start() : word.end()]
            start, end = min(word_positions), max(word_positions) + 1
            features = compute_word_features(line, log_support, start, end, word[0])
            spans.append(
                WordSpan(
                    word[0],
                    (best.frame_indices[start] + 0.5 - _LETTER_HALF_WIDTH)
                    / line.output.frame_count,
                    (best.frame_indices[end - 1] + 0.5 + _LETTER_HALF_WIDTH)
                    / line.output.frame_count,
                    round(self.confidence_model.predict_probability(features), 3),
                    self._list_alternatives(line, start, end, word[0], is_formula),
                    features,
                )
            )
        lengths = [len(span.text) for span in spans]
        return LineTranscription(
            " ".join(span.text for span in spans),
            line_type,
            round(float(np.average([span.confidence for span in spans], weights=lengths)), 3),
            tuple(spans),
            convert_to_latex(_insert_markers(text, line)) if is_formula else "",
            self.script.language,
        )

    def _list_alternatives(
        self, line: DecodedLine, start: int, end: int, text: str, is_formula: bool
    ) -> tuple[str, ...]:
        word = line.find_word(start)
        if not word or (word.start, word.end) != (start, end):
            return ()
        alternatives = dict.fromkeys(["", text])
        for classes, _ in word.candidates:
            alternative, _ = self.script.unfold_text(self.alphabet.decode(classes), is_formula)
            alternatives[alternative] = None
            if len(alternatives) == 2 + _MAX_ALTERNATIVE_COUNT:
                break
        return tuple(alternatives)[2:]


def _insert_markers(text: str, line: DecodedLine) -> str:
    """Insert each structure marker whose probability adds up to enough between two characters."""
    if line.output.marker_log_probs is None:
        return text
    probabilities = np.exp(line.output.marker_log_probs)
    gaps = np.searchsorted(line.best.frame_indices, np.arange(len(probabilities)), "right")
    pieces = []
    for gap_index, character in enumerate([*text, ""]):
        gap = probabilities[gaps == gap_index]
        indices = np.flatnonzero(gap.sum(axis=0) > _MIN_MARKER_PROBABILITY).tolist()
        markers = sorted(
            (int(gap[:, index].argmax()), STRUCTURE_MARKERS[index]) for index in indices
        )
        pieces += [*(marker for _, marker in markers), character]
    return "".join(pieces)
