/** What a user can do to the lines of the open page. */

import { callApi } from "./api";
import { getRows, isSimpleLine, replaceField, replaceRows, type Field } from "./fields";
import { getCenter, getEdges, moveLine } from "./geometry";
import { editRegions, getUntypedField, recordTyping } from "./history";
import { confirmLine, mergeLines, replaceText, splitLine, splitWords } from "./line-edits";
import { showError, showNotice } from "./notices";
import {
  fields,
  focusField,
  isRightToLeft,
  pageId,
  regions,
  rotation,
  selectedField,
  selection,
} from "./state";
import type { Box, Line, Point, Region, RegionType } from "./types";

/** Random, so that two tabs never choose the same. */
const createRegionId = () => Math.floor(Math.random() * 2 ** 48);

function updateRegion(before: Region, after: Region): void {
  editRegions({ id: before.id, before, after });
}

function getNeighbor(region: Region, step: number): Region | undefined {
  return regions.value[regions.value.findIndex(({ id }) => id === region.id) + step];
}

/** Typing checks a line, unless it ends with the text that it began with. */
export function typeText(field: Field, text: string): void {
  const untyped = getUntypedField(field);
  const isUnchanged = splitWords(text).join(" ") === splitWords(untyped.line.text).join(" ");
  const after = isUnchanged
    ? replaceField(untyped, { ...untyped.line, text })
    : {
        ...replaceField(untyped, replaceText(untyped.line, text, isRightToLeft.value)),
        legibility: "legible",
      };
  recordTyping(field, { id: after.id, before: field.region, after });
}

/** Choosing one word says nothing of the others, so it does not check the line. */
export function replaceWord(field: Field, start: number, end: number, word: string): void {
  const text = field.line.text.slice(0, start) + word + field.line.text.slice(end);
  updateRegion(
    field.region,
    replaceField(field, replaceText(field.line, text, isRightToLeft.value)),
  );
  focusField(field.key, start + word.length);
}

export function moveFocus(field: Field, step: number): void {
  const index = fields.value.findIndex(({ key }) => key === field.key);
  focusField(fields.value[index + step]?.key);
}

/** A table is checked once its last cell is confirmed. */
export function confirmField(field: Field): void {
  const isLast =
    fields.value.findLast(({ region }) => region.id === field.region.id)?.key === field.key;
  const after = replaceField(field, confirmLine(field.line));
  updateRegion(field.region, isLast ? { ...after, legibility: "legible" } : after);
  moveFocus(field, 1);
}

export function toggleChecked(region: Region): void {
  const isChecked = region.legibility !== "unchecked";
  updateRegion(
    region,
    isChecked
      ? { ...region, legibility: "unchecked" }
      : { ...confirmLine(region), legibility: "legible" },
  );
}

export function changeType(region: Region, type: RegionType): void {
  const isPicture = type === "image" || type === "graph";
  const texts =
    region.children?.length && !isPicture ? region.children.map(({ text }) => text) : [region.text];
  const text = splitWords(texts.join(" ")).join(" ");
  const children = isPicture ? region.children : undefined;
  updateRegion(region, { ...region, type, text, children, rows: undefined, latex: undefined });
  focusField(`${region.id}-0-0`);
}

export function moveRegion(region: Region, step: -1 | 1): void {
  if (!getNeighbor(region, step)) return;
  const previous = getNeighbor(region, step < 0 ? -2 : 1)?.id ?? null;
  editRegions({ id: region.id, before: region, after: region, previous });
  focusField(selection.value?.key);
}

export function removeRegion(region: Region): void {
  const neighbor = getNeighbor(region, 1) ?? getNeighbor(region, -1);
  editRegions({ id: region.id, before: region, after: null });
  focusField(neighbor && `${neighbor.id}-0-0`);
}

export function splitRegion(region: Region): void {
  const offset = selection.value?.start ?? 0;
  if (!isSimpleLine(region)) return;
  if (!region.text.slice(0, offset).trim() || !region.text.slice(offset).trim()) {
    return showNotice((text) => text.splitHint);
  }
  const [head, tail] = splitLine(region, offset, rotation.value, isRightToLeft.value);
  const id = createRegionId();
  editRegions(
    { id: region.id, before: region, after: head },
    { id, before: null, after: { ...tail, id }, previous: region.id },
  );
  focusField(`${id}-0-0`, 0);
}

export function canMerge(region: Region): boolean {
  const next = getNeighbor(region, 1);
  return Boolean(next && isSimpleLine(region) && isSimpleLine(next));
}

export function mergeRegion(region: Region): void {
  if (!canMerge(region)) return;
  const next = getNeighbor(region, 1)!;
  const legibility = next.legibility === "unchecked" ? next.legibility : region.legibility;
  editRegions(
    {
      id: region.id,
      before: region,
      after: { ...mergeLines(region, next, isRightToLeft.value), legibility },
    },
    { id: next.id, before: next, after: null },
  );
  focusField(`${region.id}-0-0`, region.text.length);
}

export function moveBox(region: Region, bbox: Box): void {
  updateRegion(region, moveLine(region, bbox));
}

/** Insert after, or remove, the row or the column of the selected cell. */
export function resizeTable(table: Region, axis: "row" | "column", isInserted: boolean): void {
  const [rows, index] = [getRows(table), selectedField.value?.[axis] ?? 0];
  const empty: Line = { bbox: table.bbox, type: "handwritten", text: "", confidence: 1 };
  const resize = <Item>(items: Item[], item: Item) =>
    isInserted
      ? items.toSpliced(index + 1, 0, item)
      : items.length > 1
        ? items.toSpliced(index, 1)
        : items;
  const resized =
    axis === "row"
      ? resize(
          rows,
          rows[0]!.map(() => empty),
        )
      : rows.map((row) => resize(row, empty));
  updateRegion(table, replaceRows(table, resized));
  if (!selectedField.value) focusField(`${table.id}-0-0`);
}

/** Read the ink in `bbox`, and add it after the last line that is above it in the same column. */
export async function addRegion(bbox: Box): Promise<void> {
  const targetId = pageId.value;
  const path = `/pages/${targetId}/recognition?rotation=${rotation.value}`;
  const response = await callApi<{ text: string }>("POST", path, { bbox }).catch(showError);
  if (targetId !== pageId.value) return;
  const id = createRegionId();
  const after: Region = {
    id,
    bbox,
    type: "handwritten",
    text: response?.text ?? "",
    confidence: 1,
    legibility: "unchecked",
  };
  if (rotation.value) {
    const edges = getEdges(after, rotation.value);
    after.polygon = [...edges.map(([top]) => top), ...edges.map(([, bottom]) => bottom).reverse()];
  }
  const turn = ([x, y]: Point) => new DOMMatrix().rotate(rotation.value).transformPoint({ x, y });
  const getSpan = (box: Box) =>
    [turn([box[0], box[1]]).x, turn([box[2], box[3]]).x].sort((a, b) => a - b) as Point;
  const [left, right] = getSpan(bbox);
  const above = regions.value.findLast((other) => {
    const [otherLeft, otherRight] = getSpan(other.bbox);
    return (
      otherLeft < right &&
      otherRight > left &&
      turn(getCenter(other.bbox)).y < turn(getCenter(bbox)).y
    );
  });
  editRegions({ id, before: null, after, previous: above?.id ?? null });
  focusField(`${id}-0-0`);
}
