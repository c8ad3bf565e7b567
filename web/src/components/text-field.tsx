import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { locateWords, type Field } from "../fields";
import { typeText } from "../line-commands";
import { splitWords } from "../line-edits";
import { handleFieldKey } from "../shortcuts";
import { fields, page, selection, threshold } from "../state";

/** The highlights lie behind a transparent text area, with the same letters in the same positions. */
export function TextField({ field, label }: { field: Field; label: string }) {
  const [textarea, typed] = [useRef<HTMLTextAreaElement>(null), useSignal("")];
  // The server collapses white space, which must not move the cursor of someone who is typing.
  const isTyped = splitWords(typed.value).join(" ") === splitWords(field.line.text).join(" ");
  const text = isTyped ? typed.value : field.line.text;
  const request =
    selection.value?.isRequested && selection.value.key === field.key && selection.value;

  const recordSelection = () => {
    const { selectionStart: start, selectionEnd: end } = textarea.current!;
    if (document.activeElement === textarea.current && !selection.value?.isRequested) {
      selection.value = { key: field.key, start, end };
    }
  };
  useLayoutEffect(() => {
    if (!request) return;
    const element = textarea.current!;
    const [start, end] = [Math.min(request.start, text.length), Math.min(request.end, text.length)];
    element.focus({ preventScroll: true });
    element.setSelectionRange(start, end);
    element.scrollIntoView({ block: "nearest" });
    selection.value = { key: field.key, start, end };
  });

  // An event may come before the previous one has been rendered.
  const getCurrentField = () => fields.value.find(({ key }) => key === field.key) ?? field;
  const marked = locateWords({ ...field.line, text }).filter(
    ({ word }) => word.confidence < threshold.value,
  );
  return (
    <div
      class="editor"
      lang={page.value?.language ?? "uk"}
      dir={field.line.type === "formula" ? "ltr" : undefined}
    >
      <div aria-hidden="true">
        {marked.map(({ word, start }, index) => (
          <>
            {text.slice(marked[index - 1]?.end ?? 0, start)}
            <mark>{word.text}</mark>
          </>
        ))}
        {`${text.slice(marked.at(-1)?.end ?? 0)} `}
      </div>
      <textarea
        ref={textarea}
        rows={1}
        value={text}
        aria-label={label}
        spellcheck={false}
        autocapitalize="off"
        onFocus={recordSelection}
        onKeyUp={recordSelection}
        onClick={recordSelection}
        onSelect={recordSelection}
        onKeyDown={(event) => {
          recordSelection();
          handleFieldKey(event, getCurrentField());
        }}
        onInput={(event) => {
          typed.value = event.currentTarget.value.replaceAll("\n", " ");
          typeText(getCurrentField(), typed.value);
          recordSelection();
        }}
      />
    </div>
  );
}
