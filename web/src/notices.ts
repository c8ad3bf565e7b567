import { signal } from "@preact/signals";
import { getErrorCode } from "./api";
import { describeError, type Messages } from "./language";
import { english } from "./messages-en";

/** A function of the messages, so that a notice follows the language switch. */
export type Notice = (text: Messages) => string;

const MAX_NOTICE_COUNT = 6;
const TIMEOUT_MS = 6000;

export const notices = signal<Notice[]>([]);

/** A repeated notice replaces itself. An error stays until it is dismissed. */
export function showNotice(notice: Notice, isError = false): void {
  const others = notices.peek().filter((other) => other(english) !== notice(english));
  notices.value = [...others, notice].slice(-MAX_NOTICE_COUNT);
  if (!isError) setTimeout(dismissNotice, TIMEOUT_MS, notice);
}

export function dismissNotice(notice: Notice): void {
  notices.value = notices.value.filter((other) => other !== notice);
}

export function showErrorCode(code: string, fileName?: string): void {
  showNotice((text) => (fileName ? `${fileName}: ` : "") + describeError(text, code), true);
}

export function showError(error: unknown): void {
  showErrorCode(getErrorCode(error));
}
