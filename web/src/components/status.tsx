import { describeError, messages } from "../language";
import { dismissNotice, notices } from "../notices";
import { isOffline, saveQueue } from "../state";
import { IconButton } from "./icon-button";

export function SaveStatus() {
  const [text, edits] = [messages.value, saveQueue.edits.value];
  const failure = saveQueue.failure.value || (isOffline.value ? "Offline" : "");
  const hasConflict = edits.some(({ conflict }) => conflict);
  const status = !edits.length
    ? text.saved
    : failure
      ? text.unsaved
      : hasConflict
        ? text.undecided
        : text.saving;
  return (
    <p id="saving" role="status" class={failure || hasConflict ? "problem" : ""}>
      {failure && `${describeError(text, failure)} `}
      {status}
    </p>
  );
}

export function Conflicts() {
  const text = messages.value;
  return (
    <div id="conflicts" role="alert">
      {saveQueue.edits.value.map(
        (edit) =>
          edit.conflict && (
            <div>
              <p>
                {edit.conflict.length
                  ? text.changedElsewhere(edit.conflict.map((region) => region.text).join(" / "))
                  : text.removedElsewhere}
              </p>
              <p>
                {text.yours(
                  edit.changes.map(({ after }) => after?.text ?? text.removeLine).join(" / "),
                )}
              </p>
              <button onClick={() => saveQueue.resolveConflict(edit, true)}>{text.keepMine}</button>{" "}
              <button onClick={() => saveQueue.resolveConflict(edit, false)}>
                {text.discardMine}
              </button>
            </div>
          ),
      )}
    </div>
  );
}

export function Notices() {
  const text = messages.value;
  return (
    <div id="notices" role="alert">
      {notices.value.map((notice) => (
        <p>
          <span>{notice(text)}</span>
          <IconButton icon="✕" label={text.dismiss} onClick={() => dismissNotice(notice)} />
        </p>
      ))}
    </div>
  );
}
