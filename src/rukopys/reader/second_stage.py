"""A second reading of a page's least confident lines, accepted only if it fits the ink."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rukopys.decoding.ctc import align_classes, compute_log_likelihoods
from rukopys.decoding.hypothesis import DecodedLine, Hypothesis
from rukopys.decoding.transcription import LineTranscription
from rukopys.document.regions import LOW_CONFIDENCE_THRESHOLD
from rukopys.lines.crops import ImageLine, crop_line
from rukopys.reader.transcriber import Transcriber
from rukopys.reader.vision_language import VisionEndpoint
from rukopys.recognition.recognizer import RecognizerOutput
from rukopys.text.alphabet import count_required_frames

_MAX_LINE_COUNT = 8  # of one page
_CROP_HEIGHT = 96  # pixels
_MAX_FAILURE_COUNT = 3  # in a row, after which the endpoint is no longer asked
# How many nats less likely than the first reading an answer may be: in all, and per character.
_MAX_LOSS, _MAX_LOSS_PER_CHARACTER = 6.0, 0.5


@dataclass
class SecondStage:
    endpoint: VisionEndpoint
    _failure_count: int = field(default=0, init=False)

    def revise_lines(
        self,
        transcriber: Transcriber,
        lines: Sequence[ImageLine],
        outputs: Sequence[RecognizerOutput],
        transcriptions: Sequence[LineTranscription],
    ) -> list[LineTranscription]:
        deadline, revised = time.monotonic() + self.endpoint.seconds, list(transcriptions)
        indices = [
            index
            for index, each in enumerate(revised)
            if each.text and each.type != "formula" and each.confidence < LOW_CONFIDENCE_THRESHOLD
        ]
        for index in sorted(indices, key=lambda index: revised[index].confidence)[:_MAX_LINE_COUNT]:
            if (
                self._failure_count >= _MAX_FAILURE_COUNT
                or (timeout := deadline - time.monotonic()) <= 0
            ):
                break
            first, crop = (
                revised[index],
                255 - crop_line(lines[index].gray, lines[index].line, _CROP_HEIGHT),
            )
            answer = self.endpoint.read_line(crop, first.text, str(first.language), timeout)
            self._failure_count = self._failure_count + 1 if answer is None else 0
            revised[index] = verify_answer(transcriber, outputs[index], first, answer or "")
        return revised


def verify_answer(
    transcriber: Transcriber, output: RecognizerOutput, first: LineTranscription, answer: str
) -> LineTranscription:
    """Return `answer` with its words located, or `first` if the recognizer finds it implausible."""
    alphabet, script = transcriber.recognizer.alphabet, transcriber.pack.profile
    old_text, text = (script.fold_text(each, first.type) for each in (first.text, answer))
    is_emittable = alphabet.can_encode(old_text + text) and count_required_frames(text) <= len(
        output.log_probs
    )
    if not text or text == old_text or not is_emittable:
        return first
    classes = alphabet.encode_line(text)
    old_score, score = compute_log_likelihoods(
        [output.log_probs], np.zeros(2, int), [alphabet.encode_line(old_text), classes]
    )
    if old_score - score > _MAX_LOSS + _MAX_LOSS_PER_CHARACTER * min(len(text), len(old_text)):
        return first
    frame_indices = align_classes(output.log_probs, classes)[0].round().astype(int).tolist()
    line = DecodedLine(Hypothesis(classes, frame_indices, float(score), 0.0), output)
    return transcriber.builder.build_transcription(line, first.type)
