/** What the server has, what the user sees (that plus the unsaved edits), and the selection. */

import { batch, computed, signal } from "@preact/signals";
import { callApi } from "./api";
import { applyChanges, applyEntryFields } from "./changes";
import { listFields } from "./fields";
import { estimateRotation } from "./geometry";
import { showErrorCode } from "./notices";
import { SaveQueue, sleep } from "./save-queue";
import type { Entry, Page, ServerState } from "./types";

const POLL_INTERVAL_MS = 700;

export const server = signal<ServerState>();
export const isOffline = signal(false);
export const page = signal<Page>();
export const saveQueue = new SaveQueue(acceptPage, refreshState);
const storedEntries = signal<Entry[]>([]);
const shownFailures = new Set<string>();
let requestedId = location.hash.slice(1);

export const entries = computed(() =>
  saveQueue.edits.value.reduce(
    (result, { pageId, entry }) => (entry ? applyEntryFields(result, pageId, entry) : result),
    storedEntries.value,
  ),
);
export const pageId = computed(() => page.value?.id);
export const regions = computed(() => {
  const edits = saveQueue.edits.value.filter((edit) => edit.pageId === pageId.value);
  return applyChanges(
    page.value?.regions ?? [],
    edits.flatMap((edit) => edit.changes),
  );
});
export const fields = computed(() => regions.value.flatMap(listFields));
export const isRightToLeft = computed(() => page.value?.direction === "rtl");
export const threshold = computed(() => server.value?.lowConfidenceThreshold ?? 0);

/** The field that has, or last had, the focus. `isRequested` asks it to take the focus. */
export const selection = signal<{
  key: string;
  start: number;
  end: number;
  isRequested?: boolean;
}>();
const selectedKey = computed(() => selection.value?.key);
export const selectedField = computed(() =>
  fields.value.find(({ key }) => key === selectedKey.value),
);

/** Clockwise degrees. A page that the user has not turned is shown with its lines level. */
export const rotation = computed(
  () => chosenRotation.value ?? estimateRotation(page.value?.regions ?? []),
);
const chosenRotation = signal<number>();
const getRotationKey = () => `rukopys-rotation ${server.value?.workspace} ${pageId.value}`;

export function turnPage(): void {
  chosenRotation.value = (rotation.value + 90) % 360;
  localStorage.setItem(getRotationKey(), String(chosenRotation.value));
}

export function focusField(key: string | undefined, start = Infinity, end = start): void {
  if (key) selection.value = { key, start, end, isRequested: true };
}

function acceptPage(loaded: Page): void {
  const shown = page.value;
  if (loaded.id !== requestedId || (shown?.id === loaded.id && shown.revision > loaded.revision))
    return;
  batch(() => {
    page.value = loaded;
    if (shown?.id === loaded.id && shown.regions) return;
    const stored = localStorage.getItem(getRotationKey());
    chosenRotation.value = stored ? Number(stored) : undefined;
    selection.value = undefined;
    // On a touch screen the focus would open a keyboard over the page.
    if (
      document.activeElement?.tagName === "INPUT" &&
      !document.activeElement.matches("[type=file]")
    )
      return;
    if (matchMedia("(pointer: fine)").matches) {
      focusField(fields.value.find(({ region }) => region.legibility === "unchecked")?.key);
    }
  });
}

export async function openPage(id: string): Promise<void> {
  requestedId = id;
  history.replaceState(null, "", `#${id}`);
  acceptPage(await callApi<Page>("GET", `/pages/${id}`));
}

export async function refreshState(): Promise<void> {
  const known = server.value;
  const state = await callApi<ServerState>("GET", `/state?revision=${known?.revision ?? ""}`);
  if (known && known.workspace !== state.workspace) return location.reload();
  if (!known) await saveQueue.open(state.workspace);
  if (state.revision < (server.value?.revision ?? 0) && known !== server.value) return; // overtaken
  server.value = state;
  for (const { name, code } of state.failures) {
    if (!shownFailures.has(name + code)) showErrorCode(code, name);
    shownFailures.add(name + code);
  }
  if (!state.pages) return;
  const oldIndex = Math.max(
    0,
    storedEntries.value.findIndex(({ id }) => id === requestedId),
  );
  storedEntries.value = state.pages;
  const current =
    state.pages.find(({ id }) => id === requestedId) ?? state.pages[oldIndex] ?? state.pages.at(-1);
  if (current) await openPage(current.id);
  else page.value = undefined;
}

/** Polling is what makes a second tab follow the first. */
export async function pollServer(): Promise<never> {
  for (;;) {
    isOffline.value = await refreshState().then(
      () => false,
      () => true,
    );
    await sleep(POLL_INTERVAL_MS);
  }
}
