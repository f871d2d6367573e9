/** What a newcomer sees before any agent triages live. */
import type { ReactNode } from "react";
import { Link } from "react-router";

import { client } from "../../api/client";
import { EXAMPLE_HISTORY, exampleFile, upload } from "../../api/files";
import { refresh } from "../../api/queries";
import { useScope } from "../../api/session";
import type { Run } from "../../api/types";
import { ActionDialog } from "../../ui/Dialog";
import { Card } from "../../ui/Page";
import { nameOf } from "../runs/Status";
import { useReplays } from "../start/useReplays";

async function triageExample(replay: Run): Promise<void> {
  const uploadId = await upload(await exampleFile("queue.csv"));
  await client.POST("/api/v1/triage", {
    body: { upload_id: uploadId, from_replay: replay.id, threshold: "safe" },
  });
  await refresh("/api/v1/deployments");
}

function TriageExample({ replay }: { replay: Run }): ReactNode {
  return (
    <ActionDialog
      label="Triage the example's queue"
      title="Triage the synthetic queue?"
      confirm="Triage it"
      look="primary"
      act={() => triageExample(replay)}
    >
      <p>
        Synthetic open alerts go through {replay.agent} at its safe threshold.
        They become live decisions of this tenant, so a write-back webhook, if
        it has one, is told of them.
      </p>
    </ActionDialog>
  );
}

export function FirstSteps(): ReactNode {
  const mayStart = useScope("connectors:write");
  const mayTriage = useScope("triage:write") && mayStart;
  const replays = useReplays().data ?? [];
  const [latest] = replays;
  const ofExample = replays.find((run) => run.data === EXAMPLE_HISTORY);

  return (
    <Card
      title="No agent triages live yet"
      intro="Three steps lead from an export to an agent that is audited every day."
    >
      <ol className="steps">
        <li>
          <h3>Measure it on closed alerts</h3>
          <p className="muted">
            A replay says how many attacks an agent would have missed, and how
            much it could safely close. The example needs no model.
          </p>
          <div className="row">
            {mayStart && !ofExample && (
              <Link className="button primary" to="/evaluate?example=yes">
                Replay the example
              </Link>
            )}
            {mayStart && (
              <Link className="button" to="/evaluate">
                Use your own export
              </Link>
            )}
            {latest && (
              <Link to={`/runs/${latest.id}`}>
                Read the report of {nameOf(latest)}
              </Link>
            )}
          </div>
        </li>
        <li>
          <h3>Let it triage under a guard</h3>
          <p className="muted">
            It closes only what its replay showed to be safe. For your own SIEM,
            whoever runs the server starts <code>probative watch</code>.
          </p>
          {mayTriage && ofExample && <TriageExample replay={ofExample} />}
        </li>
        <li>
          <h3>Audit it</h3>
          <p className="muted">
            Analysts label a blind sample in <Link to="/review">Review</Link>.
            This page then says whether the miss rate stays within its limit.
          </p>
        </li>
      </ol>
    </Card>
  );
}
