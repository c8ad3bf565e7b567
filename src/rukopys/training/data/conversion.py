"""Converting public datasets into the strip packs and page samples of a materials directory."""

from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from rukopys.datasets.crohme import read_crohme
from rukopys.datasets.cyrillic_words import read_cyrillic_words
from rukopys.datasets.gnhk import read_gnhk
from rukopys.datasets.labels import LabeledPage
from rukopys.datasets.strips import (
    Strip,
    convert_strip_to_crop,
    crop_strip,
    read_strip_pack,
    write_strip_pack,
)
from rukopys.decoding.ctc import align_classes
from rukopys.files import write_json
from rukopys.models.language_packs import list_language_packs
from rukopys.models.manifest import BUNDLED_MODEL
from rukopys.reader.reader import Reader
from rukopys.synthesis.word_edits import EDITABLE_LETTERS, locate_letters
from rukopys.training.data.line_extraction import LineExtractor
from rukopys.training.data.mixture import LETTER_LOCATIONS_NAME, WORD_PACK
from rukopys.training.data.page_cache import PAGE_SAMPLES_NAME, write_page_samples

_MAX_X_HEIGHT = 28  # pixels
_PAGE_SIDE, _PAGE_QUALITY = 800, 65
_MIN_ALIGNMENT_LOG_PROB = -1.6  # per character


def convert_cyrillic_words(source: Path, materials: Path) -> int:
    """Return the number of strips. The bundled recognizer locates the letters to edit."""
    directory = materials / "strips" / WORD_PACK
    strip_count = write_strip_pack(directory, tqdm(read_cyrillic_words(source), disable=None))
    recognizer, locations = Reader.load(quality="fast", language="ru").recognizer, {}
    for index, strip in enumerate(
        tqdm(read_strip_pack(directory), total=strip_count, disable=None)
    ):
        text = strip.text
        if len(text) < 3 or not set(text) & set(EDITABLE_LETTERS):
            continue
        if not recognizer.alphabet.can_encode(text):
            continue
        crop = convert_strip_to_crop(strip.image, recognizer.crop_height)
        [output] = recognizer.predict_log_probs([crop])
        frames, log_prob = align_classes(output.log_probs, recognizer.alphabet.encode_line(text))
        letter_xs = (frames[1:-1] + 0.5) * strip.image.shape[1] / output.frame_count
        if log_prob > _MIN_ALIGNMENT_LOG_PROB * len(text) and (
            found := locate_letters(strip, letter_xs)
        ):
            locations[index] = found
    write_json(directory / LETTER_LOCATIONS_NAME, locations)
    return strip_count


def convert_crohme(source: Path, materials: Path) -> int:
    return write_strip_pack(
        materials / "strips" / "crohme", tqdm(read_crohme(source), disable=None)
    )


def convert_gnhk(source: Path, materials: Path) -> int:
    pages = read_gnhk(source)
    write_page_samples(materials / "gnhk" / PAGE_SAMPLES_NAME, pages, _PAGE_SIDE, _PAGE_QUALITY)
    return _write_latin_strips(materials / "strips" / "gnhk", pages)


def _write_latin_strips(directory: Path, pages: Sequence[LabeledPage]) -> int:
    script = list_language_packs(BUNDLED_MODEL)["en"].profile
    page_samples = LineExtractor(_MAX_X_HEIGHT, script, is_foreign=True).extract_pages(pages)
    strips = (
        Strip(crop_strip(sample), sample.text, sample.type, page.path.stem)
        for page, samples in zip(pages, page_samples, strict=True)
        for sample in samples
    )
    return write_strip_pack(directory, strips)
