"""The figures of docs/languages.md: accuracy in each language, and its identification."""

import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from common import create_parser

from rukopys import Reader, normalize_text
from rukopys.datasets.jsonl import read_dataset
from rukopys.datasets.strips import STRIP_HALF_HEIGHT, read_strip_pack
from rukopys.files import read_text
from rukopys.geometry.boxes import match_boxes
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.loading import load_image
from rukopys.lines.crops import CROP_END_MARGIN, ImageLine
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.fonts import FontRenderer
from rukopys.synthesis.layouts import build_prose_page
from rukopys.synthesis.pages import PageGenerator
from rukopys.text.error_rates import compute_error_rates


def load_reader(language):
    return Reader.load(options.model, options.quality, language=language)


def compute_cer(pairs):
    return compute_error_rates([tuple(map(normalize_text, pair)) for pair in pairs])["cer"]


def measure_english():
    reader, pairs, word_count, right_count = load_reader("en"), [], 0, 0
    pages = read_dataset(options.data / "gnhk" / "val")
    for page in pages:
        labels = [label for label in page.labels if label.is_fully_legible and label.text]
        regions = reader.read_image(load_image(page.path, is_upright=False)).regions
        lines = [line for region in regions for line in region.lines]
        matches = match_boxes([label.bbox for label in labels], [line.bbox for line in lines])
        pairs += [(labels[first].text, lines[second].text) for first, second, _ in matches]
        expected, actual = (
            Counter(word for each in side for word in normalize_text(each.text).split())
            for side in (labels, lines)
        )
        word_count, right_count = (
            word_count + expected.total(),
            right_count + (expected & actual).total(),
        )
    print(
        f"English, {len(pages)} photos: {right_count / word_count:.1%} of {word_count} words exactly "
        f"right; CER {compute_cer(pairs):.3f} on the {len(pairs)} matched lines"
    )


def convert_strip(strip):
    height, width = strip.image.shape
    x_height = height / 2 / STRIP_HALF_HEIGHT
    margin = min(CROP_END_MARGIN * x_height, width / 3)
    centerline = np.array([[margin, height / 2], [width - margin, height / 2]]) - 0.5
    return ImageLine(255 - strip.image, TextLine(centerline, x_height))


def measure_russian():
    strips = list(read_strip_pack(options.data / "strips" / "cyrillic-words-val"))
    lines = load_reader("ru").read_lines(list(map(convert_strip, strips)))
    # The labels write ё as е.
    pairs = [
        (strip.text, line.text.replace("ё", "е")) for strip, line in zip(strips, lines, strict=True)
    ]
    print(f"Russian, {len(pairs)} words and phrases: CER {compute_cer(pairs):.3f}")
    for letter in "ыэъ":
        kept = [letter in actual for expected, actual in pairs if letter in expected]
        print(f"  {letter} is in {sum(kept)} of the {len(kept)} readings that should have it")


def generate_hebrew_pages():
    """Yield each page after the style of its font, one page per font."""
    script, rng = load_reader("he").recognizer.script, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as directory:
        (Path(directory) / "corpora").symlink_to((options.data / "corpora").resolve())
        (Path(directory) / "fonts").symlink_to(options.hebrew_fonts.resolve())
        assets = SynthesisAssets(Path(directory), script=script)
        generator = PageGenerator(assets)
        for font in assets.fonts * 2:
            generator.writer = FontRenderer(rng, font, is_printed=font.style == "printed")
            yield font.style, generator.generate_page(rng, 1600, build_prose_page(rng))


def measure_hebrew():
    reader, pairs_by_style = load_reader("he"), {}
    for style, page in generate_hebrew_pages() if options.hebrew_fonts else ():
        lines = [each.text for each in page.annotations if each.type == "handwritten"]
        expected = "\n".join(lines).translate(str.maketrans(reader.recognizer.script.folding))
        regions = reader.read(page.rgb).regions
        actual = "\n".join(each.text for each in regions if each.text and each.type != "annotation")
        pairs_by_style.setdefault(style, []).append((expected, actual))
    for style, pairs in pairs_by_style.items():
        print(
            f"Hebrew, {len(pairs)} pages in held-out {style} fonts: page CER {compute_cer(pairs):.3f}"
        )
    for kind in ("print", "hand"):
        paths = sorted((options.data / "hebrew").glob(f"{kind}-*.jpg"))
        pairs = [(read_text(path.with_suffix(".gt.txt")), reader.read(path).text) for path in paths]
        print(f"Hebrew, {len(pairs)} real {kind} crops: page CER {compute_cer(pairs):.3f}")


def measure_identification():
    reader, seconds = load_reader("auto"), []
    choose_transcriber = type(reader.identifier).choose_transcriber

    def choose_and_time(*arguments):
        start_time = time.perf_counter()
        transcriber = choose_transcriber(*arguments)
        seconds.append(time.perf_counter() - start_time)
        return transcriber

    type(reader.identifier).choose_transcriber = choose_and_time
    for name, pattern in {
        "Ukrainian": "rukopys-mini/*/images/*",
        "English": "gnhk/val/images/*",
        "Hebrew": "hebrew/*.jpg",
    }.items():
        seconds.clear()
        start_time = time.perf_counter()
        counts = Counter(reader.read(path).language for path in sorted(options.data.glob(pattern)))
        fraction = sum(seconds) / (time.perf_counter() - start_time)
        print(f"{name} pages are read as {dict(counts)}; deciding takes {fraction:.1%} of the time")
    strips, counts = (
        list(read_strip_pack(options.data / "strips" / "cyrillic-words-val")),
        Counter(),
    )
    for start in range(0, len(strips) - 40, 40):
        lines = [join_strips(strips[index : index + 4]) for index in range(start, start + 40, 4)]
        transcriber = reader.identifier.choose_transcriber(
            lines, reader.recognizer.predict_lines(lines)
        )
        counts[transcriber.pack.profile.language] += 1
    print(f"Groups of ten lines of real Russian words are read as {dict(counts)}")


def join_strips(strips):
    return convert_strip(type(strips[0])(np.hstack([strip.image for strip in strips]), ""))


MEASUREMENTS = {
    "english": measure_english,
    "russian": measure_russian,
    "hebrew": measure_hebrew,
    "identification": measure_identification,
}
if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--quality", default="balanced")
    parser.add_argument("--hebrew-fonts", type=Path, help="held-out fonts, in printed/ and script/")
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    options = parser.parse_args()
    for measurement_name in options.only:
        MEASUREMENTS[measurement_name]()
