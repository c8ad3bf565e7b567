import shutil

import numpy as np
import pytest
from support import SHARED, needs_shared

from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.lines import LineGenerator
from rukopys.synthesis.pages import PageGenerator


@pytest.mark.parametrize("directory", [None, pytest.param(SHARED / "data", marks=needs_shared)])
def test_seed_determines_lines_and_pages(directory):
    assets = SynthesisAssets(directory)
    lines, pages = LineGenerator(assets), PageGenerator(assets)
    for seed in range(30):
        first, second = (lines.generate_line(np.random.default_rng(seed)) for _ in range(2))
        assert first.text == second.text != "" and np.array_equal(first.gray, second.gray)
    first, second = (pages.generate_page(np.random.default_rng(0), 600) for _ in range(2))
    assert first.annotations and np.array_equal(first.rgb, second.rgb)


@needs_shared
@pytest.mark.parametrize("has_index", [True, False])
def test_held_out_fonts_are_excluded_from_training(tmp_path, has_index):
    (tmp_path / "fonts" / "handwriting").mkdir(parents=True)
    for index, path in enumerate(sorted((SHARED / "data" / "fonts").rglob("*.[ot]tf"))):
        shutil.copyfile(path, tmp_path / "fonts" / "handwriting" / f"{index}{path.suffix}")
    directory = SHARED / "data" if has_index else tmp_path
    trained, held_out = (
        {font.family for font in SynthesisAssets(directory, is_held_out).fonts}
        for is_held_out in (False, True)
    )
    assert len(trained) > 20 and held_out - trained == {"Bad Script", "Pacifico", "Pangolin"}


@needs_shared
def test_held_out_writers_are_excluded_from_training():
    trained, held_out = (SynthesisAssets(SHARED / "data", flag) for flag in (False, True))
    assert held_out.recorded_glyphs
    assert len(trained.recorded_glyphs) + len(held_out.recorded_glyphs) == 37
