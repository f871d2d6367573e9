import type { ReactNode } from "react";

import type { Run } from "../../api/types";
import { Badge, type Tone } from "../../ui/Notice";
import { count, plain } from "../../ui/words";

const TONES: Record<Run["status"], Tone> = {
  queued: "neutral",
  running: "neutral",
  completed: "good",
  failed: "bad",
  cancelled: "warning",
};

export function isGoing(run: Run): boolean {
  return run.status === "queued" || run.status === "running";
}

export function nameOf(run: Run): string {
  return run.name ?? run.id;
}

/** What a run is doing, as in "Asking, 12 of 400". */
export function progressOf({ stage, status, done, tasks }: Run): string {
  const doing = plain(stage ?? status);
  return typeof done === "number" && tasks > 0
    ? `${doing}, ${count(done)} of ${count(tasks)}`
    : doing;
}

export function Status({ run }: { run: Run }): ReactNode {
  return (
    <Badge tone={TONES[run.status]}>
      {isGoing(run) ? progressOf(run) : plain(run.status)}
    </Badge>
  );
}
