import io
import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support import (
    FORMAT_1,
    LESSON,
    LETTER,
    compute_cer,
    get_true_text,
    run_command,
    save_book,
)

import rukopys
from rukopys.augmentation.degradation import draw_ruling
from rukopys.models.manifest import BUNDLED_MODEL, LARGE_RECOGNIZER, list_model_files


def run_python(code, *arguments):
    return subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)


def test_reading_prints_the_text_without_torch():
    code = "import sys, rukopys; rukopys.Reader.load().read(sys.argv[1]); print(*sys.modules)"
    assert "torch" not in run_python(code, LETTER).split()
    assert compute_cer(get_true_text(LETTER), run_command("read", LETTER).stdout.strip()) < 0.06


def test_reading_changes_no_process_wide_setting():
    code = """
import sys, warnings, cv2, torch, PIL.Image, safetensors.torch, scipy.ndimage
def get_settings():
    return cv2.getNumThreads(), torch.get_num_threads(), list(warnings.filters)
before = get_settings()
import rukopys
rukopys.Reader.load(quality="fast", device="cpu").read(sys.argv[1])
print(get_settings() == before)
"""
    assert run_python(code, LESSON) == "True\n"


def test_torch_reads_what_onnx_reads(letter):
    assert compute_cer(letter.text, rukopys.Reader.load(device="cpu").read(LETTER).text) < 0.02


@pytest.mark.parametrize("convert", [bytes, bytearray, io.BytesIO])
def test_bytes_and_files_read_as_their_path(reader, letter, convert):
    assert reader.read(convert(LETTER.read_bytes())) == letter


@pytest.mark.parametrize("suffix", [".pdf", ".tif"])
def test_read_pages_iterates_over_a_book(reader, tmp_path, suffix):
    with save_book(tmp_path / f"book{suffix}", [LETTER, LESSON]).open("rb") as file:
        pages = reader.read_pages(file)
    for image, page in zip((LETTER, LESSON), pages, strict=True):
        assert compute_cer(get_true_text(image), page.text) < 0.08
    with pytest.raises(rukopys.InputError, match="there is no page 3"):
        reader.read(tmp_path / f"book{suffix}", page=3)


def test_page_pickles_with_its_image(letter):
    with ProcessPoolExecutor(1) as pool:
        page = pool.submit(pickle.loads, pickle.dumps(letter)).result()
    assert page == letter and page._repr_html_() == letter._repr_html_()


def test_reader_repr_is_one_line(reader):
    assert repr(reader).startswith("Reader(model=") and "quality='balanced'" in repr(reader)
    assert len(repr(reader).splitlines()) == 1


@pytest.mark.parametrize("seed", range(5))
def test_blank_paper_has_no_regions(reader, seed):
    ruling = draw_ruling((1600, 1200), np.random.default_rng(seed), 60, 0, 18)
    assert reader.read(250 - ruling // 3 * bool(seed)).regions == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (5000, 3)])
def test_degenerate_image_has_no_text(reader, shape):
    assert reader.read(np.full(shape, 200, np.uint8)).regions == []
    assert reader.recognize([np.full(shape, 200, np.uint8)])[0].text == ""


def test_line_crops_are_recognized(reader, tmp_path):
    page = reader.read(LESSON)
    crops = [Image.open(LESSON).crop(region.bbox) for region in page.regions]
    assert compute_cer(page.text, "\n".join(line.text for line in reader.recognize(crops))) < 0.1
    crops[2].save(tmp_path / "line.png")
    output = run_command("read", "--lines", tmp_path / "line.png").stdout
    assert compute_cer(page.regions[2].text, output) < 0.15


@pytest.mark.parametrize(
    "image", ["line.png", LETTER, b"bytes", Image.new("L", (9, 9)), np.zeros((9, 9, 3), np.uint8)]
)
def test_recognize_asks_for_a_list(reader, image):
    with pytest.raises(rukopys.InputError, match="expects a list of images"):
        reader.recognize(image)


def test_only_best_uses_the_large_recognizer(tmp_path):
    model = shutil.copytree(FORMAT_1 / "model-conformer", tmp_path / "model")
    for path in list_model_files(FORMAT_1 / "model-crnn", ["recognizer"]):
        shutil.copy(path, model / path.name.replace("recognizer", LARGE_RECOGNIZER))
    readers = (rukopys.Reader.load(model, quality) for quality in ("fast", "balanced", "best"))
    assert [reader.recognizer.crop_height for reader in readers] == [40, 40, 32]


def test_default_read_opens_at_most_18_megabytes():
    paths = [path for path in BUNDLED_MODEL.iterdir() if LARGE_RECOGNIZER not in path.name]
    torch_weights = {"detector.safetensors", "recognizer.safetensors"}
    assert sum(path.stat().st_size for path in paths if path.name not in torch_weights) < 18e6


def test_damaged_model_file_is_named(tmp_path):
    model = shutil.copytree(FORMAT_1 / "model-conformer", tmp_path / "model")
    (model / "detector-int8.onnx").write_bytes(b"damaged")
    result = run_command("read", LETTER, LESSON, "--model", model, "--device=onnx", exit_code=1)
    assert result.stderr == f"{model / 'detector-int8.onnx'}: missing or damaged\n"


@pytest.mark.parametrize("name", ["detector.json", "recognizer.json", "decoding.json"])
def test_newer_format_is_reported(tmp_path, name):
    model = shutil.copytree(FORMAT_1 / "model-conformer", tmp_path / "model")
    (model / name).write_text(json.dumps({"format": 99}))
    with pytest.raises(rukopys.InputError, match=f"{name}: format 99 needs a newer rukopys"):
        rukopys.Reader.load(model)
