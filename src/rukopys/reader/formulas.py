"""Reading formulas: each as it stands, and with its fractions rewritten side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rukopys.concurrency import parallel_map
from rukopys.decoding.decoders import BeamDecoder
from rukopys.decoding.hypothesis import DecodedLine
from rukopys.decoding.transcription import LineTranscription, TranscriptionBuilder
from rukopys.lines.crops import ImageLine
from rukopys.lines.fractions import UnstackedLine, unstack_fractions
from rukopys.recognition.recognizer import CropView, Recognizer, RecognizerOutput
from rukopys.text.formula_structure import STRUCTURE_MARKERS

# Scripts and fractions put more characters in a width than an unstretched crop has frames for.
_STACKED_VIEW, _UNSTACKED_VIEW = CropView(stretch=1.35), CropView(stretch=1.15)
_UNSTACKED_BONUS, _IMPOSSIBLE_LOG_PROB = 2.0, -30.0  # nats


@dataclass(frozen=True)
class FormulaReader:
    recognizer: Recognizer
    decoder: BeamDecoder
    builder: TranscriptionBuilder
    unstacks_fractions: bool

    def read_formulas(
        self, lines: Sequence[ImageLine], is_one_writer: bool
    ) -> list[LineTranscription]:
        """The better scoring reading wins, because ruling and other strokes can pass for a bar."""
        rewritten = parallel_map(unstack_fractions, lines) if self.unstacks_fractions else []
        unstacked = {index: line for index, line in enumerate(rewritten) if line}
        outputs = self.recognizer.predict_lines(lines, _STACKED_VIEW)
        outputs += self._predict_unstacked(list(unstacked.values()))
        decoded = self.decoder.decode_lines([outputs], is_one_writer)
        results = [
            self.builder.build_transcription(line, "formula") for line in decoded[: len(lines)]
        ]
        for (index, line), rival in zip(unstacked.items(), decoded[len(lines) :], strict=True):
            if rival.best.score + _UNSTACKED_BONUS > decoded[index].best.score:
                results[index] = self._build_unstacked(rival, line)
        return results

    def _predict_unstacked(self, lines: list[UnstackedLine]) -> list[RecognizerOutput]:
        """The slashes are known, so their frames are overwritten."""
        outputs = self.recognizer.predict_lines([line.item for line in lines], _UNSTACKED_VIEW)
        slash_class = self.recognizer.alphabet.class_indices.get("/", 0)
        for line, output in zip(lines, outputs, strict=True):
            for start, end in np.rint(line.spans[:, 1:3] * output.frame_count).astype(int):
                frames = output.log_probs[start : max(end, start + 1)]
                frames[:] = _IMPOSSIBLE_LOG_PROB
                frames[:, slash_class] = 0
        return outputs

    def _build_unstacked(self, decoded: DecodedLine, line: UnstackedLine) -> LineTranscription:
        """The fractions' extents are known, and word positions refer to the original crop."""
        output = decoded.output
        markers = np.full((len(output.log_probs), len(STRUCTURE_MARKERS)), -np.inf)
        if output.marker_log_probs is not None:
            markers[:, 2:] = output.marker_log_probs[:, 2:]
        frames = (
            (line.spans[:, [0, 3]] * output.frame_count - 0.5).astype(int).clip(0, len(markers) - 1)
        )
        markers[frames, [0, 1]] = 0
        marked = replace(decoded, output=replace(output, marker_log_probs=markers))
        transcription, spans = self.builder.build_transcription(marked, "formula"), []
        for span in transcription.spans:
            start, end = np.interp([span.start, span.end], *line.knots.T).tolist()
            spans.append(replace(span, start=start, end=end))
        return replace(transcription, spans=tuple(spans))
