import numpy as np
import pytest

from rukopys.datasets.samples import PageSample, RegionAnnotation
from rukopys.detection.fragments import measure_fragments
from rukopys.detection.graph import label_lines_by_graph
from rukopys.detection.maps import DetectorMaps
from rukopys.detection.watershed import label_lines_by_watershed
from rukopys.models.detector_channels import ATTRIBUTE_COUNT
from rukopys.training.data.detector_targets import draw_targets


@pytest.mark.parametrize("label_lines", [label_lines_by_watershed, label_lines_by_graph])
@pytest.mark.parametrize("seed", range(4))
def test_target_maps_give_the_lines_back(label_lines, seed):
    rng = np.random.default_rng(seed)
    slope = rng.uniform(-0.1, 0.1)
    columns = np.linspace(20, rng.uniform(80, 280), 8), np.linspace(320, rng.uniform(400, 600), 8)
    expected = [np.c_[xs, y + slope * xs] for y in range(80, 300, 28) for xs in columns]
    annotations = [RegionAnnotation("handwritten", "", points, 10) for points in expected]
    targets = draw_targets(PageSample(np.zeros((384, 640, 3), np.uint8), annotations))
    centerline, separator = targets.lines[:2] / np.float32(255)
    maps = DetectorMaps(centerline, separator, np.zeros((ATTRIBUTE_COUNT, 96, 160)), 1)
    actual = [2 * each.centerline + 0.5 for each in measure_fragments(label_lines(maps), maps)]
    assert len(actual) == len(expected)
    for points in expected:
        assert min(np.abs(other[[0, -1]] - points[[0, -1]]).max() for other in actual) < 6
