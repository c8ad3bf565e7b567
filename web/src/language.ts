import { computed, effect, signal } from "@preact/signals";
import { english } from "./messages-en";
import { ukrainian } from "./messages-uk";

const STORAGE_KEY = "rukopys-language";
const preferred = navigator.languages.find((tag) => /^(uk|en)\b/.test(tag))?.slice(0, 2);

export const language = signal(localStorage.getItem(STORAGE_KEY) ?? preferred ?? "en");
export const messages = computed(() => (language.value === "uk" ? ukrainian : english));
export type Messages = typeof english;

effect(() => {
  document.documentElement.lang = language.value;
});

export function switchLanguage(): void {
  language.value = language.value === "uk" ? "en" : "uk";
  localStorage.setItem(STORAGE_KEY, language.value);
}

export function describeError(text: Messages, code: string): string {
  return text.errors[code as keyof Messages["errors"]] ?? text.errors.Other;
}
