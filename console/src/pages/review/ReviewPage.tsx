import type { ReactNode } from "react";
import { Link, Navigate, useSearchParams } from "react-router";

import { api } from "../../api/client";
import { Select, TextField } from "../../ui/fields";
import { useFilters, useSettled } from "../../ui/filters";
import { Loaded } from "../../ui/Loaded";
import { Failed } from "../../ui/Notice";
import { Empty, Page } from "../../ui/Page";
import { PAGE_SIZE, Pager } from "../../ui/Pager";
import { Tabs } from "../../ui/Tabs";
import { count, counted } from "../../ui/words";
import { ApprovalList } from "./ApprovalList";
import { OneAtATime } from "./OneAtATime";
import { Revealed, UndoList } from "./Recent";
import { type Queue, REVIEWER } from "./reviewer";
import { useLabelling } from "./useLabelling";

const REFRESH_MS = 15_000;

const INTROS: Record<Queue, string> = {
  audit:
    "Label each alert on its own evidence. The audit sample is mixed with other alerts, and the agent's verdict stays hidden until your label is final.",
  approvals:
    "The agent called these harmless, but may not close them alone. Accept its verdict, or give the right label.",
};

type Waiting = Record<Queue, number>;

function QueueTabs(props: { queue: Queue; waiting?: Waiting }): ReactNode {
  const tab = (queue: Queue, name: string) => ({
    to: `?queue=${queue}`,
    text: props.waiting ? `${name} (${count(props.waiting[queue])})` : name,
    isOpen: queue === props.queue,
  });
  const tabs = [tab("audit", "Blind audit"), tab("approvals", "Approvals")];
  return <Tabs label="Queues" tabs={tabs} />;
}

function NothingWaits(props: { waiting: Waiting; queue: Queue }): ReactNode {
  const { approvals } = props.waiting;
  if (props.waiting[props.queue] > 0) {
    return (
      <Empty title="No alert matches">
        <Link to={`?queue=${props.queue}`}>Show the whole queue</Link>
      </Empty>
    );
  }
  return (
    <Empty title="Nothing is waiting">
      {approvals > 0 ? (
        <Link to="?queue=approvals">
          Go on to {counted(approvals, "approval")}
        </Link>
      ) : (
        "Alerts come here once an agent triages them live."
      )}
    </Empty>
  );
}

/** Where a reviewer goes who has emptied the last page. */
function PreviousPage(): ReactNode {
  const [params] = useSearchParams();
  const earlier = new URLSearchParams(params);
  const offset = Math.max(Number(params.get("offset")) - PAGE_SIZE, 0);
  earlier.set("offset", String(offset));
  earlier.delete("alert");
  return <Navigate key={offset} to={`?${earlier}`} replace />;
}

export function ReviewPage(): ReactNode {
  const filters = useFilters();
  const queue = filters.get("queue") === "approvals" ? "approvals" : "audit";
  const isList = queue === "approvals" && filters.get("view") === "list";
  const search = useSettled(filters.get("search"));
  const { offset } = filters;
  const query = {
    queue,
    search,
    offset,
    limit: PAGE_SIZE,
    reviewer: REVIEWER,
  } as const;
  const list = api.useQuery(
    "get",
    "/api/v1/review",
    { params: { query } },
    { refetchInterval: REFRESH_MS },
  );
  const open = (alert: string): void =>
    filters.set({ alert, offset: filters.get("offset") }, { replace: true });
  const labelling = useLabelling((undone) => {
    const alert = undone.ids[0] ?? "";
    if (undone.queue === queue) {
      open(alert);
    } else {
      filters.set({ queue: undone.queue, alert, search: "" });
    }
  });
  const labelled = new Set(labelling.given.flatMap((given) => given.ids));
  const entries = list.data?.items.filter(({ id }) => !labelled.has(id)) ?? [];
  const isSearchSettled = search === filters.get("search");

  if (offset > 0 && list.data?.items.length === 0) {
    return <PreviousPage />;
  }
  return (
    <Page title="Review" intro={INTROS[queue]}>
      <QueueTabs queue={queue} waiting={list.data?.waiting} />
      <div className="fields">
        <TextField
          label="Search"
          type="search"
          placeholder="A rule or a host"
          value={filters.get("search")}
          onChange={(search) =>
            filters.set({ search, alert: "" }, { replace: true })
          }
        />
        {queue === "approvals" && (
          <Select
            label="Show"
            choices={[
              { value: "", text: "One alert at a time" },
              { value: "list", text: "A list, for bulk actions" },
            ]}
            value={filters.get("view")}
            onChange={(view) => filters.set({ view, alert: "" })}
          />
        )}
      </div>
      <Failed error={labelling.error} />
      <Loaded query={list}>
        {(page) => (
          <>
            {entries.length === 0 && (
              <NothingWaits queue={queue} waiting={page.waiting} />
            )}
            {entries.length > 0 && isList && (
              <ApprovalList entries={entries} labelling={labelling} />
            )}
            {entries.length > 0 && !isList && isSearchSettled && (
              <OneAtATime
                queue={queue}
                entries={entries}
                openId={filters.get("alert")}
                onOpen={open}
                labelling={labelling}
              />
            )}
            <Pager page={page} />
          </>
        )}
      </Loaded>
      <Revealed given={labelling.given} />
      <UndoList labelling={labelling} />
    </Page>
  );
}
