"""The unit of work that a worker executes: one page with its reader options."""

import hashlib
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from rukopys.document.page import Page
from rukopys.document.regions import Region
from rukopys.errors import DocumentError, RecognitionError
from rukopys.imaging.loading import ImageReference, load_image
from rukopys.models.backends.selection import choose_cpu_device, choose_device, get_weights_path
from rukopys.models.language_packs import PROFILE_NAME, select_language_packs
from rukopys.models.manifest import choose_recognizer, list_model_files, resolve_model_directory
from rukopys.options import AUTO_LANGUAGE, LineMethod, QualityName
from rukopys.reader.quality import QUALITY_PRESETS
from rukopys.reader.reader import Reader
from rukopys.reader.second_stage import SecondStage
from rukopys.reader.vision_language import VisionEndpoint
from rukopys.version import __version__

type PageOutcome = Page | DocumentError

logger = logging.getLogger(__name__)

_LOADING_LOCK = threading.Lock()


@dataclass(frozen=True)
class ReaderOptions:
    """The arguments of `Reader.load`, and how to interpret each image.

    is_line_image: each image is one line or word.
    is_upright: apply the EXIF rotation. Otherwise boxes are in stored pixels.
    extra_models: whose recognizers join that of `model`.
    vision_endpoint: where low-confidence lines are sent for a second reading.
    """

    model: Path | None = None
    quality: QualityName = QualityName.BALANCED
    device: str | None = None
    line_method: LineMethod = LineMethod.WATERSHED
    is_line_image: bool = False
    is_upright: bool = True
    language: str = AUTO_LANGUAGE
    extra_models: tuple[Path, ...] = ()
    vision_endpoint: VisionEndpoint | None = None

    def with_models(self, models: Sequence[Path] | None) -> "ReaderOptions":
        return replace(self, model=models[0], extra_models=tuple(models[1:])) if models else self

    def compute_fingerprint(self) -> str:
        """Return a digest that changes whenever a page might be read differently."""
        options = (
            f"{__version__} {self.quality} {self.line_method} {self.is_line_image} {self.language}"
        )
        digest = hashlib.sha256(f"{options}{self.vision_endpoint or ''}".encode())
        for model in self.extra_models:
            digest.update(self.with_models([model]).compute_fingerprint().encode())
        directory, device = resolve_model_directory(self.model), choose_device(self.device)
        preset = QUALITY_PRESETS[self.quality]
        packs = select_language_packs(directory, self.language)
        paths = [get_weights_path(directory, "detector", device, prefers_int8=True)]
        recognizer = choose_recognizer(packs[0].recognizer_directory, preset.recognizer)
        paths.append(
            get_weights_path(packs[0].recognizer_directory, recognizer, device, preset.prefers_int8)
        )
        paths += list_model_files(packs[0].directory, ["language", "decoding"])
        # Hashing the other weights would slow every start, and training changes their manifests.
        for pack in packs:
            paths += [pack.directory / PROFILE_NAME]
            paths += [path for path in list_model_files(pack.directory) if path.suffix == ".json"]
        for path in filter(Path.exists, paths):  # loading the model reports a missing file
            digest.update(path.read_bytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class PageRequest:
    options: ReaderOptions
    path: Path
    page_number: int = 1


def execute_request(request: PageRequest, pool_device: str | None = None) -> PageOutcome:
    """A page's own failure is returned. A model that cannot be loaded raises.

    `pool_device` stands for the default device, or for a plain `cuda`. A GPU that the user did not
    name falls back to the CPU.
    """
    is_named = request.options.device not in (None, "cuda")
    device = pool_device if pool_device and not is_named else choose_device(request.options.device)
    if not request.options.device and device.startswith("cuda"):
        with suppress(Exception):  # a driver fails in many ways; the CPU repeats other errors
            if not isinstance(outcome := _read_page(request, device), RecognitionError):
                return outcome
        _report_fallback(device)
        device = choose_cpu_device()
    return _read_page(request, device)


@cache
def _report_fallback(device: str) -> None:
    logger.warning("%s failed, so the CPU reads the pages that it cannot", device)


@cache
def _load_cached_reader(options: ReaderOptions, device: str) -> Reader:
    models = [options.model, *options.extra_models]
    reader = Reader.load(models, options.quality, device, options.line_method, options.language)
    endpoint = options.vision_endpoint
    return replace(reader, second_stage=SecondStage(endpoint)) if endpoint else reader


def _read_page(request: PageRequest, device: str) -> PageOutcome:
    options = request.options
    with _LOADING_LOCK:
        reader = _load_cached_reader(replace(options, is_line_image=False, is_upright=True), device)
    try:
        if not options.is_line_image:
            reference = ImageReference(request.path, request.page_number)
            return reader.read_reference(reference, options.is_upright)
        image = load_image(request.path, request.page_number, options.is_upright)
        [line] = reader.recognize([image.rgb])
        region = Region(
            (0, 0, *image.size), line.type, line.text, line.confidence, latex=line.latex
        )
        script = reader.identifier.transcribers.get(
            str(line.language), reader.transcriber
        ).pack.profile
        regions = [region] if line.text else []
        return Page(image.size, regions, None, script.language, script.is_right_to_left)
    except DocumentError as error:
        return error
    except Exception as error:  # a bug on one page must not abort the batch
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        return RecognitionError(f"{request.path}: could not be read ({cause})")


def clear_reader_cache() -> None:
    """Make the next request reload its model, whose directory may have changed."""
    _load_cached_reader.cache_clear()
