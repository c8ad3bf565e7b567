import { effect, signal } from "@preact/signals";
import { pageId } from "./state";

/** The open page's image: undefined while it loads, and null if it is missing. */
export const pageImage = signal<HTMLImageElement | null>();

effect(() => {
  pageImage.value = undefined;
  if (!pageId.value) return;
  const image = new Image();
  image.onload = () => (pageImage.value = image);
  image.onerror = () => (pageImage.value = null);
  image.src = `/pages/${pageId.value}/image`;
  return () => {
    image.onload = image.onerror = null;
  };
});
