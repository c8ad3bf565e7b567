import { useSignal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { editEntry } from "../history";
import { messages } from "../language";
import { showError, showNotice } from "../notices";
import { entries, openPage, pageId, server } from "../state";
import { IconButton } from "./icon-button";

const ROW_HEIGHT = 52; // pixels
const RENDERED_ROW_COUNT = 60;

/** Only the rows near the scroll position are rendered, so the list's length costs nothing. */
export function PageList({ onNavigate }: { onNavigate: () => void }) {
  const [text, all] = [messages.value, entries.value];
  const [list, firstIndex] = [useRef<HTMLElement>(null), useSignal(0)];
  const currentIndex = all.findIndex(({ id }) => id === pageId.value);
  const readCount = all.filter(({ counts }) => counts).length;
  useEffect(() => {
    const element = list.current!;
    const top = currentIndex * ROW_HEIGHT;
    element.scrollTop = Math.min(
      top,
      Math.max(element.scrollTop, top + ROW_HEIGHT - element.clientHeight),
    );
  }, [currentIndex]);
  return (
    <>
      {readCount < all.length && (
        <progress aria-label={text.reading} max={all.length} value={readCount} />
      )}
      <nav
        ref={list}
        aria-label={text.pages}
        onScroll={(event) =>
          (firstIndex.value = Math.max(
            0,
            Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT) - 10,
          ))
        }
      >
        <div
          style={{
            height: `${all.length * ROW_HEIGHT}px`,
            paddingTop: `${firstIndex.value * ROW_HEIGHT}px`,
          }}
        >
          {all
            .slice(firstIndex.value, firstIndex.value + RENDERED_ROW_COUNT)
            .map(({ id, name, counts }) => (
              <button
                key={id}
                class="entry"
                title={text.pageName(name)}
                style={{ height: `${ROW_HEIGHT}px` }}
                aria-current={id === pageId.value ? "page" : undefined}
                onClick={() => openPage(id).then(onNavigate, showError)}
              >
                <span>{text.pageName(name)}</span>
                <small>
                  {counts ? text.counts(counts.checked_count, counts.line_count) : text.reading}{" "}
                  {counts?.uncertain_count ? (
                    <mark title={text.uncertainCount(counts.uncertain_count)}>
                      {counts.uncertain_count}
                    </mark>
                  ) : null}
                </small>
              </button>
            ))}
        </div>
      </nav>
      {currentIndex >= 0 && !server.value?.isResults && <PageTools index={currentIndex} />}
    </>
  );
}

function PageTools({ index }: { index: number }) {
  const [text, all] = [messages.value, entries.value];
  const { id, name } = all[index]!;
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    input.current!.value = name;
  }, [id, name]);
  const remove = () => {
    editEntry(id, { isRemoved: true });
    showNotice((text) => text.pageRemoved);
  };
  return (
    <div class="tools page-tools">
      <input
        ref={input}
        type="text"
        aria-label={text.rename}
        title={text.rename}
        onChange={({ currentTarget: { value } }) => value.trim() && editEntry(id, { name: value })}
      />
      <IconButton
        icon="↑"
        label={text.pageUp}
        disabled={!index}
        onClick={() => editEntry(id, { previous: all[index - 2]?.id ?? null })}
      />
      <IconButton
        icon="↓"
        label={text.pageDown}
        disabled={!all[index + 1]}
        onClick={() => editEntry(id, { previous: all[index + 1]!.id })}
      />
      <IconButton icon="✕" label={text.removePage} onClick={remove} isDestructive />
    </div>
  );
}
