"""Recognizing and decoding lines in one language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rukopys.arrays import GrayImage, LogProbs
from rukopys.decoding.confidence import ConfidenceModel
from rukopys.decoding.decoders import BeamDecoder, load_language_scorer
from rukopys.decoding.scorer_weights import ScorerWeights
from rukopys.decoding.transcription import LineTranscription, TranscriptionBuilder
from rukopys.document.regions import TEXT_TYPES
from rukopys.lines.crops import ImageLine
from rukopys.models.backends.selection import open_network
from rukopys.models.language_packs import LanguagePack
from rukopys.models.manifest import (
    FORMULA_LANGUAGE_MODEL,
    Manifest,
    choose_recognizer,
    has_component,
)
from rukopys.reader.formulas import FormulaReader
from rukopys.reader.quality import QualityPreset
from rukopys.recognition.recognizer import DEFAULT_VIEW, Recognizer, RecognizerOutput
from rukopys.text.alphabet import Alphabet
from rukopys.text.script_profile import UKRAINIAN

_UNCERTAIN_LETTER_PENALTY = 0.25
# With this many letters, and this fraction of them confident, no further line hypothesis is tried.
_MIN_LEGIBLE_LETTER_COUNT, _LEGIBLE_FRACTION = 4, 0.7


@dataclass(frozen=True)
class Transcriber:
    """Its parts load on first use. `load_recognizer` maps a directory and a component to one.

    The recognizers of `extra_packs` read the prose too, as an ensemble.
    """

    pack: LanguagePack
    preset: QualityPreset
    device: str
    load_recognizer: Callable[[Path, str], Recognizer]
    extra_packs: tuple[LanguagePack, ...] = ()

    @cached_property
    def recognizer(self) -> Recognizer:
        recognizer = self.load_recognizer(self.pack.recognizer_directory, self._component)
        return replace(recognizer, script=self.pack.profile, stretch=self.preset.stretch)

    @cached_property
    def decoder(self) -> BeamDecoder:
        directory, attention_step = self.pack.recognizer_directory, None
        manifest = Manifest.read(directory, self._component)
        if manifest.config.get("decoder_layers"):
            attention_step = open_network(
                directory, self._component, self.device, submodule="decoder"
            )
        alphabet = Alphabet(manifest.alphabet)
        return BeamDecoder(
            ScorerWeights.read(self.pack.directory),
            self.preset.beam,
            self.preset.draft_beam,
            load_language_scorer(self.pack.directory, "language", alphabet, self.device),
            alphabet.class_indices[" "],
            attention_step,
        )

    @cached_property
    def formula_decoder(self) -> BeamDecoder:
        """All languages share the formula language model, if the model has one."""
        directory = self.pack.model_directory
        decoder = replace(self.decoder, weights=ScorerWeights.read(directory).scale_for_formulas())
        if not has_component(directory, FORMULA_LANGUAGE_MODEL):
            return decoder
        alphabet = self.recognizer.alphabet
        scorer = load_language_scorer(directory, FORMULA_LANGUAGE_MODEL, alphabet, self.device)
        return replace(decoder, create_language_scorer=scorer)

    @cached_property
    def builder(self) -> TranscriptionBuilder:
        confidence_model = ConfidenceModel.load(self.pack.directory)
        return TranscriptionBuilder(self.recognizer.alphabet, self.pack.profile, confidence_model)

    def transcribe_lines(
        self,
        lines: Sequence[ImageLine],
        outputs: Sequence[RecognizerOutput],
        type_priors: Sequence[LogProbs] | None = None,
        is_one_writer: bool = False,
    ) -> list[LineTranscription]:
        """`outputs` are those of `recognizer` for `lines`."""
        type_scores = np.reshape(
            [output.type_log_probs for output in outputs], (-1, len(TEXT_TYPES))
        )
        type_scores = type_scores + (np.array(type_priors) if type_priors else 0)
        types = [TEXT_TYPES[index] for index in type_scores.argmax(axis=1)]
        prose = [index for index, name in enumerate(types) if name != "formula"]
        formulas = [index for index, name in enumerate(types) if name == "formula"]
        views = [[outputs[index] for index in prose]]
        prose_lines = [lines[index] for index in prose]
        views += [
            self.recognizer.predict_lines(prose_lines, view) for view in self.preset.extra_views
        ]
        for pack in self.extra_packs:
            member = replace(self, pack=pack).recognizer
            for view in (DEFAULT_VIEW, *self.preset.extra_views):
                member_outputs = member.predict_lines(prose_lines, view)
                views.append(
                    [self.recognizer.adopt_output(each, member) for each in member_outputs]
                )
        decoded = self.decoder.decode_lines(views, is_one_writer)
        results = list(map(self.builder.build_transcription, decoded, (types[i] for i in prose)))
        if formulas:
            # Formulas are the same in every language, so they get no embedding and no folding.
            recognizer = self.recognizer.select_script(UKRAINIAN)
            reader = FormulaReader(
                recognizer, self.formula_decoder, self.builder, self.preset.unstacks_fractions
            )
            results += reader.read_formulas([lines[index] for index in formulas], is_one_writer)
        return [results[position] for position in np.argsort(prose + formulas).tolist()]

    def choose_line(self, gray: GrayImage) -> tuple[ImageLine, RecognizerOutput]:
        """Return the most legible of the line hypotheses for a single-line image."""
        from rukopys.lines.centerline import estimate_line_candidates  # imports SciPy

        candidates = []
        for line in estimate_line_candidates(gray):
            [output] = self.recognizer.predict_lines([item := ImageLine(gray, line)])
            total, confident = self.recognizer.count_letters(output)
            candidates.append((confident - _UNCERTAIN_LETTER_PENALTY * total, item, output))
            if total >= _MIN_LEGIBLE_LETTER_COUNT and confident >= _LEGIBLE_FRACTION * total:
                break
        return max(candidates, key=lambda candidate: candidate[0])[1:]

    @property
    def _component(self) -> str:
        return choose_recognizer(self.pack.recognizer_directory, self.preset.recognizer)
