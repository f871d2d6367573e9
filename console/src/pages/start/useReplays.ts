import { api } from "../../api/client";
import type { Run } from "../../api/types";
import type { Choice } from "../../ui/fields";
import { nameOf } from "../runs/Status";

/** The latest completed replays, the newest first. */
export function useReplays() {
  return api.useQuery(
    "get",
    "/api/v1/evaluations/replay",
    { params: { query: { status: "completed" } } },
    { select: (page) => page.items },
  );
}

export function replayChoice(run: Run): Choice {
  const on = run.data ? ` on ${run.data}` : "";
  return { value: run.id, text: `${nameOf(run)}: ${run.agent}${on}` };
}
