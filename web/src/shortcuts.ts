/** Keys are matched by position, so that they also work in a Ukrainian layout. */

import type { Field } from "./fields";
import { redo, undo } from "./history";
import * as lines from "./line-commands";
import { openNeighborPage, selectNextWord, takeAlternative } from "./navigation";
import { showError } from "./notices";

const PAGE_SHORTCUTS: Record<string, () => unknown> = {
  "Ctrl+KeyZ": undo,
  "Ctrl+Shift+KeyZ": redo,
  "Ctrl+KeyY": redo,
  F2: () => selectNextWord().catch(showError),
  F7: () => takeAlternative(0),
  F8: () => takeAlternative(1),
  F9: () => takeAlternative(2),
  PageUp: () => openNeighborPage(-1).catch(showError),
  PageDown: () => openNeighborPage(1).catch(showError),
};

const FIELD_SHORTCUTS: Record<string, (field: Field) => void> = {
  Enter: lines.confirmField,
  ArrowUp: (field) => lines.moveFocus(field, -1),
  ArrowDown: (field) => lines.moveFocus(field, 1),
  "Shift+Enter": ({ region }) => lines.splitRegion(region),
  "Alt+Enter": ({ region }) => lines.mergeRegion(region),
  "Ctrl+Enter": ({ region }) => lines.toggleChecked(region),
  "Alt+ArrowUp": ({ region }) => lines.moveRegion(region, -1),
  "Alt+ArrowDown": ({ region }) => lines.moveRegion(region, 1),
  "Alt+Delete": ({ region }) => lines.removeRegion(region),
};

function getChord({ ctrlKey, metaKey, altKey, shiftKey, code, key }: KeyboardEvent): string {
  const name = /^[a-z]$/i.test(key) ? `Key${key.toUpperCase()}` : key.length === 1 ? code : key;
  return [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && "Shift", name]
    .filter(Boolean)
    .join("+");
}

export function handlePageKey(event: KeyboardEvent): void {
  const action = PAGE_SHORTCUTS[getChord(event)];
  const hasOwnUndo = (event.target as Element).matches("input[type=text], input[type=search]");
  if (!action || (hasOwnUndo && (action === undo || action === redo))) return;
  event.preventDefault();
  action();
}

export function handleFieldKey(event: KeyboardEvent, field: Field): void {
  const action = FIELD_SHORTCUTS[getChord(event)];
  if (!action || event.isComposing) return;
  event.preventDefault();
  action(field);
}
