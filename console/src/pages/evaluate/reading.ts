/** How a file is to be read, and the changes that the form's controls make to that. */
import type { Schemas } from "../../api/types";
import { withItem } from "../../ui/fields";
import { given } from "../../ui/words";

export type Inspection = Schemas["Inspection"];
export type ColumnFate = Schemas["ColumnFate"];

export interface Reading {
  /** The column of each role. An empty name says that the file has none. */
  map: ReadonlyMap<string, string>;
  hide: string[];
  show: string[];
  labels: ReadonlyMap<string, string>;
  profile: string;
  encoding: string;
  sheet: string;
  timeFormat: string;
  timezone: string;
}

export const AS_FOUND: Reading = {
  map: new Map(),
  hide: [],
  show: [],
  labels: new Map(),
  profile: "",
  encoding: "",
  sheet: "",
  timeFormat: "",
  timezone: "",
};

export function readingKeys(
  reading: Reading,
): Omit<Schemas["ProfileBody"], "upload_id"> {
  return {
    map: Object.fromEntries(reading.map),
    hide: reading.hide,
    show: reading.show,
    labels: Object.fromEntries(reading.labels),
    profile: given(reading.profile),
    encoding: given(reading.encoding),
    sheet: reading.sheet || undefined,
    time_format: given(reading.timeFormat),
    timezone: given(reading.timezone),
  };
}

/** The roles that a column has: those that the user gave it, and those that were found and not given to another. */
export function rolesOf(fate: ColumnFate, reading: Reading): string[] {
  const chosen = [...reading.map].filter(([, name]) => name === fate.column);
  const found = fate.read_as.filter((role) => !reading.map.has(role));
  return [...chosen.map(([role]) => role), ...found];
}

/** Gives a column one role in place of those that it had. An empty role makes it a plain field. */
export function withRole(
  reading: Reading,
  column: string,
  roles: { had: string[]; now: string },
): Reading {
  const map = new Map(reading.map);
  for (const role of roles.had) {
    map.set(role, "");
  }
  if (roles.now) {
    map.set(roles.now, column);
  }
  // An earlier wish to show it was for what it was then.
  return { ...reading, map, show: withItem(reading.show, column, false) };
}

export function isHidden(fate: ColumnFate, reading: Reading): boolean {
  if (reading.hide.includes(fate.column)) {
    return true;
  }
  return Boolean(fate.withheld) && !reading.show.includes(fate.column);
}

export function withHidden(
  reading: Reading,
  column: string,
  hidden: boolean,
): Reading {
  return {
    ...reading,
    hide: withItem(reading.hide, column, hidden),
    show: withItem(reading.show, column, !hidden),
  };
}
