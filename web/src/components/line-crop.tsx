import { useEffect, useRef } from "preact/hooks";
import { getEdges, interpolatePoint, measureDistance } from "../geometry";
import { pageImage } from "../page-image";
import { page, rotation } from "../state";
import type { Line, Point } from "../types";

const LINE_HEIGHT = 64; // CSS pixels
const BLOCK_WIDTH = 600;
const MARGIN = 0.1; // of a line's height, above and below it
const MAX_CANVAS_SIDE = 4096;

/** The line's ink, straightened: each stretch of its outline is mapped to a rectangle. */
export function LineCrop({ line }: { line: Line }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [image, pageWidth] = [pageImage.value, page.value?.image_width ?? 1];
  const isBlock = ["table", "image", "graph"].includes(line.type);
  const margin = isBlock ? 0 : MARGIN;
  const edges = getEdges(line, rotation.value).map(([top, bottom]): [Point, Point] => [
    interpolatePoint(top, bottom, -margin),
    interpolatePoint(top, bottom, 1 + margin),
  ]);
  const height = Math.max(1, ...edges.map(([top, bottom]) => measureDistance(top, bottom)));
  const strips = edges.slice(1).flatMap(([end], index) => {
    const [start, bottom] = edges[index]!;
    const down = [bottom[0] - start[0], bottom[1] - start[1]] as const;
    // Where two rows were merged, the outline runs back to the margin.
    const isForward = (end[0] - start[0]) * down[1] - (end[1] - start[1]) * down[0] > 0;
    return isForward ? [{ start, end, down, length: measureDistance(start, end) }] : [];
  });
  const width = Math.max(
    1,
    strips.reduce((sum, strip) => sum + strip.length, 0),
  );
  const zoom = isBlock ? Math.min(1, BLOCK_WIDTH / Math.max(width, height)) : LINE_HEIGHT / height;
  const scale = Math.min(2 * zoom, MAX_CANVAS_SIDE / width);
  const [canvasWidth, canvasHeight] = [Math.ceil(width * scale), Math.ceil(height * scale)];

  useEffect(() => {
    const context = canvas.current!.getContext("2d")!;
    context.reset();
    if (!image) return;
    let left = 0;
    for (const { start, end, down, length } of strips) {
      const stripWidth = length * scale;
      const along = [(end[0] - start[0]) / stripWidth, (end[1] - start[1]) / stripWidth];
      const toPage = new DOMMatrix([
        ...along,
        down[0] / canvasHeight,
        down[1] / canvasHeight,
        ...start,
      ]);
      context.save();
      context.beginPath();
      context.rect(Math.floor(left), 0, Math.ceil(stripWidth) + 1, canvasHeight);
      context.clip();
      context.setTransform(
        new DOMMatrix()
          .translate(left)
          .multiply(toPage.inverse())
          .scale(pageWidth / image.width),
      );
      context.drawImage(image, 0, 0);
      context.restore();
      left += stripWidth;
    }
  }, [image, String(edges)]);

  return (
    <canvas
      ref={canvas}
      aria-hidden="true"
      width={canvasWidth}
      height={canvasHeight}
      style={{ width: `${width * zoom}px` }}
    />
  );
}
