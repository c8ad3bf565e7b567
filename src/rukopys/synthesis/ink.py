"""Rasterizing a drawing on a straight baseline."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from rukopys.arrays import FloatArray, GrayImage, Points
from rukopys.augmentation.noise import distort_elastically
from rukopys.geometry.text_line import measure_ink_band
from rukopys.synthesis.drawing import BITMAP_X_HEIGHT, Drawing, GlyphBitmap, WritingStyle

_ASCENT, _DESCENT, _SIDE_MARGIN = 3.2, 2.0, 2.2  # the canvas around the baseline, in x-heights
_MIN_RASTER_X_HEIGHT = 15  # pixels; smaller text is downscaled, which keeps its strokes thin
_SAMPLES_PER_SEGMENT = 3
_SEGMENT_PARAMETERS = np.arange(_SAMPLES_PER_SEGMENT)[:, None] / _SAMPLES_PER_SEGMENT
_CATMULL_ROM_BASIS = (_SEGMENT_PARAMETERS ** np.arange(4)) @ (
    np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
)


@dataclass(frozen=True)
class RasterLine:
    """`coverage` is from 0 to 255. The other fields are measured from its ink, in pixels."""

    coverage: GrayImage
    center_y: float
    x_height: float
    left: int
    right: int

    @property
    def width(self) -> int:
        return self.right - self.left


def rasterize_drawing(
    drawing: Drawing, style: WritingStyle, rng: Generator, x_height: float = BITMAP_X_HEIGHT
) -> RasterLine:
    """`x_height` is in pixels."""
    if x_height < _MIN_RASTER_X_HEIGHT:
        large = rasterize_drawing(drawing, style, rng, _MIN_RASTER_X_HEIGHT)
        return _downscale_line(large, x_height / _MIN_RASTER_X_HEIGHT)
    width = drawing.width * style.stretch + 2 * _SIDE_MARGIN
    shape = int((_ASCENT + _DESCENT) * x_height), int(width * x_height)
    to_pixels = x_height * np.array(
        [[style.stretch, style.slant, _SIDE_MARGIN - style.slant / 2], [0, -1, _ASCENT]]
    )
    coverage: GrayImage = np.zeros(shape, np.uint8)
    if drawing.strokes:
        coverage = _rasterize_strokes(drawing.strokes, style, to_pixels, shape, rng)
    if drawing.bitmaps:
        coverage = np.maximum(coverage, _rasterize_bitmaps(drawing, style, to_pixels, shape, rng))
    row_profile = cv2.reduce(coverage, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    center_y, band_height = measure_ink_band(row_profile)
    left, _, ink_width, _ = cv2.boundingRect((coverage > 60).view(np.uint8))
    # A stacked fraction has a tall ink band. Unclipped, it would make the crop's digits tiny.
    band_height = float(np.clip(band_height, 0.85 * x_height, 1.6 * x_height))
    return RasterLine(coverage, center_y, band_height, left, left + max(ink_width, 2))


def overlay_coverage(canvas: GrayImage, coverage: GrayImage, x: int, y: int) -> None:
    """Add `coverage` in place, with its top left corner at (x, y), clipped to `canvas`."""
    coverage = coverage[max(0, -y) :, max(0, -x) :]
    x, y = max(0, x), max(0, y)
    target = canvas[y : y + coverage.shape[0], x : x + coverage.shape[1]]
    np.maximum(target, coverage[: target.shape[0], : target.shape[1]], out=target)


def _downscale_line(line: RasterLine, scale: float) -> RasterLine:
    coverage = cv2.resize(line.coverage, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    left, right = int(line.left * scale), int(line.right * scale) + 2
    return RasterLine(coverage, line.center_y * scale, line.x_height * scale, left, right)


def _rasterize_strokes(
    strokes: list[Points],
    style: WritingStyle,
    to_pixels: FloatArray,
    shape: tuple[int, int],
    rng: Generator,
) -> GrayImage:
    # Repeated end points keep the spline and the smoothing from connecting adjacent strokes.
    padding = 3
    point_counts = np.array([len(stroke) for stroke in strokes])
    repeats = np.ones(point_counts.sum(), int)
    repeats[np.cumsum(point_counts) - 1] += padding
    repeats[np.cumsum(point_counts) - point_counts] += padding
    controls = np.repeat(_jitter_points(np.concatenate(strokes), style, rng), repeats, axis=0)
    windows = np.lib.stride_tricks.sliding_window_view(controls, 4, axis=0)
    path = (windows @ _CATMULL_ROM_BASIS.T).transpose(0, 2, 1).reshape(-1, 2)
    if style.smoothing:
        taps = np.arange(-5, 6)
        for axis, (lag, max_sigma) in enumerate(((style.axis_lag, 3.0), (0, 1.7))):
            kernel = np.exp(-0.5 * ((taps - lag) / (0.45 + max_sigma * style.smoothing)) ** 2)
            padded = np.pad(path[:, axis], 5, mode="edge")
            path[:, axis] = np.convolve(padded, kernel / kernel.sum(), "valid")
    fixed_point = np.rint((path @ to_pixels[:, :2].T + to_pixels[:, 2]) * 16).astype(np.int32)
    starts = np.cumsum(point_counts + 2 * padding) - point_counts - padding
    polylines = [
        fixed_point[(start - 2) * _SAMPLES_PER_SEGMENT : (end - 1) * _SAMPLES_PER_SEGMENT + 1]
        for start, end in zip(starts, starts + point_counts, strict=True)
    ]
    canvas = np.zeros(shape, np.uint8)
    cv2.polylines(canvas, polylines, False, 255, 1, cv2.LINE_AA, 4)
    # Blurring a hairline and raising its gain is faster than a thick line, and darkens crossings.
    stroke_width = style.stroke_width * -to_pixels[1, 1]
    x_sigma, y_sigma = np.maximum(0.36 * stroke_width * np.exp(rng.normal(0, 0.15, 2)), 0.4)
    blurred = cv2.GaussianBlur(canvas, (0, 0), x_sigma, sigmaY=y_sigma)
    return cv2.convertScaleAbs(blurred, alpha=max(1.0, 0.85 * stroke_width))


def _jitter_points(points: Points, style: WritingStyle, rng: Generator) -> Points:
    """Let size, slant and baseline drift along the line, and add a small tremor."""
    xs, ys = points.T
    knots = np.arange(-2, xs.max() + 4, 2.0)
    drifts = rng.normal(0, style.jitter, (3, len(knots))) * np.array([[0.1], [0.12], [0.07]])
    growth, slant, rise = (np.interp(xs, knots, drift) for drift in drifts)
    tremor = np.sin(points @ rng.normal(0, 6, (2, 2))) * 0.035 * style.jitter
    return np.c_[xs + slant * (ys - 0.5), ys * (1 + growth) + rise] + tremor


def _rasterize_bitmaps(
    drawing: Drawing,
    style: WritingStyle,
    to_pixels: FloatArray,
    shape: tuple[int, int],
    rng: Generator,
) -> GrayImage:
    size = np.array([_ASCENT + _DESCENT, drawing.width + 2 * _SIDE_MARGIN]) * BITMAP_X_HEIGHT
    canvas: GrayImage = np.zeros(size.astype(int).tolist(), np.uint8)
    for bitmap in drawing.bitmaps:
        _paste_bitmap(canvas, bitmap)
    # A blur and a new threshold change the typeface's weight.
    threshold = rng.uniform(25, 110) if style.is_printed else rng.uniform(40, 140)
    canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 1.0))
    threshold = min(threshold, 0.45 * float(np.percentile(canvas[::2, ::3], 99)))
    canvas = cv2.addWeighted(canvas, 2.4, canvas, 0, -1.4 * threshold)
    pixel_size = 1 / BITMAP_X_HEIGHT
    to_drawing = np.array([[pixel_size, 0, -_SIDE_MARGIN], [0, -pixel_size, _ASCENT], [0, 0, 1]])
    canvas = cv2.warpAffine(canvas, to_pixels @ to_drawing, shape[::-1])
    if not style.jitter:
        return canvas
    return distort_elastically(canvas, rng, -to_pixels[1, 1], style.jitter)


def _paste_bitmap(canvas: GrayImage, bitmap: GlyphBitmap) -> None:
    coverage = bitmap.coverage
    if abs(bitmap.scale - 1) > 0.02:
        size = np.maximum(np.rint(np.array(coverage.shape[::-1]) * bitmap.scale), 1).astype(int)
        coverage = cv2.resize(coverage, size.tolist())
    x, y = bitmap.x + _SIDE_MARGIN, _ASCENT - bitmap.y
    overlay_coverage(canvas, coverage, round(x * BITMAP_X_HEIGHT), round(y * BITMAP_X_HEIGHT))
