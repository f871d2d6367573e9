import type { ReactNode } from "react";

import { api } from "../../api/client";
import { TwoLines } from "../../ui/Figures";
import { useFilters } from "../../ui/filters";
import { Badge } from "../../ui/Notice";
import { PAGE_SIZE } from "../../ui/Pager";
import { time } from "../../ui/words";
import { List } from "./List";

function Outcome({ status }: { status?: number | null }): ReactNode {
  // What a command did has no status.
  return !status || status < 400 ? (
    <Badge tone="good">Done</Badge>
  ) : (
    <Badge tone="bad">Refused, {status}</Badge>
  );
}

export function AuditLog(): ReactNode {
  const query = { offset: useFilters().offset, limit: PAGE_SIZE };
  const keys = api.useQuery("get", "/api/v1/keys").data?.items ?? [];
  const nameOf = (id: string | null | undefined): ReactNode =>
    keys.find((key) => key.id === id)?.label ?? id ?? "The command line";

  return (
    <List
      title="Audit log"
      intro="Every sign-in and every change, the newest first."
      query={api.useQuery("get", "/api/v1/audit", { params: { query } })}
      idOf={(_, position) => String(position)}
      columns={[
        { header: "When", cell: (entry) => time(entry.at) },
        { header: "Who", cell: (entry) => nameOf(entry.key_id) },
        {
          header: "What",
          cell: (entry) => (
            <TwoLines main={entry.action} under={entry.target} />
          ),
        },
        {
          header: "Outcome",
          cell: (entry) => <Outcome status={entry.status} />,
        },
      ]}
    />
  );
}
