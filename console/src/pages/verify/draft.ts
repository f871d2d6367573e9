/** A case as its form holds it. */
import type { Schemas } from "../../api/types";
import { numberIn } from "../../ui/numbers";
import { given } from "../../ui/words";

type Category = Schemas["Category"];

export interface Draft {
  text: string;
  firedOn: string;
  signal: string;
  site: string;
  /** Times are in UTC, as a `datetime-local` field writes them. */
  start: string;
  end: string;
  summary: string;
  blamed: string;
  category: Category;
  confidence: string;
}

export const EMPTY_DRAFT: Draft = {
  text: "",
  firedOn: "",
  signal: "",
  site: "",
  start: "",
  end: "",
  summary: "",
  blamed: "",
  category: "unknown",
  confidence: "",
};

export const CATEGORIES: Category[] = [
  "unknown",
  "application",
  "dependency",
  "component",
  "infrastructure",
  "false_alarm",
  "expected",
];

export interface Case {
  alert: Schemas["Alert"];
  conclusion?: Schemas["Conclusion"];
}

function conclusionOf(draft: Draft): Case["conclusion"] {
  const summary = given(draft.summary);
  const object = given(draft.blamed);
  if (!summary && !object && draft.category === "unknown") {
    return undefined;
  }
  const confidence = numberIn(draft.confidence);
  return { summary, object, category: draft.category, confidence };
}

/** Nothing, until the alert has a place and a start. */
export function caseOf(draft: Draft): Case | undefined {
  const object = given(draft.firedOn);
  if (!object || !draft.start) {
    return undefined;
  }
  const end = draft.end ? `${draft.end}Z` : undefined;
  const window = { start: `${draft.start}Z`, end };
  const alert = {
    text: draft.text,
    object,
    signal: given(draft.signal),
    site: given(draft.site),
    window,
  };
  return { alert, conclusion: conclusionOf(draft) };
}

function asFieldTime(time: string | undefined): string {
  return time ? new Date(time).toISOString().slice(0, 16) : "";
}

export function draftOf({ alert, conclusion }: Case): Draft {
  return {
    text: alert.text ?? "",
    firedOn: alert.object,
    signal: alert.signal ?? "",
    site: alert.site ?? "",
    start: asFieldTime(alert.window.start),
    end: asFieldTime(alert.window.end),
    summary: conclusion?.summary ?? "",
    blamed: conclusion?.object ?? "",
    category: conclusion?.category ?? "unknown",
    confidence: String(conclusion?.confidence ?? ""),
  };
}
