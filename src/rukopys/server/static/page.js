import { callApi } from "./api.js";
import { SaveQueue } from "./save-queue.js";

const POLL_INTERVAL_MS = 500;
const $ = (selector, root = document) => root.querySelector(selector);
const overlay = $("#sheet");
let state, page, saveQueue, selectedLine;
let renderedPageList = "";
let renderedConflicts = "";

function showError(error) {
  $("#errors").append(`${error instanceof TypeError ? "rukopys is not running" : (error.message ?? error)}\n`);
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const createShape = (tag, attributes) => setAttributes(document.createElementNS(overlay.namespaceURI, tag), attributes);
const toRectangle = ([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y });
const getImageAttributes = () => ({ href: `/pages/${page.id}/image`, width: page.image_width, height: page.image_height });

async function refreshState() {
  state = await callApi("GET", "/state");
  saveQueue ??= await openSaveQueue();
  const current = state.pages.find(({ id }) => `#${id}` === location.hash) ?? state.pages[0];
  const pageList = JSON.stringify([state.pages, current?.id]);
  if (pageList !== renderedPageList) {
    renderedPageList = pageList;
    $("#pages").replaceChildren(...state.pages.map((entry) => {
      const status = entry.lines === null ? "reading…" : `${entry.checked} of ${entry.lines} lines checked`;
      const ariaCurrent = entry === current ? "page" : null;
      return createElement("a", { href: `#${entry.id}`, ariaCurrent }, entry.name, createElement("small", {}, status));
    }));
  }
  const readCount = state.pages.filter(({ lines }) => lines !== null).length;
  Object.assign($("#progress"), { hidden: readCount === state.pages.length, max: state.pages.length || 1, value: readCount });
  const wasTraining = $("#train").disabled;
  $("#train").disabled = state.trainingSeconds > 0;
  $("#message").textContent = state.trainingSeconds ? `Training: about ${state.trainingSeconds} s left` : state.message;
  const isStale = page?.regions === null || (wasTraining && !state.trainingSeconds && !current?.checked);
  if (current && (current.id !== page?.id || isStale)) await openPage(current.id);
}

async function openSaveQueue() {
  const queue = await SaveQueue.open(state.workspace);
  queue.addEventListener("change", () => renderSaveStatus(queue));
  queue.addEventListener("rejected", ({ detail }) => showError(detail));
  queue.addEventListener("saved", ({ detail: { edit, line } }) => {
    if (edit.pageId !== page?.id) return;
    const shownLine = page.regions?.find(({ id }) => id === edit.lineId);
    const section = $(`#line-${edit.lineId}`);
    const isLastEdit = !queue.getLineEdits(edit.pageId, edit.lineId).length;
    // An edit that this tab adopted from a closed one is not on screen yet.
    const isShown = section && !edit.fields.bbox && (!isLastEdit || isSameText($("textarea", section).value, line.text));
    if (edit.method === "PATCH" && shownLine && isShown) {
      shownLine.version = line.version;
      section.classList.toggle("checked", line.legibility !== "unchecked");
    } else if (edit.method !== "DELETE" || section) {
      openPage(page.id, line.id).catch(showError);
    }
  });
  return queue;
}

/** The server collapses white space. */
const isSameText = (first, second) => first.replace(/\s/g, "") === second.replace(/\s/g, "");

function renderSaveStatus({ edits, conflicts, failure }) {
  $("#saving").textContent = !edits.length ? "All edits are saved"
    : failure ? `Not saved yet (${failure}). The edits are kept in this browser, and will be sent again.`
    : conflicts.length ? "Some edits need your decision" : "Saving…";
  const serialized = JSON.stringify(conflicts);
  if (serialized === renderedConflicts) return;
  renderedConflicts = serialized;
  $("#conflicts").replaceChildren(...conflicts.map(createConflictPrompt));
}

function createConflictPrompt(edit) {
  const { current } = edit.conflict;
  const createButton = (label, keepLocal) => createElement("button", {
    onclick: () => {
      saveQueue.resolveConflict(edit, keepLocal);
      openPage(page.id, edit.lineId).catch(showError);
    },
  }, label);
  const remote = current ? `This line was changed elsewhere to: ${current.text}` : "This line was removed elsewhere.";
  const local = edit.method === "DELETE" ? "remove it" : (edit.fields.text ?? edit.fields.type ?? "a new box");
  return createElement("p", {}, `${remote}\nYours: ${local}\n`, createButton("Keep mine", true), createButton("Discard mine", false));
}

async function openPage(pageId, focusedLineId) {
  // An edit saved while the page loads would be in neither the response nor the queue.
  for (let isOutdated = true; isOutdated; ) {
    const markOutdated = () => { isOutdated = true; };
    await saveQueue.flush();
    isOutdated = false;
    saveQueue.addEventListener("saved", markOutdated, { once: true });
    const loaded = await callApi("GET", `/pages/${pageId}`);
    saveQueue.removeEventListener("saved", markOutdated);
    if (!isOutdated) page = loaded;
  }
  selectedLine = undefined;
  overlay.setAttribute("viewBox", `0 0 ${page.image_width} ${page.image_height}`);
  overlay.replaceChildren(createShape("image", getImageAttributes()));
  const sections = (page.regions ?? []).flatMap((line) => {
    const edits = saveQueue.getLineEdits(page.id, line.id);
    if (edits.some(({ method, conflict }) => method === "DELETE" && !conflict)) return [];
    return createLineEditor(Object.assign(line, ...edits.map(({ fields }) => fields)));
  });
  $("#lines").replaceChildren(...sections);
  $(focusedLineId === undefined ? "section:not(.checked) textarea" : `#line-${focusedLineId} textarea`)?.focus();
}

function queueEdit(line, method, fields = {}) {
  saveQueue.add({ pageId: page.id, lineId: line.id, version: line.version ?? 0, bbox: line.bbox, method, fields });
}

function createLineEditor(line) {
  const section = $("#line").content.firstElementChild.cloneNode(true);
  const [textarea, highlights, typeSelect] = ["textarea", ".highlights", "select"].map((selector) => $(selector, section));
  const rectangle = toRectangle(line.bbox);
  const outline = overlay.appendChild(createShape("rect", { ...rectangle, "data-line": line.id }));
  section.id = `line-${line.id}`;
  section.classList.toggle("checked", line.legibility !== "unchecked");
  const width = Math.min((line.type === "table" ? 200 : 64) * rectangle.width / rectangle.height, 900);
  setAttributes($(".crop", section), { viewBox: Object.values(rectangle).join(" "), width });
  setAttributes($("image", section), getImageAttributes());
  typeSelect.append(...state.types.map((name) => new Option(name, name, false, name === line.type)));
  textarea.value = line.text;
  setAttributes($(".editor", section), { lang: page.language ?? "uk", dir: line.type === "formula" ? "ltr" : (page.direction ?? "ltr") });

  const lowConfidenceWords = new Set(
    (line.words ?? []).filter((word) => word.confidence < state.lowConfidenceThreshold).map((word) => word.text));
  const renderHighlights = () => highlights.replaceChildren(
    ...`${textarea.value} `.split(/(\s+)/).map((word) => (lowConfidenceWords.has(word) ? createElement("mark", {}, word) : word)));
  const saveText = () => {
    renderHighlights();
    queueEdit(line, "PATCH", { text: textarea.value });
  };
  const focusLine = (sibling) => sibling && $("textarea", sibling).focus();
  renderHighlights();
  textarea.oninput = saveText;
  textarea.onfocus = () => {
    selectedLine = line;
    $(".selected", overlay)?.classList.remove("selected");
    outline.classList.add("selected");
  };
  textarea.onkeydown = (event) => {
    const isSingleRow = !textarea.value.includes("\n");
    const actions = {
      Enter: !event.shiftKey && (() => { lowConfidenceWords.clear(); saveText(); focusLine(section.nextElementSibling); }),
      ArrowDown: isSingleRow && (() => focusLine(section.nextElementSibling)),
      ArrowUp: isSingleRow && (() => focusLine(section.previousElementSibling)),
    };
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  };
  typeSelect.onchange = () => queueEdit(line, "PATCH", { type: typeSelect.value });
  $("button", section).onclick = () => {
    if (section.classList.contains("checked") && textarea.value && !confirm("Remove this checked line?")) return;
    queueEdit(line, "DELETE");
    section.remove();
    outline.remove();
  };
  return section;
}

overlay.onpointerdown = (downEvent) => {
  if (!page?.regions) return;
  downEvent.preventDefault();
  const toImagePoint = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(overlay.getScreenCTM().inverse());
  const start = toImagePoint(downEvent);
  const getBox = (event) => {
    const end = toImagePoint(event);
    return [Math.min(start.x, end.x), Math.min(start.y, end.y), Math.max(start.x, end.x), Math.max(start.y, end.y)];
  };
  const preview = overlay.appendChild(createShape("rect", { class: "selected" }));
  overlay.setPointerCapture(downEvent.pointerId);
  overlay.onpointermove = (event) => setAttributes(preview, toRectangle(getBox(event)));
  overlay.onpointerup = (upEvent) => {
    overlay.onpointermove = overlay.onpointerup = null;
    preview.remove();
    const fields = { bbox: getBox(upEvent) };
    if (Math.abs(upEvent.clientX - downEvent.clientX) < 5) $(`#line-${downEvent.target.dataset.line} textarea`)?.focus();
    else if (downEvent.shiftKey && selectedLine) queueEdit(selectedLine, "PATCH", fields);
    else saveQueue.add({ pageId: page.id, lineId: crypto.randomUUID(), method: "POST", fields });
  };
};

/** Uploads bypass the save queue, so that a large file never delays an edit. */
async function uploadFiles(files) {
  $("#errors").replaceChildren();
  for (const file of [...files]) {
    const form = new FormData();
    form.append("file", file);
    await callApi("POST", "/pages", form).catch(showError);
  }
}

$("#files").onchange = ({ target }) => uploadFiles(target.files);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => { event.preventDefault(); uploadFiles(event.dataTransfer.files); };
$("#train").onclick = async () => {
  $("#errors").replaceChildren();
  await saveQueue?.flush();
  await callApi("POST", "/train", {}).catch(showError);
};
$("#export").onsubmit = async (event) => {
  event.preventDefault();
  await saveQueue?.flush();
  const query = event.submitter.value === "one" ? `?page=${page?.id}` : "";
  if (page) createElement("a", { href: `/export/${$("#format").value}${query}`, download: "" }).click();
};
window.onhashchange = () => refreshState().catch(showError);

for (;;) {
  await refreshState().catch(() => { $("#message").textContent = "rukopys is not running"; });
  await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
}
