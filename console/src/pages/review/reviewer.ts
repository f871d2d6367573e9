import { randomId } from "../../api/client";
import type { Schemas } from "../../api/types";

export type Entry = Schemas["ReviewEntry"];
export type Queue = "audit" | "approvals";

const STORED_AS = "probative-reviewer";

function reviewerOfThisTab(): string {
  const reviewer = sessionStorage.getItem(STORED_AS) ?? randomId();
  sessionStorage.setItem(STORED_AS, reviewer);
  return reviewer;
}

/** Locks belong to a tab and not to a key, since two people may share a key. A reload keeps them. */
export const REVIEWER = reviewerOfThisTab();

export function titleOf(entry: Entry): string {
  return entry.rule ?? "An alert with no rule";
}
