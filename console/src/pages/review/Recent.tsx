/** What became of the labels that were just given. */
import type { ReactNode } from "react";

import { api } from "../../api/client";
import { Button } from "../../ui/Button";
import { type Column, DataTable } from "../../ui/DataTable";
import { TwoLines } from "../../ui/Figures";
import { Card } from "../../ui/Page";
import { confidence, plain, verdict } from "../../ui/words";
import { KeyButton } from "./KeyButton";
import type { Given } from "./useGiven";
import type { Labelling } from "./useLabelling";

const MOST_REVEALED = 5;
const ASK_AGAIN_MS = 1000;

function labelOf({ disposition }: Given): string {
  return disposition ? plain(disposition) : "Accepted";
}

export function UndoList({ labelling }: { labelling: Labelling }): ReactNode {
  const open = labelling.given.filter((given) => given.undoUntil);
  return (
    <div className="undo-list" role="status">
      {open.map((given, position) => (
        <div key={given.undoId}>
          <div>
            <TwoLines
              main={<strong>{labelOf(given)}</strong>}
              under={given.subject}
            />
          </div>
          {position === 0 ? (
            <KeyButton shortcut="u" onPress={() => labelling.undo(given)}>
              Undo
            </KeyButton>
          ) : (
            <Button onPress={() => labelling.undo(given)}>Undo</Button>
          )}
        </div>
      ))}
    </div>
  );
}

/** The server tells the verdict once it has settled the label. */
function AgentsVerdict({ id }: { id: string }): ReactNode {
  const detail = api.useQuery(
    "get",
    "/api/v1/review/{id}",
    { params: { path: { id } } },
    { refetchInterval: ({ state }) => !state.data?.agent && ASK_AGAIN_MS },
  );
  const agent = detail.data?.agent;
  if (!agent) {
    return <span className="muted">Not told yet</span>;
  }
  return (
    <TwoLines
      main={`${verdict(agent.verdict)}, ${confidence(agent.confidence)}`}
      under={agent.reasoning}
    />
  );
}

const REVEALED: Column<Given>[] = [
  { header: "Alert", cell: (given) => given.subject },
  { header: "You said", cell: labelOf },
  {
    header: "The agent said",
    cell: (given) => <AgentsVerdict id={given.ids[0] ?? ""} />,
  },
];

export function Revealed({ given }: { given: Given[] }): ReactNode {
  const final = given.filter((one) => one.queue === "audit" && !one.undoUntil);
  if (final.length === 0) {
    return null;
  }
  return (
    <Card title="Your latest labels, beside the agent's">
      <DataTable
        label="Your latest labels"
        rows={final.slice(0, MOST_REVEALED)}
        idOf={(one) => one.undoId}
        columns={REVEALED}
      />
    </Card>
  );
}
