import { listFields, isSimpleLine, type Field } from "../fields";
import { messages } from "../language";
import * as commands from "../line-commands";
import { selectedWord, takeAlternative } from "../navigation";
import { page, regions, selectedField } from "../state";
import { REGION_TYPES, type Region, type RegionType } from "../types";
import { IconButton } from "./icon-button";
import { LineCrop } from "./line-crop";
import { TextField } from "./text-field";

export function LineList() {
  const text = messages.value;
  if (!page.value?.regions) return <p class="hint">{page.value ? text.reading : text.noPages}</p>;
  return (
    <>
      <KeyHelp />
      {!regions.value.length && <p class="hint">{text.noLines}</p>}
      {regions.value.map((region, index) => (
        <RegionEditor
          key={`${page.value!.id} ${region.id}`}
          region={region}
          label={text.line(index + 1)}
        />
      ))}
    </>
  );
}

function RegionEditor({ region, label }: { region: Region; label: string }) {
  const [text, fields] = [messages.value, listFields(region)];
  const selected = selectedField.value?.region.id === region.id ? selectedField.value : undefined;
  const isTable = region.type === "table";
  const getLabel = ({ row, column }: Field) =>
    isSimpleLine(region) ? label : `${label}. ${text.cell(row + 1, column + 1)}`;
  const columnCount = fields.at(-1)!.column + 1;
  return (
    <section
      class={`${region.legibility === "unchecked" ? "" : "checked"} ${selected ? "selected" : ""}`}
    >
      <LineCrop line={region} />
      <div
        class={isTable ? "fields table" : "fields"}
        dir={page.value?.direction}
        style={{ gridTemplateColumns: `repeat(${columnCount}, minmax(5rem, 1fr))` }}
      >
        {fields.map((field) => (
          <TextField key={field.key} field={field} label={getLabel(field)} />
        ))}
      </div>
      {selected && <Alternatives />}
      {selected && <RegionTools region={region} />}
    </section>
  );
}

function Alternatives() {
  const alternatives = selectedWord.value?.word.alternatives;
  if (!alternatives?.length) return null;
  return (
    <div class="tools alternatives">
      {alternatives.map((word, index) => (
        <button
          aria-label={messages.value.takeAlternative(word)}
          onClick={() => takeAlternative(index)}
        >
          <bdi>{word}</bdi> <kbd>F{7 + index}</kbd>
        </button>
      ))}
    </div>
  );
}

function RegionTools({ region }: { region: Region }) {
  const text = messages.value;
  return (
    <div class="tools">
      <label>
        <input
          type="checkbox"
          checked={region.legibility !== "unchecked"}
          onChange={() => commands.toggleChecked(region)}
        />
        {text.checked}
      </label>
      <select
        aria-label={text.type}
        value={region.type}
        onChange={(event) => commands.changeType(region, event.currentTarget.value as RegionType)}
      >
        {REGION_TYPES.map((type) => (
          <option value={type}>{text.types[type]}</option>
        ))}
      </select>
      {region.type === "table" && (
        <>
          <button onClick={() => commands.resizeTable(region, "row", true)}>{text.addRow}</button>
          <button onClick={() => commands.resizeTable(region, "row", false)}>
            {text.removeRow}
          </button>
          <button onClick={() => commands.resizeTable(region, "column", true)}>
            {text.addColumn}
          </button>
          <button onClick={() => commands.resizeTable(region, "column", false)}>
            {text.removeColumn}
          </button>
        </>
      )}
      {isSimpleLine(region) && (
        <button onClick={() => commands.splitRegion(region)}>{text.split}</button>
      )}
      {commands.canMerge(region) && (
        <button onClick={() => commands.mergeRegion(region)}>{text.merge}</button>
      )}
      <IconButton icon="↑" label={text.lineUp} onClick={() => commands.moveRegion(region, -1)} />
      <IconButton icon="↓" label={text.lineDown} onClick={() => commands.moveRegion(region, 1)} />
      <IconButton
        icon="✕"
        label={text.removeLine}
        onClick={() => commands.removeRegion(region)}
        isDestructive
      />
    </div>
  );
}

function KeyHelp() {
  const text = messages.value;
  const keys = [
    ["Enter", text.confirm],
    ["F2", text.nextWord],
    ["F7, F8, F9", text.alternatives],
    ["Ctrl+Z, Ctrl+Y", `${text.undo}, ${text.redo}`],
    ["Ctrl+Enter", text.checked],
    ["Shift+Enter", text.split],
    ["Alt+Enter", text.merge],
    ["Alt+↑", text.lineUp],
    ["Alt+↓", text.lineDown],
    ["Alt+Delete", text.removeLine],
    ["PgUp, PgDn", text.changePage],
  ];
  return (
    <details class="hint">
      <summary>{text.keys}</summary>
      <dl>
        {keys.map(([chord, action]) => (
          <>
            <dt>
              <kbd>{chord}</kbd>
            </dt>
            <dd>{action}</dd>
          </>
        ))}
      </dl>
    </details>
  );
}
