/** Uploads and downloads. They bypass the save queue, so that a large file never delays an edit. */

import { signal } from "@preact/signals";
import { callApi, getErrorCode, sendRequest } from "./api";
import { showErrorCode, showNotice } from "./notices";
import { entries, saveQueue } from "./state";

export const uploadingName = signal("");

export async function uploadFiles(files: File[]): Promise<void> {
  for (const file of files) {
    const form = new FormData();
    form.append("file", file);
    uploadingName.value = file.name;
    try {
      const { addedCount } = await callApi<{ addedCount: number }>("POST", "/pages", form);
      if (!addedCount) showNotice((text) => text.duplicate(file.name));
    } catch (error) {
      showErrorCode(getErrorCode(error), file.name);
    }
  }
  uploadingName.value = "";
}

/** Without `pageId`, export every page that has been read. */
export async function downloadPages(format: string, pageId?: string): Promise<void> {
  if (!(await saveQueue.flush())) return showNotice((text) => text.exportUnsaved, true);
  const unreadCount = pageId ? 0 : entries.value.filter(({ counts }) => !counts).length;
  const response = await sendRequest("GET", `/export/${format}${pageId ? `?page=${pageId}` : ""}`);
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("X-File-Name") ?? "");
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  if (unreadCount) showNotice((text) => text.exportUnread(unreadCount), true);
}
