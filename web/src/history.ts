/** Every edit passes through here, so that every edit can be undone. */

import { signal, type Signal } from "@preact/signals";
import { getPreviousId, invertChanges } from "./changes";
import type { Field } from "./fields";
import { showError } from "./notices";
import {
  entries,
  fields,
  focusField,
  openPage,
  pageId,
  regions,
  saveQueue,
  selection,
} from "./state";
import type { Change, Edit, EntryFields } from "./types";

/** `typedField` is the field as it was before a run of typing, which is undone as one step. */
interface Step {
  forward: Edit;
  backward: Edit;
  typedField?: Field;
}

export const undoStack = signal<Step[]>([]);
export const redoStack = signal<Step[]>([]);

function recordStep(step: Step): void {
  undoStack.value = [...undoStack.value, step];
  redoStack.value = [];
}

export function editRegions(...changes: Change[]): void {
  const forward = { pageId: pageId.value!, changes };
  recordStep({ forward, backward: { ...forward, changes: invertChanges(regions.value, changes) } });
  saveQueue.add(forward);
}

/** Return `field` as it was when the current run of typing in it began. */
export function getUntypedField(field: Field): Field {
  const step = undoStack.value.at(-1);
  const typed = step?.forward.changes[0]?.after;
  const isSameRun =
    step?.forward.pageId === pageId.value &&
    step?.typedField?.key === field.key &&
    typed?.text.replace(/\s/g, "") === field.region.text.replace(/\s/g, "");
  return isSameRun ? step.typedField! : field;
}

export function recordTyping(field: Field, change: Change): void {
  const typedField = getUntypedField(field);
  if (typedField !== field) undoStack.value = undoStack.value.slice(0, -1);
  const whole = { ...change, before: typedField.region };
  const forward = { pageId: pageId.value!, changes: [whole] };
  recordStep({
    forward,
    backward: { ...forward, changes: invertChanges([], [whole]) },
    typedField,
  });
  saveQueue.add({ ...forward, changes: [change] });
}

export function editEntry(id: string, entry: EntryFields): void {
  const name = entries.value.find((other) => other.id === id)?.name;
  const forward = { pageId: id, changes: [], entry };
  const oldEntry = { name, previous: getPreviousId(entries.value, id), isRemoved: false };
  recordStep({ forward, backward: { ...forward, entry: oldEntry } });
  saveQueue.add(forward);
}

export const undo = () => replayStep(undoStack, redoStack, "backward").catch(showError);
export const redo = () => replayStep(redoStack, undoStack, "forward").catch(showError);

async function replayStep(
  source: Signal<Step[]>,
  target: Signal<Step[]>,
  direction: "forward" | "backward",
) {
  const step = source.value.at(-1);
  if (!step) return;
  const edit = step[direction];
  source.value = source.value.slice(0, -1);
  target.value = [...target.value, { ...step, typedField: undefined }];
  saveQueue.add(edit);
  if (edit.pageId !== pageId.value && !edit.entry?.isRemoved) {
    await saveQueue.flush();
    await openPage(edit.pageId);
  }
  const changed = fields.value.filter(({ region }) =>
    edit.changes.some(({ id }) => id === region.id),
  );
  focusField((changed.find(({ key }) => key === selection.value?.key) ?? changed[0])?.key);
}
