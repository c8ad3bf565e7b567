import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from support import generate_page, run_command

from rukopys import Reader
from rukopys.datasets.strips import read_strip_pack
from rukopys.models.architectures.packing import Packing
from rukopys.models.architectures.storage import load_network
from rukopys.models.manifest import BUNDLED_MODEL, LARGE_RECOGNIZER, SMALL_RECOGNIZER, Manifest
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.text.alphabet import Alphabet
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext
from rukopys.training.data import mixture
from rukopys.training.data.line_batches import LineBatcher, RowLayout
from rukopys.training.presets import PRESETS
from rukopys.training.stages import recognizer

INKML = """<ink xmlns="http://www.w3.org/2003/InkML"><annotation type="truth">{}</annotation>
<trace>0 0, 1 30</trace><trace>10 15, 30 15</trace><trace>20 5, 20 25</trace>
<trace>40 0, 41 30</trace>
</ink>"""


@pytest.fixture(scope="module")
def materials(tmp_path_factory):
    """Each public source in its published layout, converted by the documented command."""
    directory = tmp_path_factory.mktemp("sources")
    for name in ("words/train", "gnhk/train", "gnhk/test", "crohme/train", "crohme/Test2016_INKML"):
        (directory / name).mkdir(parents=True)
    words = ["писали", "историки", "силуэт"]
    page = generate_page(words, "ru")
    for index, line in enumerate(page.annotations):
        Image.fromarray(page.rgb).crop(line.box.tolist()).save(
            directory / f"words/train/aa{index}.png"
        )
    rows = "".join(f"aa{index}.png\t{word}\r\n" for index, word in enumerate(words))
    (directory / "words/train.tsv").write_text(rows + "\r\n", encoding="utf-8-sig")
    page = generate_page(["morning", "%math%"], "en")
    polygons = [
        dict(
            zip(
                ["x0", "y0", "x1", "y1", "x2", "y2", "x3", "y3"],
                line.box[[0, 1, 2, 1, 2, 3, 0, 3]],
                strict=True,
            )
        )
        for line in page.annotations
    ]
    labels = [
        {"text": text, "polygon": polygon, "line_idx": index, "type": "H"}
        for index, (text, polygon) in enumerate(zip(["morning", "%math%"], polygons, strict=True))
    ]
    for split in ("train", "test"):
        Image.fromarray(page.rgb).save(directory / f"gnhk/{split}/eng_1.JPG")
        (directory / f"gnhk/{split}/eng_1.json").write_text(json.dumps(labels))
    for name, latex in {
        "train/a": r"$\frac{1}{2}+x^{n+1}$",
        "train/b": "a+b+c",
        "Test2016_INKML/c": "a+b+c",
    }.items():
        (directory / f"crohme/{name}.inkml").write_text(INKML.format(latex))
    (directory / "crohme/train/empty.inkml").touch()
    sources = "--cyrillic=words", "--gnhk=gnhk", "--crohme=crohme"
    run_command("00_prepare_data.py", "--materials=materials", *sources, cwd=directory)
    return directory / "materials"


def test_public_sources_become_packs_without_their_test_sets(materials):
    texts = {
        path.name: [strip.text for strip in read_strip_pack(path)]
        for path in materials.glob("strips/*")
    }
    assert texts == {
        "cyrillic-words": ["писали", "историки", "силуэт"],
        "gnhk": ["тоrпіпд"],
        "crohme": ["1/2 + х^n+1"],
    }
    assert len(list(materials.glob("gnhk/page-samples/*.webp"))) == 1


def create_batcher(materials, cache_directory):
    assets, manifest = SynthesisAssets(materials), Manifest.read(BUNDLED_MODEL, "recognizer")
    sources = (
        mixture.build_generated_sources(assets, True, 1)
        + mixture.build_pack_sources(assets, cache_directory)[0]
    )
    layout = RowLayout(4, 240, 4, 40, 4)
    return LineBatcher(sources, Alphabet(manifest.alphabet), manifest.config["domains"], layout)


