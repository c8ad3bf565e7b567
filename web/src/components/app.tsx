import { useSignal } from "@preact/signals";
import { redo, redoStack, undo, undoStack } from "../history";
import { messages, switchLanguage } from "../language";
import { selectNextWord } from "../navigation";
import { showError } from "../notices";
import { pageId } from "../state";
import { IconButton } from "./icon-button";
import { LineList } from "./line-list";
import { Sidebar } from "./sidebar";
import { Conflicts, Notices, SaveStatus } from "./status";
import { Viewer } from "./viewer";

export function App() {
  const text = messages.value;
  const isSidebarChosen = useSignal(matchMedia("(min-width: 1100px)").matches);
  const isSidebarOpen = isSidebarChosen.value || !pageId.value;
  const closeDrawer = () => {
    if (matchMedia("(max-width: 1099px)").matches) isSidebarChosen.value = false;
  };
  return (
    <>
      <header>
        <button
          aria-expanded={isSidebarOpen}
          onClick={() => (isSidebarChosen.value = !isSidebarOpen)}
        >
          ☰ {text.pages}
        </button>
        <h1>rukopys</h1>
        <IconButton icon="↶" label={text.undo} onClick={undo} disabled={!undoStack.value.length} />
        <IconButton icon="↷" label={text.redo} onClick={redo} disabled={!redoStack.value.length} />
        <button class="primary" onClick={() => selectNextWord().catch(showError)}>
          {text.nextWord} <kbd>F2</kbd>
        </button>
        <SaveStatus />
        <button onClick={switchLanguage}>{text.otherLanguage}</button>
      </header>
      <Sidebar isOpen={isSidebarOpen} onNavigate={closeDrawer} />
      {pageId.value && <Viewer key={pageId.value} />}
      <main>
        <Conflicts />
        <LineList />
      </main>
      <Notices />
    </>
  );
}
