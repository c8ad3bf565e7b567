/** A field is what one text area edits: a line, a table's cell, or a line inside a picture. */

import type { Line, Region } from "./types";

export interface Field {
  key: string;
  region: Region;
  line: Line;
  row: number;
  column: number;
}

/** Return a table's cells in rows of equal length. A table may have only its text. */
export function getRows(table: Line): Line[][] {
  const createCell = (text: string): Line => ({
    bbox: table.bbox,
    type: "handwritten",
    text: text.trim(),
    confidence: 1,
  });
  const rows = table.rows?.length
    ? table.rows
    : table.text.split("\n").map((row) => row.split("|").map(createCell));
  const length = Math.max(...rows.map((row) => row.length));
  return rows.map((row) => Array.from({ length }, (_, column) => row[column] ?? createCell("")));
}

export function replaceRows(table: Region, rows: Line[][]): Region {
  const text = rows
    .map((row) =>
      row
        .map((cell) => cell.text)
        .join(" | ")
        .trim(),
    )
    .join("\n");
  return {
    ...table,
    text,
    words: undefined,
    rows: rows.map((row) => row.map((cell) => (cell.text ? cell : null))),
  };
}

export function listFields(region: Region): Field[] {
  const lines = region.children?.length ? region.children : [region];
  const rows = region.type === "table" ? getRows(region) : lines.map((line) => [line]);
  return rows.flatMap((cells, row) =>
    cells.map((line, column) => ({
      key: `${region.id}-${row}-${column}`,
      region,
      line,
      row,
      column,
    })),
  );
}

/** Return the field's region with `line` in place of the field's own. */
export function replaceField({ region, row, column }: Field, line: Line): Region {
  if (region.type === "table") {
    const rows = getRows(region);
    return replaceRows(region, rows.with(row, rows[row]!.with(column, line)));
  }
  return region.children?.length
    ? { ...region, children: region.children.with(row, line) }
    : { ...region, ...line };
}

export const isSimpleLine = (region: Region): boolean =>
  region.type !== "table" && !region.children?.length;

/** Return where each word of `line` stands in its text. */
export function locateWords(line: Line) {
  return [...line.text.matchAll(/\S+/g)].flatMap((match, index) => {
    const word = line.words?.[index];
    return word?.text === match[0]
      ? [{ word, start: match.index, end: match.index + match[0].length }]
      : [];
  });
}
