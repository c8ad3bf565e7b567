"""Time rukopys, Tesseract and RapidOCR on the same pages, as whole processes, on all cores.

Tesseract is Debian's `tesseract-ocr` with `tesseract-ocr-ukr`. RapidOCR needs its own environment,
because its OpenCV conflicts with ours: pass that interpreter as --rapidocr.
"""

import cProfile
import pstats
import shutil
import sys
import time
from collections import defaultdict
from dataclasses import asdict

import cv2
import numpy as np
from common import ROOT, WORK_DIRECTORY, build_command, create_parser, measure_command
from PIL import Image

import rukopys
from rukopys.concurrency import disable_parallelism
from rukopys.datasets.jsonl import METADATA_NAME, read_dataset
from rukopys.decoding.decoders import BeamDecoder
from rukopys.detection.detector import Detector
from rukopys.files import write_json_lines
from rukopys.imaging.loading import load_page_content
from rukopys.imaging.page_image import PageImage
from rukopys.layout.assembly import PageAssembler
from rukopys.options import ExportFormat
from rukopys.recognition.recognizer import Recognizer
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.dataset_writer import write_split
from rukopys.synthesis.pages import PageGenerator

STAGES = {
    "image decoding": load_page_content,
    "polarity": PageImage.normalize_polarity,
    "detector and lines": Detector.detect_layout,
    "crops and recognizer": Recognizer.predict_lines,
    "beam search and adaptation": BeamDecoder.decode_lines,
    "order and boxes": PageAssembler.assemble_regions,
    "total": rukopys.Reader.read,
}
parser = create_parser(__doc__)
parser.add_argument("--rapidocr", help="an interpreter that has rapidocr and onnxruntime")
parser.add_argument("--only", nargs="+", help="the page sets to run, or `stages`")
parser.add_argument("--no-peers", action="store_true")
parser.add_argument(
    "--rounds", type=int, default=1, help="runs of each engine; thrice as many for one page"
)
options = parser.parse_args()
work_directory = WORK_DIRECTORY / "speed"
splits = {
    name: read_dataset(options.data / "rukopys-mini" / name)
    for name in ("train", "val", "val-mixed")
}
real_pages = [page for pages in splits.values() for page in pages]


def generate_pages(page_count, side, min_lines, max_lines):
    generator = PageGenerator(SynthesisAssets(options.data, is_held_out=True))
    rng, directory = np.random.default_rng(0), work_directory / "generated"
    layouts = [each for each in generator.layouts if min_lines <= len(each.labels) <= max_lines]
    pages = (generator.generate_page(rng, side, layout) for layout in layouts[:page_count])
    write_split(directory, pages)
    return read_dataset(directory)


# Each returns the pages, and the pixel count to resize them to.
PAGE_SETS = {
    "val": lambda: (splits["val"], None),
    "val-mixed": lambda: (splits["val-mixed"], None),
    "real-x3": lambda: (real_pages * 3, None),
    "one-page": lambda: (real_pages[10:11], None),
    "sparse-1mp": lambda: (generate_pages(10, 1000, 3, 5), None),
    "dense-1mp": lambda: (generate_pages(10, 1000, 35, 50), None),
    "12mp": lambda: (real_pages[7:], 12e6),
    "48mp": lambda: (real_pages[8:12], 48e6),
    "108mp": lambda: (real_pages[8:10], 108e6),
    "50-pages": lambda: (generate_pages(25, 1400, 10, 30) * 2, None),
    "500-pages": lambda: (generate_pages(25, 1400, 10, 30) * 20, None),
}


def write_page_set(name):
    """Return the directory of the set's images and labels, and its page count."""
    pages, pixel_count = PAGE_SETS[name]()
    directory = work_directory / name
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    rows = []
    for index, page in enumerate(pages):
        scale = (pixel_count / np.prod(page.size)) ** 0.5 if pixel_count else 1
        path = shutil.copy(page.path, directory / f"{index}.jpg")
        if pixel_count:
            size = [int(scale * side) for side in page.size]
            resized = Image.open(path).convert("RGB").resize(size, Image.Resampling.BILINEAR)
            resized.save(path, quality=88)
        regions = [
            asdict(label) | {"bbox": [scale * edge for edge in label.bbox]} for label in page.labels
        ]
        rows.append({"file_name": f"{index}.jpg", "regions": regions})
    write_json_lines(directory / METADATA_NAME, rows)
    return directory, len(pages)


def compare_engines(name):
    directory, page_count = write_page_set(name)
    submission, peers_script = work_directory / "submission.csv", ROOT / "benchmarks" / "peers.py"
    inference = build_command("04_infer.py", "--input", directory, "--output", submission)
    commands = {"rukopys": inference}
    if page_count <= 100:
        commands["rukopys fast"] = [*inference, "--quality=fast"]
    if name == "real-x3":
        commands["rukopys best"] = [*inference, "--quality=best"]
        commands["rukopys, one worker"] = [*inference, "--workers=1"]
    if not options.no_peers:
        commands["Tesseract"] = [sys.executable, peers_script, "tesseract", directory, submission]
    if not options.no_peers and options.rapidocr:
        commands["RapidOCR"] = [options.rapidocr, peers_script, "rapidocr", directory, submission]
    # The engines take turns, so that a change in the machine's load affects all of them.
    measurements, scores = defaultdict(list), defaultdict(str)
    for _ in range(options.rounds * (3 if page_count == 1 else 1)):
        for engine, command in commands.items():
            measurements[engine].append(measure_command(command))
            if name in splits:  # the other sets hold training pages or generated ones
                scores[engine] = f"{rukopys.score(directory, submission)['composite_score']:.3f}"
    for engine, rows in measurements.items():
        seconds, peaks_mb = np.transpose(rows)
        rate = page_count / np.median(seconds)
        print(
            f"| {name} | {engine} | {rate:.2f} | {peaks_mb.max():.0f} | {scores[engine]} |",
            flush=True,
        )


def profile_stages():
    cv2.setNumThreads(0)
    reader = rukopys.Reader.load()
    with disable_parallelism(), cProfile.Profile() as profile:
        pages = [reader.read(page.path) for page in real_pages]
    statistics = pstats.Stats(profile).stats
    for name, function in STAGES.items():
        *_, seconds, _ = statistics[cProfile.label(function.__code__)]
        print(f"{name}: {1000 * seconds / len(pages):.0f} ms a page on one core")
    for export_format in ExportFormat:
        start_time = time.perf_counter()
        for page in pages:
            rukopys.save_pages(page, work_directory / "exports" / "page", export_format)
        seconds = time.perf_counter() - start_time
        print(f"{export_format} export: {1000 * seconds / len(pages):.0f} ms a page")


print("| Pages | Engine | Pages a second | Peak MB | Score |\n|---|---|---|---|---|")
for set_name in options.only or [*PAGE_SETS, "stages"]:
    if set_name == "stages":
        profile_stages()
    else:
        compare_engines(set_name)
