"""Identifying the language of a page or a line.

Each language reads a few short pieces of the lines. The one whose reading is the most certain and
the most like its own text wins. A page that clearly reads as the default language skips this.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rukopys.arrays import FloatArray
from rukopys.decoding.ngram import TextScorer
from rukopys.document.regions import TEXT_TYPES
from rukopys.lines.crops import ImageLine
from rukopys.models.manifest import TRIGRAM_LANGUAGE_MODEL
from rukopys.reader.transcriber import Transcriber
from rukopys.recognition.recognizer import RecognizerOutput
from rukopys.text.script_profile import ScriptProfile

_PROBE_LINE_COUNT, _PROBE_LENGTH = 3, 30  # lines, and x-heights of each
# Nats per letter of the default reading, above which no other language is tried.
_CLEAR_EVIDENCE = 0.5
_RANDOM_LOG_PROB, _MIN_LOG_PROB = -3.6, -7.0  # per letter, under a trigram model
_DEFAULT_LANGUAGE_PRIOR = 16.0  # nats
_ELIMINATION_MARGIN = 22.0  # nats behind the best language, after which one reads no more probes
_MAX_IDENTIFIED_LENGTH = 2000  # characters


@dataclass(frozen=True)
class LanguageIdentifier:
    """The first of `transcribers` is the default."""

    transcribers: Mapping[str, Transcriber]

    def choose_transcriber(
        self, lines: Sequence[ImageLine], outputs: Sequence[RecognizerOutput]
    ) -> Transcriber:
        """`outputs` are the default language's, for `lines`."""
        default, *others = self.transcribers.values()
        formula_index = TEXT_TYPES.index("formula")
        prose = [
            i for i, each in enumerate(outputs) if each.type_log_probs.argmax() != formula_index
        ]
        if not (others and prose):
            return default
        evidence, counts = self._weigh_outputs(default, [outputs[index] for index in prose])
        if evidence.sum() >= _CLEAR_EVIDENCE * counts.sum():
            return default
        # The lines that are typical of the page, not its heading or its one quotation.
        lengths = np.array([_get_length(lines[index]) for index in prose])
        rates = evidence / counts.clip(1)
        typical_rate = np.quantile(rates, 0.5, weights=lengths, method="inverted_cdf")
        costs = np.abs(rates - typical_rate) + 3 * (1 - lengths / _PROBE_LENGTH).clip(0)
        scores = dict.fromkeys(self.transcribers, 0.0)
        scores[default.pack.profile.language] = _DEFAULT_LANGUAGE_PRIOR
        for index in costs.argsort()[:_PROBE_LINE_COUNT]:
            if len(scores) == 1:
                break
            probe = _shorten_line(lines[prose[index]])
            for language in scores:
                transcriber = self.transcribers[language]
                probe_outputs = transcriber.recognizer.predict_lines([probe])
                scores[language] += self._weigh_outputs(transcriber, probe_outputs)[0].item()
            threshold = max(scores.values()) - _ELIMINATION_MARGIN
            scores = {language: score for language, score in scores.items() if score > threshold}
        return self.transcribers[max(scores, key=scores.__getitem__)]

    def identify_text(self, text: str) -> ScriptProfile:
        """Return the profile of the language whose model finds `text` the most likely."""
        words = re.findall(r"[^\W\d_]+", text[:_MAX_IDENTIFIED_LENGTH])

        def score_language(language: str) -> float:
            profile = self.transcribers[language].pack.profile
            own_words = [word for word in words if word[0].lower() in profile.letters]
            log_probs = self._scorers[language].score_characters(
                profile.fold_text(" ".join(own_words))
            )
            return float((log_probs - _MIN_LOG_PROB).clip(0).sum())

        return self.transcribers[max(self.transcribers, key=score_language)].pack.profile

    @cached_property
    def _scorers(self) -> dict[str, TextScorer]:
        return {
            language: TextScorer.load(transcriber.pack.directory, TRIGRAM_LANGUAGE_MODEL)
            for language, transcriber in self.transcribers.items()
        }

    def _weigh_outputs(
        self, transcriber: Transcriber, outputs: Sequence[RecognizerOutput]
    ) -> tuple[FloatArray, FloatArray]:
        """Return the evidence in nats that each line is in this language, and its letter count."""
        paths = [output.best_path for output in outputs]
        text = transcriber.recognizer.alphabet.decode(
            np.concatenate([path.classes for path in paths]).tolist()
        )
        log_probs = self._scorers[transcriber.pack.profile.language].score_characters(text)
        certainty = np.concatenate(
            [
                each.log_probs[path.frame_indices, path.classes]
                for each, path in zip(outputs, paths, strict=True)
            ]
        )
        gains = log_probs.clip(_MIN_LOG_PROB) - _RANDOM_LOG_PROB + certainty
        is_letter = np.array(list(map(str.isalpha, text)), bool)
        line_indices = np.repeat(np.arange(len(paths)), [len(path.classes) for path in paths])
        return (
            np.bincount(line_indices, gains * is_letter, len(paths)),
            np.bincount(line_indices, is_letter, len(paths)),
        )


def _get_length(item: ImageLine) -> float:
    """In x-heights."""
    return (item.line.right - item.line.left) / item.line.x_height


def _shorten_line(item: ImageLine) -> ImageLine:
    line = item.line
    count = max(2, int(len(line.centerline) * _PROBE_LENGTH / _get_length(item)))
    extents = None if line.mask_extents is None else line.mask_extents[:count]
    return replace(
        item, line=replace(line, centerline=line.centerline[:count], mask_extents=extents)
    )
