"""Labeling lines as connected components of a graph of centerline ridge points."""

from dataclasses import dataclass

import cv2
import numpy as np

from rukopys.arrays import IntArray, LabelMap
from rukopys.detection.fragments import merge_fragments
from rukopys.detection.maps import SEPARATOR_THRESHOLD, DetectorMaps

_COLUMN_STRIDE = 2  # map pixels between points
_MAX_EDGE_LENGTH, _MAX_EDGE_RISE = 7.0, 2.0  # map pixels
_MAX_EDGE_SLOPE = 0.6


@dataclass(frozen=True)
class RidgeGraph:
    """(points, 2) map coordinates, (edges, 2) point indices, and each point's component label."""

    points: IntArray
    edges: IntArray
    labels: IntArray


def build_ridge_graph(maps: DetectorMaps) -> RidgeGraph:
    # SciPy is slow to import, and the default line method does not need it.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    columns = cv2.GaussianBlur(maps.centerline, (3, 3), 0)[:, ::_COLUMN_STRIDE]
    is_peak = (columns > 0.4) & (columns >= cv2.dilate(columns, np.ones((5, 1), np.uint8)))
    points = np.argwhere(is_peak)[:, ::-1] * np.array([_COLUMN_STRIDE, 1])
    pairs = KDTree(points).query_pairs(_MAX_EDGE_LENGTH, output_type="ndarray")
    starts, ends = points[pairs[:, 0]], points[pairs[:, 1]]
    dx, dy = np.abs(ends - starts).T
    is_aligned = dy <= np.minimum(_MAX_EDGE_RISE, np.maximum(1, _MAX_EDGE_SLOPE * dx))
    samples = np.linspace(starts, ends, 5).round().astype(int)
    separator = maps.separator[samples[..., 1], samples[..., 0]].max(axis=0)
    edges = pairs[is_aligned & (separator < SEPARATOR_THRESHOLD)]
    adjacency = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(points),) * 2)
    return RidgeGraph(points, edges, connected_components(adjacency, directed=False)[1] + 1)


def label_lines_by_graph(maps: DetectorMaps) -> LabelMap:
    """Return each line's label along its edges."""
    graph = build_ridge_graph(maps)
    label_map = np.zeros(maps.centerline.shape, np.int32)
    for first, second in graph.edges.tolist():
        ends = graph.points[first].tolist(), graph.points[second].tolist()
        cv2.line(label_map, *ends, int(graph.labels[first]))
    label_map[maps.centerline <= 0.05] = 0
    return merge_fragments(label_map, maps)