def test_batches_have_one_shape_and_every_source(materials, tmp_path):
    batcher, texts = create_batcher(materials, tmp_path), {}
    for batch, _ in zip(
        batcher.generate_batches(np.random.default_rng(0)), range(15), strict=False
    ):
        assert batch["strips"].shape == (4, 1, 56, 1152) and batch["is_valid"].mean() > 0.7
        for classes, weights in zip(batch["targets"], batch["domains"], strict=True):
            domain = batcher.domains[weights.argmax()] if weights.any() else ""
            texts[domain] = texts.get(domain, "") + batcher.alphabet.decode(filter(None, classes))
    assert texts.keys() == {"", *batcher.domains}
    assert "і" in texts["edited"] and "і" not in texts["russian"]


def test_packed_line_gives_the_output_of_its_own_crop():
    network, generator = load_network(BUNDLED_MODEL, "recognizer"), torch.Generator().manual_seed(0)
    crops = torch.rand(2, 1, 40, 160, generator=generator)
    crops[..., :16] = crops[..., -16:] = 0
    row = torch.cat((crops[:1], torch.zeros(1, 1, 40, 16), crops[1:]), 3)
    frames = torch.arange(84)
    packing = Packing(
        (frames[None] > 41).long(),
        (frames[None] < 40) | (frames[None] > 43),
        torch.stack((frames[:40], frames[44:])),
    )
    domains = torch.eye(4)[:2]
    with torch.no_grad():
        for packed, separate in zip(
            network(row, domains, None, packing), network(crops, domains), strict=True
        ):
            assert packed.exp() == pytest.approx(separate.exp(), abs=0.1)


def test_large_recognizer_teaches_the_others(dataset, tmp_path, monkeypatch):
    tiny = {"channels": (4, 4, 4, 4, 4), "width": 32, "blocks": 2, "heads": 2}
    for name in ("recognizer", SMALL_RECOGNIZER, LARGE_RECOGNIZER):
        manifest = PRESETS["standard"][name]
        monkeypatch.setitem(
            PRESETS["standard"], name, replace(manifest, config=manifest.config | tiny)
        )
    monkeypatch.setattr(recognizer, "export_onnx", lambda *_: None)
    context = TrainingContext(
        dataset, tmp_path / "model", preset="standard", cache_directory=tmp_path
    )
    config = TrainingConfig(epochs=8, batch_lines=6, validation_count=3, keeps_last=True)
    recognizer.train_component(context, recognizer.prepare_manifest(context), config)
    [run] = Manifest.read(tmp_path / "model", LARGE_RECOGNIZER).training_runs
    assert run["curve"][-1]["loss"] < run["curve"][1]["loss"]
    assert {f"{SMALL_RECOGNIZER}_cer", f"{LARGE_RECOGNIZER}_cer"} <= run["best"].keys()
    assert Reader.load(tmp_path / "model", "best", "cpu").recognizer.domains


def test_new_language_needs_only_text(tmp_path):
    (tmp_path / "materials" / "corpora").mkdir(parents=True)
    text = "ako sa dnes mas, moj dobry priatel z hor? pridem zajtra rano a donesiem ti knihu.\n"
    (tmp_path / "materials/corpora/sk-letters.txt").write_text(text * 50)
    options = "--materials=materials", "--language=sk", "--data=generated"
    run_command("00_prepare_data.py", *options, "--generate=2", cwd=tmp_path)
    run_command("03b_train_lm.py", *options, "--output=model", cwd=tmp_path)
    profile = json.loads((tmp_path / "model/languages/sk/profile.json").read_bytes())
    assert (
        set(profile["letters"]) == set(filter(str.isalpha, text))
        and not profile["is_right_to_left"]
    )
    lines = ["pridem zajtra rano a donesiem", "ti knihu, moj dobry priatel"]
    page = Reader.load(tmp_path / "model", language="sk").read(generate_page(lines, "en").rgb)
    assert page.language == "sk" and "priatel" in page.text
