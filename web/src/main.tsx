import { render } from "preact";
import { App } from "./components/app";
import "./page.css";
import { handlePageKey } from "./shortcuts";
import { pollServer, server } from "./state";
import { uploadFiles } from "./transfers";

document.addEventListener("keydown", handlePageKey);
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  if (!server.value?.isResults) uploadFiles([...event.dataTransfer.files]);
});
render(<App />, document.body);
pollServer();
