import type { ReactNode } from "react";

import type { Schemas } from "../../api/types";
import { DataTable } from "../../ui/DataTable";
import { Facts } from "../../ui/Figures";
import { Badge, Notice, type Tone } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { confidence, plain, time, verdict } from "../../ui/words";
import { titleOf } from "./reviewer";

type Alert = Schemas["ReviewDetail"];

const SEVERITY_TONES = new Map<string, Tone>([
  ["critical", "bad"],
  ["high", "bad"],
  ["medium", "warning"],
]);

function AgentsVerdict({ agent }: Pick<Alert, "agent">): ReactNode {
  if (!agent) {
    return null;
  }
  return (
    <Notice>
      <div>
        <strong>The agent said: {verdict(agent.verdict)}</strong>,{" "}
        {confidence(agent.confidence)}
        <p className="quoted">{agent.reasoning}</p>
      </div>
    </Notice>
  );
}

function SimilarFindings({ similar }: Pick<Alert, "similar">): ReactNode {
  if (similar.length === 0) {
    return <p className="muted">No similar alert has a label yet.</p>;
  }
  return (
    <DataTable
      label="Similar past alerts"
      rows={similar}
      idOf={(past) => past.finding_id}
      columns={[
        { header: "Alert", cell: (past) => past.finding_id },
        { header: "Rule", cell: (past) => past.rule },
        { header: "Time", cell: (past) => time(past.time) },
        { header: "Label", cell: (past) => plain(past.disposition) },
      ]}
    />
  );
}

interface Props {
  alert: Alert;
  children: ReactNode;
}

export function AlertCard({ alert, children }: Props): ReactNode {
  const { entry } = alert;
  const severity = entry.severity && (
    <Badge tone={SEVERITY_TONES.get(entry.severity.toLowerCase())}>
      Severity: {entry.severity}
    </Badge>
  );
  const where = [alert.finding_id, entry.host, time(entry.time)];

  return (
    <Card
      title={titleOf(entry)}
      intro={where.filter(Boolean).join(" · ")}
      actions={severity}
    >
      {alert.label && <Notice>It has the label {plain(alert.label)}.</Notice>}
      <AgentsVerdict agent={alert.agent} />
      <Facts facts={alert.fields} />
      <h3>Similar past alerts</h3>
      <SimilarFindings similar={alert.similar} />
      {children}
    </Card>
  );
}
