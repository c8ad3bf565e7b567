import { batch, signal } from "@preact/signals";
import { ApiError, callApi, getErrorCode } from "./api";
import { showError } from "./notices";
import type { Edit, Page, Region } from "./types";

const RETRY_DELAY_MS = 1000;

/** `conflict` holds the server's versions of the regions, while the edit awaits a decision. */
export interface QueuedEdit extends Edit {
  wasSent?: boolean;
  conflict?: Region[];
}

/** Saves edits in order, and keeps each in localStorage until the server has confirmed it. */
export class SaveQueue {
  readonly edits = signal<QueuedEdit[]>([]);
  /** The error code that keeps edits from being saved, if any. */
  readonly failure = signal("");
  #storageKey = "";
  #isSending = false;

  /** `onPage` gets each page that the server returns. `onEntry` reloads the list of pages. */
  constructor(
    private readonly onPage: (page: Page) => void,
    private readonly onEntry: () => Promise<void>,
  ) {}

  /** Adopt the queues that closed or reloaded tabs left behind. */
  async open(workspaceId: string): Promise<void> {
    const prefix = `rukopys-changes ${workspaceId} `;
    this.#storageKey = prefix + crypto.randomUUID();
    // A tab holds the lock named after its key for as long as it lives.
    await new Promise((resolve) =>
      navigator.locks.request(this.#storageKey, () => new Promise(resolve)),
    );
    for (const key of Object.keys(localStorage).filter((key) => key.startsWith(prefix))) {
      navigator.locks.request(key, () => {
        this.#commit([...this.edits.value, ...JSON.parse(localStorage.getItem(key) ?? "[]")]);
        localStorage.removeItem(key);
      });
    }
  }

  add(edit: Edit): void {
    const edits = this.edits.value;
    const last = edits.at(-1);
    const [old, change] = [last && getOnlyUpdate(last), getOnlyUpdate(edit)];
    // An edit that may have reached the server must be retried unchanged to be recognized.
    if (
      last &&
      old &&
      change &&
      old.id === change.id &&
      last.pageId === edit.pageId &&
      (!last.wasSent || last.conflict)
    ) {
      this.#commit(edits.with(-1, { ...last, changes: [{ ...change, before: old.before }] }));
    } else {
      this.#commit([...edits, { ...edit }]);
    }
  }

  /** With `keepsLocal`, apply the edit over the server's version; otherwise drop it. */
  resolveConflict(edit: QueuedEdit, keepsLocal: boolean): void {
    const edits = this.edits.value;
    const changes = edit.changes.map((change) => ({
      ...change,
      before: edit.conflict?.find(({ id }) => id === change.id) ?? null,
    }));
    this.#commit(
      keepsLocal
        ? edits.map((other) => (other === edit ? { pageId: edit.pageId, changes } : other))
        : edits.filter((other) => !sharesRegion(other, edit)),
    );
  }

  /** Return whether every edit was saved. */
  async flush(): Promise<boolean> {
    while (this.#isSending && !this.failure.value) await sleep(20);
    return !this.edits.value.length;
  }

  #commit(edits: QueuedEdit[]): void {
    this.edits.value = edits;
    if (!this.#isSending) this.#sendAll();
    if (edits.length) localStorage.setItem(this.#storageKey, JSON.stringify(edits));
    else localStorage.removeItem(this.#storageKey);
  }

  /** An edit waits for an earlier one to the same region. */
  #findSendableEdit(): QueuedEdit | undefined {
    return this.edits.value.find(
      (edit, index, edits) =>
        !edit.conflict && !edits.slice(0, index).some((other) => sharesRegion(other, edit)),
    );
  }

  async #sendAll(): Promise<void> {
    this.#isSending = true;
    for (let edit; (edit = this.#findSendableEdit());) {
      edit.wasSent = true;
      await this.#send(edit);
      if (this.failure.value) await sleep(RETRY_DELAY_MS);
    }
    this.#isSending = false;
  }

  async #send(edit: QueuedEdit): Promise<void> {
    const path = `/pages/${edit.pageId}`;
    try {
      if (edit.entry) {
        await callApi("PATCH", `${path}/entry`, edit.entry);
        await this.onEntry();
      }
      this.#finish(
        edit,
        edit.entry ? undefined : await callApi<Page>("PATCH", path, { changes: edit.changes }),
      );
    } catch (error) {
      if (!(error instanceof ApiError) || error.status >= 500) {
        this.failure.value = getErrorCode(error);
        return;
      }
      const { page } = error.body;
      const conflict = page?.regions?.filter(({ id }) =>
        edit.changes.some((change) => change.id === id),
      );
      if (!conflict) showError(error);
      this.#finish(edit, page, conflict && { ...edit, conflict });
    }
  }

  #finish(edit: QueuedEdit, page?: Page, replacement?: QueuedEdit): void {
    batch(() => {
      this.failure.value = "";
      if (page) this.onPage(page);
      this.#commit(
        this.edits.value.flatMap((other) => (other === edit ? (replacement ?? []) : other)),
      );
    });
  }
}

/** Return the edit's change, if it has only one, and that leaves its region in place. */
function getOnlyUpdate({ changes: [change, ...others] }: Edit) {
  return change?.before && change.after && change.previous === undefined && !others.length
    ? change
    : undefined;
}

function sharesRegion(first: Edit, second: Edit): boolean {
  const hasId = (id: number) => second.changes.some((change) => change.id === id);
  return first.pageId === second.pageId && first.changes.some(({ id }) => hasId(id));
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
