"""Images of each stage of reading a page, to locate an error."""

import cv2
import numpy as np
from numpy.typing import NDArray

from rukopys.arrays import FloatArray, GrayImage, RgbImage
from rukopys.detection.detector import DetectionResult
from rukopys.detection.graph import build_ridge_graph
from rukopys.detection.maps import DetectorMaps
from rukopys.detection.watershed import find_markers
from rukopys.geometry.text_line import TextLine
from rukopys.imaging.loading import ImageSource, load_image
from rukopys.imaging.operations import resize_image
from rukopys.models.detector_channels import LINE_STRIDE
from rukopys.options import LineMethod
from rukopys.reader.reader import Reader

_PALETTE = np.random.default_rng(0).integers(0, 220, (97, 3), np.uint8)
_RED, _GREEN, _BLUE = (220, 30, 30), (0, 160, 60), (20, 100, 200)


def draw_stages(reader: Reader, source: ImageSource, page_number: int = 1) -> dict[str, RgbImage]:
    """Return an image for each stage by name, in the orientation in which the page was read."""
    candidate = reader.find_orientation(load_image(source, page_number))
    maps = candidate.detections.maps
    page = resize_image(candidate.image.rgb, maps.scale)
    is_graph = reader.detector.line_method == LineMethod.GRAPH
    return {
        "maps": _blend_map(_blend_map(page, maps.centerline, _RED), maps.separator, _GREEN),
        **(_draw_graph(page, maps) if is_graph else {"markers": _draw_markers(page, maps)}),
        "masks": _draw_masks(page, [item.line.scale(maps.scale) for item in candidate.lines]),
        "boxes": _draw_boxes(page, candidate.detections),
        "crops": _stack_crops(candidate.transcriber.recognizer.crop_lines(candidate.lines)),
    }


def _draw_graph(page: RgbImage, maps: DetectorMaps) -> dict[str, RgbImage]:
    graph = build_ridge_graph(maps)
    points = (graph.points * LINE_STRIDE).tolist()
    images = {name: page.copy() for name in ("points", "links", "fragments")}
    for point in points:
        cv2.circle(images["points"], point, 1, _RED, -1)
    for first, second in graph.edges:
        ends = points[first], points[second]
        cv2.line(images["links"], *ends, _RED)
        cv2.line(images["fragments"], *ends, _get_color(graph.labels[first]), 3)
    return images


def _draw_markers(page: RgbImage, maps: DetectorMaps) -> RgbImage:
    markers = _upsample_map(find_markers(maps), page)
    return np.where(markers[..., None] > 0, _PALETTE[markers % len(_PALETTE)], page)


def _draw_masks(page: RgbImage, lines: list[TextLine]) -> RgbImage:
    for index, line in enumerate(lines):
        assert line.mask_extents is not None
        (xs, ys), (above, below) = line.centerline.T, line.mask_extents.T
        outline = np.r_[np.c_[xs, ys - above], np.c_[xs, ys + below][::-1]].astype(np.int32)
        filled = cv2.fillPoly(page.copy(), [outline], _get_color(index))
        page = cv2.addWeighted(filled, 0.3, page, 0.7, 0)
    return page


def _draw_boxes(page: RgbImage, detections: DetectionResult) -> RgbImage:
    image = page.copy()
    for index, box in enumerate(detections.boxes):
        corners = (box * detections.maps.scale).astype(int).tolist()
        color = _BLUE if index < len(detections.lines) else _RED
        cv2.rectangle(image, corners[:2], corners[2:], color)
    return image


def _stack_crops(crops: list[GrayImage]) -> RgbImage:
    crops = crops or [np.zeros((8, 8), np.uint8)]
    width = max(crop.shape[1] for crop in crops)
    rows = [
        np.pad(crop, ((0, 2), (0, width - crop.shape[1])), constant_values=60) for crop in crops
    ]
    return cv2.cvtColor(255 - np.vstack(rows), cv2.COLOR_GRAY2RGB)


def _blend_map(page: RgbImage, probabilities: FloatArray, color: tuple[int, ...]) -> RgbImage:
    opacity = 0.6 * _upsample_map(probabilities, page)[..., None]
    return (page * (1 - opacity) + opacity * np.array(color)).astype(np.uint8)


def _upsample_map[Value: np.generic](values: NDArray[Value], page: RgbImage) -> NDArray[Value]:
    return values.repeat(LINE_STRIDE, 0).repeat(LINE_STRIDE, 1)[: len(page), : page.shape[1]]


def _get_color(index: int) -> list[int]:
    return _PALETTE[index % len(_PALETTE)].tolist()
