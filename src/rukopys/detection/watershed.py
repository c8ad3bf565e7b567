"""Labeling lines by watershed, with confident centerline fragments as the markers."""

import cv2
import numpy as np

from rukopys.arrays import LabelMap
from rukopys.detection.fragments import merge_fragments
from rukopys.detection.maps import SEPARATOR_THRESHOLD, DetectorMaps

_MARKER_THRESHOLD, _BAND_THRESHOLD = 0.55, 0.25  # centerline probabilities
_MIN_MARKER_AREA = 3  # map pixels


def find_markers(maps: DetectorMaps) -> LabelMap:
    """Label the confident fragments. Those that continue each other share a label."""
    is_confident = (maps.centerline > _MARKER_THRESHOLD) & (maps.separator < SEPARATOR_THRESHOLD)
    _, label_map = cv2.connectedComponents(is_confident.view(np.uint8), connectivity=4)
    labels = label_map[is_confident]
    label_map[is_confident] = labels * (np.bincount(labels)[labels] >= _MIN_MARKER_AREA)
    return merge_fragments(label_map, maps)


def label_lines_by_watershed(maps: DetectorMaps) -> LabelMap:
    """Return each line's label at the pixels of its centerline band."""
    is_band = maps.centerline > _BAND_THRESHOLD
    elevation = (1 - maps.centerline + 0.2 * maps.separator).clip(0, 1) * 127
    # OpenCV floods by the difference between adjacent pixels. With signs that alternate in a
    # checkerboard pattern, that difference is the sum of their elevations.
    elevation[::2, ::2] *= -1
    elevation[1::2, 1::2] *= -1
    relief = cv2.cvtColor(np.pad(elevation + 128, 1).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    markers = find_markers(maps)
    background_label = markers.max() + 1
    markers[cv2.dilate(is_band.view(np.uint8), np.ones((3, 3), np.uint8)) == 0] = background_label
    label_map = cv2.watershed(relief, np.pad(markers, 1))[1:-1, 1:-1]
    return label_map * (is_band & (label_map > 0) & (label_map != background_label))
