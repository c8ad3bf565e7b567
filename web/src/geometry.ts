import type { Box, Line, Point, Region } from "./types";

export function getBoundingBox(points: Point[]): Box {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** Clockwise from the top left. */
export function getCorners([left, top, right, bottom]: Box): [Point, Point, Point, Point] {
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}

export const joinBoxes = (boxes: Box[]): Box => getBoundingBox(boxes.flatMap(getCorners));

export const getCenter = ([left, top, right, bottom]: Box): Point => [
  (left + right) / 2,
  (top + bottom) / 2,
];

export const measureDistance = (a: Point, b: Point): number => Math.hypot(b[0] - a[0], b[1] - a[1]);

export function interpolatePoint(start: Point, end: Point, fraction: number): Point {
  return [start[0] + fraction * (end[0] - start[0]), start[1] + fraction * (end[1] - start[1])];
}

export function containsPoint([left, top, right, bottom]: Box, [x, y]: Point): boolean {
  return left <= x && x <= right && top <= y && y <= bottom;
}

/** Return the clockwise degrees, a multiple of 90, that make the page's lines run level. */
export function estimateRotation(regions: Region[]): number {
  let [dx, dy] = [1, 0];
  const lines = regions.flatMap((region) => region.rows?.flat() ?? [region]);
  for (const line of lines) {
    const [start, end] = [line?.baseline?.[0], line?.baseline?.at(-1)];
    if (start && end) [dx, dy] = [dx + end[0] - start[0], dy + end[1] - start[1]];
  }
  return (360 - 90 * Math.round(Math.atan2(dy, dx) / (Math.PI / 2))) % 360;
}

/** Return a line's top edge and its bottom edge, point by point, from the left as it is read. */
export function getEdges(line: Line, rotation: number): [top: Point, bottom: Point][] {
  const corners = getCorners(line.bbox);
  const start = (4 - rotation / 90) % 4;
  const outline = line.polygon?.length
    ? line.polygon
    : [...corners.slice(start), ...corners.slice(0, start)];
  return outline.slice(0, outline.length / 2).map((top, index) => [top, outline.at(-1 - index)!]);
}

/** Return `line` with all its geometry stretched so that its box becomes `bbox`. */
export function moveLine<Moved extends Line>(line: Moved, bbox: Box): Moved {
  const [left, top, right, bottom] = line.bbox;
  const mapPoint = ([x, y]: Point): Point => [
    Math.round(bbox[0] + ((x - left) * (bbox[2] - bbox[0])) / (right - left || 1)),
    Math.round(bbox[1] + ((y - top) * (bbox[3] - bbox[1])) / (bottom - top || 1)),
  ];
  const mapBox = (box: Box) => getBoundingBox(getCorners(box).map(mapPoint));
  const mapLine = (part: Line): Line => ({
    ...part,
    bbox: mapBox(part.bbox),
    baseline: part.baseline?.map(mapPoint),
    polygon: part.polygon?.map(mapPoint),
    words: part.words?.map((word) => ({
      ...word,
      bbox: mapBox(word.bbox),
      baseline: word.baseline?.map(mapPoint),
    })),
    rows: part.rows?.map((row) => row.map((cell) => cell && mapLine(cell))),
    children: part.children?.map(mapLine),
  });
  return { ...line, ...mapLine(line) };
}
