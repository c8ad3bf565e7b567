"""Train a Conformer with an attention decoder on generated lines, and compare ways to decode."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
from common import WORK_DIRECTORY, build_command, create_parser

from rukopys import Reader
from rukopys.decoding.scorer_weights import ScorerWeights
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.lines import LineGenerator
from rukopys.text.error_rates import compute_error_rates

parser = create_parser(f"{__doc__} Unknown options go to 03a_train_recognizer.py.")
parser.add_argument("--minutes", type=float, default=30)
parser.add_argument("--model", help="measure this model, and train none")
options, training_options = parser.parse_known_args()
if not (model_directory := options.model):
    shutil.rmtree(model_directory := WORK_DIRECTORY / "joint", ignore_errors=True)
    sources = f"--data={options.data / 'rukopys-mini'}", f"--materials={options.data}"
    shape = "--preset=compact", "--set=recognizer.decoder_layers=2", "--set=recognizer.width=96"
    run = f"--output={model_directory}", f"--minutes={options.minutes}", "--keep-last"
    command = build_command("03a_train_recognizer.py", *sources, *shape, *run, *training_options)
    subprocess.run(command, check=True)

generator = LineGenerator(SynthesisAssets(options.data, is_held_out=True))
rng = np.random.default_rng(0)
samples = [generator.generate_line(rng) for _ in range(400)]
samples = [sample for sample in samples if sample.type != "formula"]
transcriber = Reader.load(model_directory, language="uk").transcriber
outputs, alphabet = transcriber.recognizer.predict_lines(samples), transcriber.recognizer.alphabet
for language, bonus in ((0, 0), (0.8, 1.8)):
    for attention in (0, 0.25, 0.5, 1, 1.5):
        weights = ScorerWeights(language, attention, bonus + 0.5 * attention)
        decoder = replace(transcriber.decoder, weights=weights)
        texts = [
            alphabet.decode(line.best.classes).strip() for line in decoder.decode_lines([outputs])
        ]
        cer = compute_error_rates(
            [(sample.text, text) for sample, text in zip(samples, texts, strict=True)]
        )["cer"]
        print(
            f"{len(samples)} lines, language {language}, attention {attention}: CER {cer:.4f}",
            flush=True,
        )
