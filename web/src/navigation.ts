/** Going to a page, a search hit, or the next low-confidence word. */

import { computed } from "@preact/signals";
import { locateWords } from "./fields";
import { containsPoint, getCenter } from "./geometry";
import { undoStack } from "./history";
import { replaceWord } from "./line-commands";
import { showNotice } from "./notices";
import {
  entries,
  fields,
  focusField,
  openPage,
  pageId,
  selectedField,
  selection,
  threshold,
} from "./state";
import type { Hit } from "./types";

const visitedPages = new Set<string>();
const visitedWords = new Set<string>();
let reviewedPageId: string | undefined;

/** The word at the cursor. */
export const selectedWord = computed(() => {
  const position = selection.value?.start ?? -1;
  const words = selectedField.value ? locateWords(selectedField.value.line) : [];
  return words.find(({ start, end }) => start <= position && position <= end);
});

export function takeAlternative(index: number): void {
  const [field, located] = [selectedField.value, selectedWord.value];
  const text = located?.word.alternatives?.[index];
  if (field && located && text) replaceWord(field, located.start, located.end, text);
}

/** Finish the page that is being worked on, and then go to the worst of the others. */
export async function selectNextWord(): Promise<void> {
  const isWorkedOn = [reviewedPageId, undoStack.value.at(-1)?.forward.pageId].includes(
    pageId.value,
  );
  if (isWorkedOn && selectWordOnPage()) return;
  const candidates = entries.value.filter(
    ({ id, counts }) => counts?.uncertain_count && !visitedPages.has(id),
  );
  for (const { id } of candidates.sort((a, b) => a.counts!.confidence - b.counts!.confidence)) {
    await openPage(id);
    if (selectWordOnPage()) return;
  }
  visitedPages.clear();
  visitedWords.clear();
  reviewedPageId = undefined;
  showNotice((text) => text.noMoreWords);
}

function selectWordOnPage(): boolean {
  reviewedPageId = pageId.value;
  for (const { key, line } of fields.value) {
    for (const { word, start, end } of locateWords(line)) {
      const wordKey = `${pageId.value} ${word.bbox} ${word.text}`;
      if (word.confidence < threshold.value && !visitedWords.has(wordKey)) {
        visitedWords.add(wordKey);
        focusField(key, start, end);
        return true;
      }
    }
  }
  visitedPages.add(pageId.value ?? "");
  return false;
}

export async function openNeighborPage(step: number): Promise<void> {
  const neighbor = entries.value[entries.value.findIndex(({ id }) => id === pageId.value) + step];
  if (neighbor) await openPage(neighbor.id);
}

export async function openHit(hit: Hit): Promise<void> {
  await openPage(hit.page_id);
  const candidates = fields.value.filter(({ line }) =>
    containsPoint(line.bbox, getCenter(hit.bbox)),
  );
  const field = candidates.find(({ line }) => line.text === hit.line) ?? candidates[0];
  const start = field?.line.text.indexOf(hit.text) ?? -1;
  if (start < 0) focusField(field?.key);
  else focusField(field?.key, start, start + hit.text.length);
}
