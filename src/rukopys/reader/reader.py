"""The path of a page: load, detect, crop, recognize, decode, assemble."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from rukopys.arrays import GrayImage
from rukopys.concurrency import parallel_map
from rukopys.decoding.transcription import LineTranscription
from rukopys.detection.detector import Detector
from rukopys.document.page import Page
from rukopys.errors import OptionError
from rukopys.imaging.loading import (
    ImageReference,
    ImageSource,
    count_pages,
    load_image,
    load_page_content,
    make_reusable,
)
from rukopys.imaging.page_image import PageImage, RotatedImage
from rukopys.layout.assembly import PageAssembler
from rukopys.layout.reading_order import OrderModel
from rukopys.lines.crops import ImageLine
from rukopys.lines.masks import mask_neighbors
from rukopys.models.backends.selection import choose_device
from rukopys.models.language_packs import LanguagePack, list_available_packs, select_language_packs
from rukopys.models.manifest import resolve_model_directory
from rukopys.options import AUTO_LANGUAGE, LineMethod, QualityName, parse_choice
from rukopys.reader.embedded import merge_embedded_text
from rukopys.reader.identification import LanguageIdentifier
from rukopys.reader.orientation import (
    OrientationCandidate,
    level_page,
    search_orientation,
)
from rukopys.reader.quality import QUALITY_PRESETS
from rukopys.reader.resolution import choose_zoom
from rukopys.reader.second_stage import SecondStage
from rukopys.reader.show_through import find_show_through
from rukopys.reader.transcriber import Transcriber
from rukopys.recognition.recognizer import Recognizer, RecognizerOutput

_MIN_INK_CONTRAST = 24  # gray levels


@dataclass(frozen=True, repr=False)
class Reader:
    """Reads pages and lines. It is safe to share between threads.

    `transcriber` is that of the default language, which `identifier` may overrule.
    """

    detector: Detector
    order_model: OrderModel
    transcriber: Transcriber
    identifier: LanguageIdentifier
    model_directory: Path
    quality: QualityName
    device: str
    second_stage: SecondStage | None = None

    @property
    def recognizer(self) -> Recognizer:
        return self.transcriber.recognizer

    def read(self, source: ImageSource, page: int = 1) -> Page:
        """Read a path, bytes, a binary file, a Pillow image, or an RGB or gray array.

        `page` is a 1-based page number of a PDF or a TIFF.
        """
        reference = ImageReference(make_reusable(source), page)
        return replace(self.read_reference(reference), image=reference)

    def read_reference(self, reference: ImageReference, is_upright: bool = True) -> Page:
        """Keep a PDF's real text, and read small writing again at a higher resolution."""
        image, embedded_lines, max_zoom = load_page_content(reference, is_upright)
        if embedded_lines and np.ptp(image.gray) <= _MIN_INK_CONTRAST:
            page = Page(image.size, [])
        else:
            best = self.find_orientation(image)
            if (zoom := choose_zoom(best, max_zoom)) > 1:
                detector = replace(self.detector, side=round(self.detector.side * zoom))
                image = load_page_content(reference, is_upright, zoom).image
                zoomed = replace(self, detector=detector).find_orientation(image)
                best = zoomed if zoomed.score > best.score else best
            page = self._build_page(best)
        if embedded_lines:
            return merge_embedded_text(page, embedded_lines, self.order_model, self.identifier)
        return page

    def read_image(self, image: PageImage) -> Page:
        """Detect, recognize and order the regions of one page. Boxes are in `image.size` pixels."""
        return self._build_page(self.find_orientation(image))

    def _build_page(self, best: OrientationCandidate) -> Page:
        type_priors = [line.type_log_probs for line in best.detections.lines]
        transcriber, script = best.transcriber, best.transcriber.pack.profile
        transcriptions = transcriber.transcribe_lines(best.lines, best.outputs, type_priors, True)
        if self.second_stage:
            transcriptions = self.second_stage.revise_lines(
                transcriber, best.lines, best.outputs, transcriptions
            )
        is_right_to_left = script.is_right_to_left
        assembler = PageAssembler(best.image, self.order_model, is_right_to_left)
        regions = assembler.assemble_regions(best.detections, transcriptions)
        return Page(
            best.image.original_size,
            regions,
            language=script.language,
            is_right_to_left=is_right_to_left,
        )

    def find_orientation(self, image: PageImage) -> OrientationCandidate:
        unrotated = RotatedImage.from_page_image(
            image.smooth_dithering().normalize_polarity().enlarge_if_small()
        )
        return search_orientation(unrotated, self._analyze_image)

    def _analyze_image(self, image: RotatedImage) -> OrientationCandidate:
        image, detections = level_page(image, self.detector)
        lines = [ImageLine(image.gray, line) for line in mask_neighbors(detections.text_lines)]
        outputs = self.recognizer.predict_lines(lines)
        is_kept = ~find_show_through(lines, outputs, self.recognizer)
        detections = replace(detections, lines=list(compress(detections.lines, is_kept)))
        lines, outputs = list(compress(lines, is_kept)), list(compress(outputs, is_kept))
        transcriber = self.identifier.choose_transcriber(lines, outputs)
        if transcriber is not self.transcriber:
            outputs = transcriber.recognizer.predict_lines(lines)
        return OrientationCandidate(
            image, detections, lines, outputs, transcriber, int((~is_kept).sum())
        )

    def read_pages(self, source: ImageSource) -> Iterator[Page]:
        """Lazily read every page of a PDF or a TIFF. Any other image has one page."""
        source = make_reusable(source)
        return (self.read(source, number) for number in range(1, count_pages(source) + 1))

    def recognize(self, crops: Iterable[ImageSource]) -> list[LineTranscription]:
        """Read a list of images that each hold one line or one word."""
        is_one_array = isinstance(crops, np.ndarray) and (crops.ndim < 3 or crops.shape[-1] <= 4)
        is_one_file = isinstance(crops, str | bytes | os.PathLike) or hasattr(crops, "read")
        if is_one_array or is_one_file or not isinstance(crops, Iterable):
            kind = type(crops).__name__
            raise OptionError(f"recognize expects a list of images, not one {kind}; pass [image]")
        grays = [load_image(crop).normalize_polarity(is_line=True).gray for crop in crops]
        # The recognizer never trained on an empty line, so it finds letters in any image.
        chosen = {
            index: self._choose_line(gray)
            for index, gray in enumerate(grays)
            if np.ptp(gray) > _MIN_INK_CONTRAST
        }
        results: dict[int, LineTranscription] = {}
        for transcriber in self.identifier.transcribers.values():
            if indices := [index for index in chosen if chosen[index][0] is transcriber]:
                _, lines, outputs = zip(*(chosen[index] for index in indices), strict=True)
                results |= zip(indices, transcriber.transcribe_lines(lines, outputs), strict=True)
        return [results.get(index, LineTranscription("")) for index in range(len(grays))]

    def read_lines(
        self, lines: Sequence[ImageLine], is_one_writer: bool = False
    ) -> list[LineTranscription]:
        """Read lines whose geometry is known, in the default language."""
        outputs = self.recognizer.predict_lines(lines)
        return self.transcriber.transcribe_lines(lines, outputs, None, is_one_writer)

    def restrict_language(self, transcriber: Transcriber) -> "Reader":
        """Return a reader for only the language of `transcriber`, which shares the networks."""
        identifier = LanguageIdentifier({transcriber.pack.profile.language: transcriber})
        return replace(self, transcriber=transcriber, identifier=identifier)

    def _choose_line(self, gray: GrayImage) -> tuple[Transcriber, ImageLine, RecognizerOutput]:
        line, output = self.transcriber.choose_line(gray)
        transcriber = self.identifier.choose_transcriber([line], [output])
        if transcriber is not self.transcriber:
            line, output = transcriber.choose_line(gray)
        return transcriber, line, output

    @classmethod
    def load(
        cls,
        model: str | Path | Sequence[str | Path | None] | None = None,
        quality: str = "balanced",
        device: str | None = None,
        line_method: str = "watershed",
        language: str = AUTO_LANGUAGE,
    ) -> "Reader":
        """Load a model directory, by default the bundled one.

        Of a list, the first finds the lines, and the recognizers of all of them read together.

        quality: `fast`, `balanced` or `best`.
        device: `onnx`, or a torch device such as `cpu` or `cuda`.
        line_method: `watershed` or `graph`.
        language: `auto`, which decides for each page, or a code such as `uk`, `ru`, `en` or `he`.
        """
        models = (
            [model] if model is None or isinstance(model, str | os.PathLike) else model or [None]
        )
        directory, *extra_directories = map(resolve_model_directory, models)
        device = choose_device(device)
        extra_packs = [list_available_packs(each) for each in extra_directories]
        quality = parse_choice(QualityName, quality, "quality")
        method = parse_choice(LineMethod, line_method, "line method")
        preset = QUALITY_PRESETS[quality]
        load_recognizer = cache(
            partial(Recognizer.load, device=device, prefers_int8=preset.prefers_int8)
        )
        transcribers = {
            pack.profile.language: Transcriber(
                pack, preset, device, load_recognizer, _select_packs(extra_packs, pack)
            )
            for pack in select_language_packs(directory, language)
        }
        default = next(iter(transcribers.values()))
        loaders: list[Callable[[], Any]] = [
            lambda: default.decoder,  # the slowest, so it starts first
            partial(Detector.load, directory, device, method),
            partial(OrderModel.load, directory, device),
            lambda: default.builder,
        ]
        _, detector, order_model, _ = parallel_map(lambda load: load(), loaders)
        return cls(
            replace(detector, accepted_x_heights=preset.accepted_x_heights),
            order_model,
            default,
            LanguageIdentifier(transcribers),
            directory,
            quality,
            device,
        )

    def __repr__(self) -> str:
        model = str(self.model_directory)
        return f"Reader(model={model!r}, quality={self.quality.value!r}, device={self.device!r})"


def _select_packs(
    models: list[dict[str, LanguagePack]], like: LanguagePack
) -> tuple[LanguagePack, ...]:
    """Return each model's pack for the language of `like`, if it has one."""
    return tuple(packs[like.profile.language] for packs in models if like.profile.language in packs)
