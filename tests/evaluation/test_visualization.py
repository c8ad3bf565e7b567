import pytest
from PIL import Image
from support import LETTER, run_command


@pytest.mark.parametrize(
    ("method", "specific_stages"),
    [("watershed", {"markers"}), ("graph", {"points", "links", "fragments"})],
)
def test_each_stage_is_drawn(tmp_path, method, specific_stages):
    run_command("stages", LETTER, "--output", tmp_path, "--line-method", method)
    images = {path.suffixes[0][1:]: Image.open(path).tobytes() for path in tmp_path.iterdir()}
    assert set(images) == {"maps", "masks", "boxes", "crops"} | specific_stages
    assert len(set(images.values())) == len(images)
