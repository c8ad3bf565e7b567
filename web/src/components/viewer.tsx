import { useSignal } from "@preact/signals";
import { select } from "d3-selection";
import { zoom, zoomIdentity } from "d3-zoom";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { getBoundingBox, getCorners } from "../geometry";
import { messages } from "../language";
import { addRegion } from "../line-commands";
import { pageImage } from "../page-image";
import { page, rotation, selectedField, turnPage } from "../state";
import type { Box, Point } from "../types";
import { IconButton } from "./icon-button";
import { MIN_BOX_SIZE, Overlay, Rectangle, trackDrag } from "./overlay";

const ZOOM_STEP = 1.4;
const PAN_STEP = 80; // screen pixels

/** The page image. A drag pans it, and draws a box only after "Add a line". */
export function Viewer() {
  const text = messages.value;
  const { image_width: width, image_height: height } = page.value!;
  const [svg, canvas] = [useRef<SVGSVGElement>(null), useRef<SVGGElement>(null)];
  const [transform, isAdding, newBox] = [
    useSignal(zoomIdentity),
    useSignal(false),
    useSignal<Box>(),
  ];
  const behavior = useMemo(
    () =>
      zoom<SVGSVGElement, unknown>()
        .scaleExtent([0.02, 16])
        .clickDistance(4)
        .filter(
          (event) =>
            event.type === "wheel" ||
            !(isAdding.value || event.button || event.target.closest(".handle")),
        )
        .on("zoom", (event) => (transform.value = event.transform)),
    [],
  );
  const getSurface = () => select(svg.current!);
  const turnBox = (box: Box) => {
    const matrix = new DOMMatrix().rotate(rotation.value);
    return getBoundingBox(
      getCorners(box)
        .map(([x, y]) => matrix.transformPoint({ x, y }))
        .map(({ x, y }) => [x, y]),
    );
  };
  const toPagePoint = (x: number, y: number): Point => {
    const point = new DOMPoint(x, y).matrixTransform(canvas.current!.getScreenCTM()!.inverse());
    return [
      Math.round(Math.min(Math.max(point.x, 0), width)),
      Math.round(Math.min(Math.max(point.y, 0), height)),
    ];
  };
  const fitPage = (isWhole: boolean) => {
    const [left, top, right, bottom] = turnBox([0, 0, width, height]);
    const { clientWidth, clientHeight } = svg.current!;
    const scale = Math.min(
      clientWidth / (right - left),
      isWhole ? clientHeight / (bottom - top) : Infinity,
    );
    const [x, y] = [
      (clientWidth - scale * (right - left)) / 2,
      Math.max(0, (clientHeight - scale * (bottom - top)) / 2),
    ];
    behavior.transform(
      getSurface(),
      zoomIdentity.translate(x, y).scale(scale).translate(-left, -top),
    );
  };
  const zoomBy = (factor: number) => behavior.scaleBy(getSurface(), factor);
  const panBy = (dx: number, dy: number) =>
    behavior.translateBy(getSurface(), dx / transform.value.k, dy / transform.value.k);
  const finishBox = (box: Box) => {
    [isAdding.value, newBox.value] = [false, undefined];
    if (Math.min(box[2] - box[0], box[3] - box[1]) >= MIN_BOX_SIZE) addRegion(box);
  };

  useLayoutEffect(() => {
    getSurface().call(behavior);
    let fittedWidth = 0;
    const observer = new ResizeObserver(() => {
      if (fittedWidth !== svg.current!.clientWidth) fitPage(false);
      fittedWidth = svg.current!.clientWidth;
    });
    observer.observe(svg.current!);
    return () => observer.disconnect();
  }, [rotation.value]);

  const field = selectedField.value;
  useEffect(() => {
    if (!field) return;
    const [corner, , opposite] = getCorners(turnBox(field.line.bbox)).map((point) =>
      transform.value.apply(point),
    );
    const getShift = (axis: 0 | 1, size: number) => {
      const [start, end] = [corner![axis], opposite![axis]];
      return start >= 0 && end <= size ? 0 : Math.max((size - start - end) / 2, -start);
    };
    panBy(getShift(0, svg.current!.clientWidth), getShift(1, svg.current!.clientHeight));
  }, [field?.key]);

  const addCenteredBox = () => {
    const area = svg.current!.getBoundingClientRect();
    const [x, y] = [area.x + area.width / 2, area.y + area.height / 2];
    finishBox(
      getBoundingBox([
        toPagePoint(x - area.width / 4, y - 20),
        toPagePoint(x + area.width / 4, y + 20),
      ]),
    );
  };
  const keyActions: Record<string, () => unknown> = {
    "+": () => zoomBy(ZOOM_STEP),
    "=": () => zoomBy(ZOOM_STEP),
    "-": () => zoomBy(1 / ZOOM_STEP),
    "0": () => fitPage(true),
    KeyR: turnPage,
    ArrowLeft: () => panBy(PAN_STEP, 0),
    ArrowRight: () => panBy(-PAN_STEP, 0),
    ArrowUp: () => panBy(0, PAN_STEP),
    ArrowDown: () => panBy(0, -PAN_STEP),
    Escape: () => (isAdding.value = false),
    Enter: () => isAdding.value && addCenteredBox(),
  };

  return (
    <figure>
      <div class="tools">
        <IconButton icon="+" label={text.zoomIn} onClick={() => zoomBy(ZOOM_STEP)} />
        <IconButton icon="−" label={text.zoomOut} onClick={() => zoomBy(1 / ZOOM_STEP)} />
        <IconButton icon="▢" label={text.fit} onClick={() => fitPage(true)} />
        <IconButton icon="↻" label={text.turn} onClick={turnPage} />
        <button
          aria-pressed={isAdding.value}
          disabled={!page.value!.regions}
          onClick={() => {
            isAdding.value = !isAdding.value;
            svg.current!.focus();
          }}
        >
          {text.addLine}
        </button>
        <span role="status">
          {pageImage.value === null ? text.noImage : isAdding.value && text.addLineHint}
        </span>
      </div>
      <svg
        ref={svg}
        id="sheet"
        class={isAdding.value ? "adding" : ""}
        role="application"
        aria-label={text.image}
        tabindex={0}
        onKeyDown={(event) => {
          const action = keyActions[event.key] ?? keyActions[event.code];
          if (!action || event.ctrlKey || event.metaKey) return;
          event.preventDefault();
          action();
        }}
        onPointerDown={(event) => {
          if (!isAdding.value || !event.isPrimary) return;
          trackDrag(
            event,
            toPagePoint,
            (start, end) => getBoundingBox([start, end]),
            newBox,
            finishBox,
          );
        }}
      >
        <g ref={canvas} transform={`${transform.value} rotate(${rotation.value})`}>
          <image
            href={pageImage.value?.src}
            width={width}
            height={height}
            preserveAspectRatio="none"
          />
          <Overlay scale={transform.value.k} toPagePoint={toPagePoint} />
          {newBox.value && <Rectangle box={newBox.value} />}
        </g>
      </svg>
    </figure>
  );
}
