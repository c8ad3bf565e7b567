/** The server's JSON. Coordinates are pixels of the page's image. */

export type Point = [x: number, y: number];
export type Box = [left: number, top: number, right: number, bottom: number];

export const REGION_TYPES = [
  "handwritten",
  "printed",
  "formula",
  "annotation",
  "table",
  "image",
  "graph",
] as const;
export type RegionType = (typeof REGION_TYPES)[number];

export interface Word {
  text: string;
  bbox: Box;
  confidence: number;
  baseline?: Point[];
  alternatives?: string[];
}

/** A region, one of a table's cells, or a line inside a picture. */
export interface Line {
  bbox: Box;
  type: RegionType;
  text: string;
  confidence: number;
  words?: Word[];
  baseline?: Point[];
  /** The top edge from the left, and then the bottom edge from the right. */
  polygon?: Point[];
  rows?: (Line | null)[][];
  children?: Line[];
  latex?: string;
  embedded?: boolean;
}

export interface Region extends Line {
  id: number;
  legibility: string;
}

/** `regions` is null until the page has been read. */
export interface Page {
  id: string;
  name: string;
  revision: number;
  image_width: number;
  image_height: number;
  language?: string;
  direction?: "ltr" | "rtl";
  regions: Region[] | null;
}

export interface Entry {
  id: string;
  name: string;
  counts: {
    confidence: number;
    line_count: number;
    checked_count: number;
    uncertain_count: number;
  } | null;
}

/** `previous` is the id of the page before it, or null for the first. */
export interface EntryFields {
  name?: string;
  previous?: string | null;
  isRemoved?: boolean;
}

/** Null stands for an absent region. `previous` is the id of the region before it, if it moves. */
export interface Change {
  id: number;
  before: Region | null;
  after: Region | null;
  previous?: number | null;
}

/** An edit changes either a page's regions, or its entry in the list. */
export interface Edit {
  pageId: string;
  changes: Change[];
  entry?: EntryFields;
}

export interface Teaching {
  state: "idle" | "running" | "accepted" | "rejected" | "cancelled" | "interrupted" | "failed";
  stage?: "preparation" | "language" | "detector" | "recognizer" | "validation";
  start_time?: number;
  minutes?: number;
  before?: number;
  after?: number;
  cause?: string;
}

export interface ServerState {
  revision: number;
  workspace: string;
  isResults: boolean;
  offeredCount: number;
  failures: { name: string; code: string }[];
  teaching: Teaching;
  time: number;
  lowConfidenceThreshold: number;
  pages?: Entry[];
}

export interface Hit {
  page_id: string;
  text: string;
  line: string;
  bbox: Box;
}
