import { useSignal } from "@preact/signals";
import { callApi } from "../api";
import { messages } from "../language";
import { openHit } from "../navigation";
import { showError } from "../notices";
import { entries, saveQueue } from "../state";
import type { Hit } from "../types";

export function Search({ onNavigate }: { onNavigate: () => void }) {
  const text = messages.value;
  const [query, hits, isBusy] = [useSignal(""), useSignal<Hit[]>(), useSignal(false)];
  const findHits = async () => {
    isBusy.value = true;
    await saveQueue.flush();
    const path = `/search?query=${encodeURIComponent(query.value)}`;
    hits.value = (await callApi<{ hits: Hit[] }>("GET", path).catch(showError))?.hits;
    isBusy.value = false;
  };
  const names = hits.value && new Map(entries.value.map(({ id, name }) => [id, name]));
  return (
    <>
      <form
        role="search"
        onSubmit={(event) => {
          event.preventDefault();
          findHits();
        }}
      >
        <input
          type="search"
          aria-label={text.search}
          placeholder={text.search}
          onInput={(event) => {
            query.value = event.currentTarget.value;
            hits.value = undefined;
          }}
        />
      </form>
      {isBusy.value && <progress aria-label={text.search} />}
      {hits.value && (
        <div id="hits" aria-live="polite">
          {!hits.value.length && text.noHits}
          {hits.value.map((hit) => {
            const start = hit.line.indexOf(hit.text);
            return (
              <button class="entry" onClick={() => openHit(hit).then(onNavigate, showError)}>
                <span dir="auto">
                  {start > 0 && hit.line.slice(0, start)}
                  <mark>{hit.text}</mark>
                  {start >= 0 && hit.line.slice(start + hit.text.length)}
                </span>
                <small>{text.pageName(names?.get(hit.page_id) ?? "")}</small>
              </button>
            );
          })}
        </div>
      )}
    </>
  );
}
