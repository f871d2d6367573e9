// Harmless verdicts that wait for a person.
import { api, button, choice, make, note, session, table } from "./page.js";

const INSTEAD = [
  "true_positive",
  "benign_true_positive",
  "false_positive",
  "benign",
];

/** @type {(page: HTMLElement) => Promise<void>} */
export async function approvals(page) {
  const { items, next_offset: next } = await api("/api/v1/approvals?limit=50");
  const rows = items.map((/** @type {any} */ { id, finding, decision }) => {
    const instead = Object.assign(choice(INSTEAD), {
      ariaLabel: "What it is instead",
    });
    /** @type {(verb: string, body: object) => Promise<void>} */
    const resolve = (verb, body) =>
      api(
        `/api/v1/approvals/${encodeURIComponent(id)}/${verb}`,
        "POST",
        body,
      ).then(() => approvals(page));
    const actions = make(
      "div",
      {},
      button("Accept", () => resolve("accept", {})),
      button("Reject as", () =>
        resolve("reject", { disposition: instead.value }),
      ),
      instead,
    );
    const about = make(
      "details",
      {},
      make(
        "summary",
        {},
        [finding.finding_id, finding.title ?? finding.rule_id]
          .filter(Boolean)
          .join(": "),
      ),
      make("pre", {}, JSON.stringify(finding, null, 1)),
    );
    return [
      about,
      decision.verdict,
      decision.confidence ?? "none",
      decision.reasoning,
      session.scopes.includes("triage:write") && actions,
    ];
  });
  const list = rows.length
    ? table(["Finding", "Verdict", "Confidence", "Why", ""], rows)
    : note(
        "Nothing is waiting. Live triage sends here the harmless verdicts that it may not close.",
      );
  page.replaceChildren(
    make("h1", {}, "Approvals"),
    list,
    next ? note("These are the oldest 50.") : "",
  );
}
