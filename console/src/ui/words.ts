/** How the console says counts, times and names. Figures come worded from the server. */
import type { Disposition } from "../api/types";
import type { Choice } from "./fields";

const COUNT = new Intl.NumberFormat("en-US");
const TIME = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  year: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  timeZoneName: "short",
});

export function count(number: number): string {
  return COUNT.format(number);
}

/** A count with its noun, as in "1 call" and "2 calls". */
export function counted(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function time(text: string | null | undefined): string {
  const date = new Date(text ?? "");
  return Number.isNaN(date.getTime()) ? (text ?? "") : TIME.format(date);
}

/** A name from the API as plain words, as in "False positive". */
export function plain(name: string): string {
  const spaced = name.replaceAll("_", " ");
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

/** An agent that failed has given none. */
export function verdict(name: string | null): string {
  return name ? plain(name) : "No verdict";
}

export function confidence(value: number | null | undefined): string {
  if (value === null || value === undefined) {
    return "no confidence given";
  }
  // Rounding down never makes an agent look surer than it said.
  const hundredths = Math.floor(value * 100 + 1e-9);
  return `confidence ${(hundredths / 100).toFixed(2)}`;
}

export function plainChoices<T extends string>(
  values: readonly T[],
): Choice<T>[] {
  return values.map((value) => ({ value, text: plain(value) }));
}

export const DISPOSITIONS: Disposition[] = [
  "true_positive",
  "benign_true_positive",
  "false_positive",
  "benign",
];

/** The text of a field, or nothing if it was left empty. */
export function given(text: string): string | undefined {
  return text.trim() || undefined;
}

const ROLE_NAMES = new Map([
  ["finding_id", "The alert's id"],
  ["disposition", "The analyst's label"],
  ["closed_at", "Time closed"],
  ["created_at", "Time raised"],
  ["updated_at", "Time last changed"],
  ["reason", "The closing note"],
]);

/** What a column can be read as. */
export function roleName(role: string): string {
  return ROLE_NAMES.get(role) ?? plain(role);
}
