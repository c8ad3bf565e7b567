import { useSignal, type Signal } from "@preact/signals";
import { getBoundingBox, getCorners } from "../geometry";
import { messages } from "../language";
import { moveBox } from "../line-commands";
import { selectedWord } from "../navigation";
import { focusField, page, regions, rotation, selectedField, selection } from "../state";
import type { Box, Point, Region } from "../types";

export const MIN_BOX_SIZE = 4; // pixels of the page
const HANDLE_RADIUS = matchMedia("(pointer: coarse)").matches ? 12 : 5; // screen pixels
const KEY_STEP = 4; // screen pixels
const ARROWS: Record<string, Point> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

interface Props {
  scale: number;
  toPagePoint: (clientX: number, clientY: number) => Point;
}

/** Show the box that a drag gives in `preview`. A second finger abandons the drag. */
export function trackDrag(
  event: PointerEvent,
  toPagePoint: Props["toPagePoint"],
  getBox: (start: Point, end: Point) => Box,
  preview: Signal<Box | undefined>,
  onFinish: (box: Box) => void,
): void {
  const [start, controller] = [toPagePoint(event.clientX, event.clientY), new AbortController()];
  const listen = (
    type: "pointermove" | "pointerup" | "pointercancel" | "pointerdown",
    listener: (event: PointerEvent) => void,
  ) => document.addEventListener(type, listener, { signal: controller.signal, capture: true });
  const stop = () => {
    controller.abort();
    preview.value = undefined;
  };
  listen(
    "pointermove",
    (move) => (preview.value = getBox(start, toPagePoint(move.clientX, move.clientY))),
  );
  listen("pointercancel", stop);
  listen("pointerdown", stop);
  listen("pointerup", () => {
    const box = preview.value;
    stop();
    if (box) onFinish(box);
  });
}

export function Rectangle({
  box: [x, y, right, bottom],
  kind = "box",
}: {
  box: Box;
  kind?: string;
}) {
  return <rect class={kind} x={x} y={y} width={right - x} height={bottom - y} />;
}

export function Overlay(props: Props) {
  const [selected, word] = [selectedField.value?.region, selectedWord.value?.word];
  const selectRegion = (event: MouseEvent, { id }: Region) => {
    // A tap shows the handles without opening the keyboard.
    if ((event as PointerEvent).pointerType === "touch")
      selection.value = { key: `${id}-0-0`, start: -1, end: -1 };
    else focusField(`${id}-0-0`);
  };
  return (
    <>
      {regions.value.map((region) => (
        <polygon
          key={region.id}
          class={region.legibility === "unchecked" ? "" : "checked"}
          points={String(region.polygon?.length ? region.polygon : getCorners(region.bbox))}
          onClick={(event) => selectRegion(event, region)}
        />
      ))}
      {word && <Rectangle box={word.bbox} kind="word" />}
      {selected && <Handles region={selected} {...props} />}
    </>
  );
}

/** The handle on the top edge moves the box, and those at the corners resize it. */
function Handles({ region, scale, toPagePoint }: Props & { region: Region }) {
  const preview = useSignal<Box>();
  const box = preview.value ?? region.bbox;
  const { image_width: width, image_height: height } = page.value!;
  const shiftHandle = (index: number, [dx, dy]: Point): Box => {
    const corners = getCorners(region.bbox);
    const shift = ([x, y]: Point): Point => [
      Math.round(Math.min(Math.max(x + dx, 0), width)),
      Math.round(Math.min(Math.max(y + dy, 0), height)),
    ];
    return getBoundingBox(
      index ? [shift(corners[index - 1]!), corners[(index + 1) % 4]!] : corners.map(shift),
    );
  };
  const commitBox = (moved: Box) => {
    if (Math.min(moved[2] - moved[0], moved[3] - moved[1]) >= MIN_BOX_SIZE) moveBox(region, moved);
  };
  return (
    <>
      <Rectangle box={box} />
      {[[(box[0] + box[2]) / 2, box[1]], ...getCorners(box)].map(([x, y], index) => (
        <circle
          class={index ? "handle" : "handle move"}
          cx={x}
          cy={y}
          r={HANDLE_RADIUS / scale}
          role="button"
          tabindex={0}
          aria-label={messages.value.handles[index]}
          onPointerDown={(event) =>
            trackDrag(
              event,
              toPagePoint,
              (start, end) => shiftHandle(index, [end[0] - start[0], end[1] - start[1]]),
              preview,
              commitBox,
            )
          }
          onKeyDown={(event) => {
            const arrow = ARROWS[event.key];
            if (!arrow) return;
            event.preventDefault();
            event.stopPropagation();
            const matrix = new DOMMatrix()
              .rotate(-rotation.value)
              .scale(Math.max(1, KEY_STEP / scale));
            const step = matrix.transformPoint({ x: arrow[0], y: arrow[1] });
            commitBox(shiftHandle(index, [step.x, step.y]));
          }}
        />
      ))}
    </>
  );
}
