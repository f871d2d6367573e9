import type { ReactNode } from "react";
import { Link, useParams } from "react-router";

import { api } from "../../api/client";
import { asSentence } from "../../api/sentences";
import { useScope } from "../../api/session";
import type { Run } from "../../api/types";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { plain, time } from "../../ui/words";
import { Bundle, Cancel, Delete, Rename, Resume } from "./actions";
import {
  DownloadMenu,
  type Format,
  type ReportAddress,
  ReportFrame,
  USUAL_FORMATS,
} from "./Report";
import { isGoing, nameOf, progressOf } from "./Status";

const WHILE_GOING_MS = 700;

function addressOf(run: Run): ReportAddress {
  return (format) =>
    `/api/v1/evaluations/${run.job}/${run.id}/export?format=${format}`;
}

function formatsOf(run: Run): Format[] {
  return run.job === "attack"
    ? [...USUAL_FORMATS, "junit", "sarif"]
    : USUAL_FORMATS;
}

function Actions({ run }: { run: Run }): ReactNode {
  const mayWrite = useScope("connectors:write");
  const isCompleted = run.status === "completed";
  return (
    <>
      {isCompleted && (
        <DownloadMenu
          address={addressOf(run)}
          name={nameOf(run)}
          formats={formatsOf(run)}
        />
      )}
      {isCompleted && run.job !== "verify" && <Bundle run={run} />}
      {mayWrite && run.can_resume && <Resume run={run} />}
      {mayWrite && <Rename run={run} />}
      {mayWrite && (isGoing(run) ? <Cancel run={run} /> : <Delete run={run} />)}
    </>
  );
}

function Outcome({ run }: { run: Run }): ReactNode {
  if (run.status === "completed") {
    return <ReportFrame address={addressOf(run)} />;
  }
  if (isGoing(run)) {
    const done = run.tasks > 0 ? (run.done ?? undefined) : undefined;
    return (
      <div className="card">
        <p role="status">{progressOf(run)}</p>
        <progress aria-label="Progress" max={run.tasks || 1} value={done} />
        <p className="muted">It goes on if you leave this page.</p>
      </div>
    );
  }
  const hasFailed = run.status === "failed";
  return (
    <Notice tone={hasFailed ? "bad" : "warning"}>
      This run {hasFailed ? "failed" : "was cancelled"}, and has no report.{" "}
      {run.reason && asSentence(run.reason)}
    </Notice>
  );
}

function describe(run: Run): string {
  const facts = [plain(run.job), run.agent, run.data, run.suite];
  return [...facts, time(run.created_at)].filter(Boolean).join(" · ");
}

export function RunPage(): ReactNode {
  const { id = "" } = useParams();
  const found = api.useQuery(
    "get",
    "/api/v1/runs/{id}",
    { params: { path: { id } } },
    {
      refetchInterval: ({ state }) =>
        state.data && isGoing(state.data) ? WHILE_GOING_MS : false,
    },
  );
  const run = found.data;

  return (
    <Page
      key={id}
      title={run ? nameOf(run) : "A run"}
      intro={run ? describe(run) : <Link to="/runs">All runs</Link>}
      actions={run && <Actions run={run} />}
    >
      <Loaded query={found}>{(run) => <Outcome run={run} />}</Loaded>
    </Page>
  );
}
