import { callApi } from "../api";
import { language, messages } from "../language";
import { showError } from "../notices";
import { refreshState, saveQueue, server } from "../state";

async function requestTeaching(method: "POST" | "DELETE"): Promise<void> {
  await saveQueue.flush();
  await callApi(method, "/train", {}).then(refreshState).catch(showError);
}

function formatRate(rate = 0): string {
  return rate.toLocaleString(language.value, { style: "percent", maximumSignificantDigits: 3 });
}

export function TeachingPanel() {
  const text = messages.value;
  if (!server.value) return null;
  const { teaching, time } = server.value;
  if (teaching.state === "running") {
    // The run divides its time budget among its stages, so time is its measure of progress.
    const [elapsed, total] = [time - (teaching.start_time ?? time), 60 * (teaching.minutes ?? 0)];
    const stage = text.stages[teaching.stage ?? "preparation"];
    return (
      <div id="teaching">
        <progress aria-label={stage} value={elapsed < total ? elapsed / total : undefined} />
        <p>
          {stage}
          {elapsed < total ? `, ${text.secondsLeft(Math.ceil((total - elapsed) / 5) * 5)}` : "…"}
        </p>
        <button onClick={() => requestTeaching("DELETE")}>{text.cancel}</button>
      </div>
    );
  }
  const outcome = teaching.state === "idle" ? "" : text[teaching.state];
  return (
    <div id="teaching">
      <button onClick={() => requestTeaching("POST")}>{text.teach}</button>
      <p role="status">
        {typeof outcome === "string"
          ? outcome
          : outcome(formatRate(teaching.before), formatRate(teaching.after))}
      </p>
      {teaching.cause && (
        <details open>
          <summary>{text.details}</summary>
          <samp lang="en">{teaching.cause}</samp>
        </details>
      )}
    </div>
  );
}
