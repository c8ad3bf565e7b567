"""Train each recognizer architecture from random weights on clean print, and test on new lines."""

import subprocess
from dataclasses import replace

import numpy as np
from common import WORK_DIRECTORY, build_command, create_parser, remove_int8_exports
from PIL import Image

from rukopys import Reader, normalize_text
from rukopys.decoding.ctc import decode_greedy
from rukopys.files import write_file
from rukopys.lines.centerline import estimate_line_candidates
from rukopys.lines.crops import ImageLine
from rukopys.models.manifest import Manifest
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.fonts import FontRenderer
from rukopys.synthesis.ink import rasterize_drawing
from rukopys.synthesis.texts import TextSampler
from rukopys.synthesis.typesetting import typeset_prose
from rukopys.text.error_rates import compute_error_rates

NETWORKS = {
    "compact": ["--preset=compact"],
    "crnn": ["--preset=crnn"],
    "conformer with decoder, width 96": [
        "--preset=compact",
        "--set=recognizer.decoder_layers=3",
        "--set=recognizer.width=96",
    ],
    "full": ["--preset=full"],
}
parser = create_parser(__doc__)
parser.add_argument("--minutes", type=float, default=1.5)
parser.add_argument("--only", choices=NETWORKS)
options = parser.parse_args()
assets, rng = SynthesisAssets(options.data), np.random.default_rng(0)
work_directory, text_sampler = WORK_DIRECTORY / "learning", TextSampler(assets)
[font] = [font for font in assets.fonts if font.family == "PT Mono"]


def generate_printed_line():
    renderer = FontRenderer(rng, font, is_printed=True)
    text = ""
    while not text:
        text = text_sampler.sample_prose(rng, 14).replace("~~", "").lower()
    drawing = typeset_prose(text, renderer, rng)
    raster = rasterize_drawing(drawing, replace(renderer.style, stretch=1), rng)
    return 255 - raster.coverage[25:-20], normalize_text(text)


def read_test_lines(model_directory, device, line_count):
    recognizer = Reader.load(model_directory, device=device).recognizer
    readings = (decode_greedy(each) for each in recognizer.predict_lines(test_lines[:line_count]))
    return [normalize_text(recognizer.alphabet.decode(each.classes)) for each in readings]


for split, line_count in {"train": 1500, "val": 30}.items():
    for index in range(line_count):
        gray, text = generate_printed_line()
        write_file(work_directory / "lines" / split / f"{index}.gt.txt", text)
        Image.fromarray(gray).save(work_directory / "lines" / split / f"{index}.png")
test_images, test_texts = zip(*(generate_printed_line() for _ in range(200)), strict=True)
test_lines = [ImageLine(gray, next(estimate_line_candidates(gray))) for gray in test_images]

for index, (name, architecture_options) in enumerate(NETWORKS.items()):
    if options.only not in (None, name):
        continue
    model_directory = work_directory / str(index)
    command = build_command(
        "03a_train_recognizer.py",
        f"--data={work_directory / 'lines'}",
        f"--output={model_directory}",
        f"--minutes={options.minutes}",
        "--threads=1",
        "--keep-last",
        *architecture_options,
    )
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    remove_int8_exports(model_directory)
    line_count = 5 if name == "full" else len(test_lines)
    onnx_texts = read_test_lines(model_directory, "onnx", line_count)
    torch_texts = read_test_lines(model_directory, "cpu", line_count)
    cer = compute_error_rates(list(zip(test_texts, onnx_texts, strict=False)))["cer"]
    run = Manifest.read(model_directory, "recognizer").training_runs[-1]
    losses = [round(point["loss"], 2) for point in run["curve"][1:]]
    print(
        f"{name}: {run['steps']} steps, loss {losses}, CER {cer:.4f}, "
        f"same on torch: {onnx_texts == torch_texts}",
        flush=True,
    )
