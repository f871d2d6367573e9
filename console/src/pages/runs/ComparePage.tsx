import { keepPreviousData } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { api } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useFilters } from "../../ui/filters";
import { Loaded } from "../../ui/Loaded";
import { Badge } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { PAGE_SIZE, Pager } from "../../ui/Pager";
import { Tabs } from "../../ui/Tabs";
import { confidence, count, plain } from "../../ui/words";
import {
  DownloadMenu,
  type Format,
  ReportFrame,
  USUAL_FORMATS,
} from "./Report";
import { nameOf } from "./Status";

type Change = Schemas["Change"];

/** A run's name with its agent, or its id until those are known. */
function useRunName(id: string): string {
  const params = { path: { id } };
  const run = api.useQuery("get", "/api/v1/runs/{id}", { params }).data;
  return run ? `${run.agent} in ${nameOf(run)}` : id;
}

function Side(props: { name: string; side: Change["first"] }): ReactNode {
  const { outcome, reasoning } = props.side;
  const hasConfidence = typeof props.side.confidence === "number";
  return (
    <div>
      <h3>{props.name}</h3>
      <p>
        {plain(outcome)}
        {hasConfidence && `, ${confidence(props.side.confidence)}`}
      </p>
      <pre>{reasoning || "It gave no reason."}</pre>
    </div>
  );
}

interface ChangeProps {
  change: Change;
  names: [string, string];
}

function ChangeRow({ change, names }: ChangeProps): ReactNode {
  const { first, second, expected } = change;
  return (
    <details className="change">
      <summary>
        <Badge tone={change.is_better ? "good" : "bad"}>
          {change.is_better ? "Better" : "Worse"}
        </Badge>{" "}
        <strong>{change.id}</strong> {change.title}
        <small className="muted">
          {plain(first.outcome)} → {plain(second.outcome)}
          {expected && `. The analysts said: ${plain(expected)}`}
        </small>
      </summary>
      <div className="halves">
        <Side name={names[0]} side={first} />
        <Side name={names[1]} side={second} />
      </div>
    </details>
  );
}

interface ChangesProps extends Pick<ChangeProps, "names"> {
  page: Schemas["ChangeCountedPage"];
}

function Changes({ page, names }: ChangesProps): ReactNode {
  const intro =
    page.total > 0
      ? "Open one to read both agents' reasoning."
      : "Both runs got the same ones right.";
  return (
    <Card title="Right in only one of the runs" intro={intro}>
      <div>
        {page.items.map((change) => (
          <ChangeRow key={change.id} change={change} names={names} />
        ))}
      </div>
      <Pager page={page} />
    </Card>
  );
}

export function ComparePage(): ReactNode {
  const filters = useFilters();
  const pair = { first: filters.get("first"), second: filters.get("second") };
  const firstName = useRunName(pair.first);
  const secondName = useRunName(pair.second);
  const query = { ...pair, offset: filters.offset, limit: PAGE_SIZE };
  const changes = api.useQuery(
    "get",
    "/api/v1/evaluations/compare/changes",
    { params: { query } },
    { placeholderData: keepPreviousData, refetchOnWindowFocus: false },
  );
  const showsChanges = filters.get("view") === "changes";
  const pairQuery = new URLSearchParams(pair).toString();
  const address = (format: Format): string =>
    `/api/v1/evaluations/compare?${pairQuery}&format=${format}`;
  const link = (id: string, name: string): ReactNode => (
    <Link to={`/runs/${encodeURIComponent(id)}`}>{name}</Link>
  );

  return (
    <Page
      title="Two runs compared"
      intro={
        <>
          From {link(pair.first, firstName)} to {link(pair.second, secondName)}
        </>
      }
      actions={
        changes.data && (
          <DownloadMenu
            address={address}
            name="comparison"
            formats={USUAL_FORMATS}
          />
        )
      }
    >
      <Loaded query={changes}>
        {(page) => (
          <>
            <Tabs
              label="Views"
              tabs={[
                { to: `?${pairQuery}`, text: "Report", isOpen: !showsChanges },
                {
                  to: `?${pairQuery}&view=changes`,
                  text: `What changed (${count(page.total)})`,
                  isOpen: showsChanges,
                },
              ]}
            />
            {showsChanges ? (
              <Changes page={page} names={[firstName, secondName]} />
            ) : (
              <ReportFrame address={address} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
