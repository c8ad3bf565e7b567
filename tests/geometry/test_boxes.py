import numpy as np
import pytest

from rukopys.geometry.boxes import compute_iou_matrix, match_boxes


@pytest.mark.parametrize("seed", range(10))
def test_matching_is_one_to_one_and_maximal(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 30, (2, 15, 2))
    truths, predictions = np.concatenate((corners, corners + rng.integers(20, 50, (2, 15, 2))), 2)
    true_indices, predicted_indices, ious = zip(*match_boxes(truths, predictions), strict=True)
    assert len(set(true_indices)) == len(set(predicted_indices)) == len(ious)
    assert list(ious) == sorted(ious, reverse=True) and min(ious) >= 0.5
    unmatched = np.delete(truths, true_indices, 0), np.delete(predictions, predicted_indices, 0)
    assert (compute_iou_matrix(*unmatched) < 0.5).all()
