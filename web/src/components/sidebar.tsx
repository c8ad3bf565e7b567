import { useSignal } from "@preact/signals";
import { callApi } from "../api";
import { messages } from "../language";
import { showError } from "../notices";
import { pageId, refreshState, server } from "../state";
import { downloadPages, uploadFiles, uploadingName } from "../transfers";
import { PageList } from "./page-list";
import { Search } from "./search";
import { TeachingPanel } from "./teaching-panel";

export function Sidebar({ isOpen, onNavigate }: { isOpen: boolean; onNavigate: () => void }) {
  return (
    <aside hidden={!isOpen}>
      <Upload />
      <Search onNavigate={onNavigate} />
      <PageList onNavigate={onNavigate} />
      <Export />
      <TeachingPanel />
    </aside>
  );
}

function Upload() {
  const [text, state] = [messages.value, server.value];
  if (!state || state.isResults) return null;
  return (
    <>
      {state.offeredCount > 0 && (
        <button
          class="primary"
          onClick={() => callApi("POST", "/import").then(refreshState).catch(showError)}
        >
          {text.offerFiles(state.offeredCount)}
        </button>
      )}
      <label id="drop">
        {uploadingName.value ? text.uploading(uploadingName.value) : text.addFiles}
        <input
          id="files"
          type="file"
          multiple
          onChange={({ currentTarget: input }) => {
            uploadFiles([...(input.files ?? [])]);
            input.value = ""; // or choosing the same file again would fire no event
          }}
        />
      </label>
    </>
  );
}

function Export() {
  const text = messages.value;
  const [format, isBusy] = [useSignal("txt"), useSignal(false)];
  const download = async (id?: string) => {
    isBusy.value = true;
    await downloadPages(format.value, id).catch(showError);
    isBusy.value = false;
  };
  const isDisabled = isBusy.value || !pageId.value;
  return (
    <div id="export" aria-busy={isBusy.value}>
      <select
        aria-label={text.format}
        value={format.value}
        onChange={(event) => (format.value = event.currentTarget.value)}
      >
        {Object.entries(text.formats).map(([value, label]) => (
          <option value={value}>{label}</option>
        ))}
      </select>
      <button disabled={isDisabled} onClick={() => download(pageId.value)}>
        {text.exportPage}
      </button>
      <button disabled={isDisabled} onClick={() => download()}>
        {text.exportAll}
      </button>
    </div>
  );
}
