import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link, useNavigate } from "react-router";

import { api } from "../../api/client";
import type { Job, Run } from "../../api/types";
import { Button } from "../../ui/Button";
import { type Column, DataTable } from "../../ui/DataTable";
import { Checkbox, Select, TextField } from "../../ui/fields";
import { TwoLines } from "../../ui/Figures";
import { useFilters, useSettled } from "../../ui/filters";
import { Loaded } from "../../ui/Loaded";
import { Empty, Page } from "../../ui/Page";
import { PAGE_SIZE, Pager } from "../../ui/Pager";
import { plain, plainChoices, time } from "../../ui/words";
import { isGoing, nameOf, Status } from "./Status";
import { Trend } from "./Trend";

const JOBS: Job[] = ["replay", "attack", "verify"];
const STATUSES: Run["status"][] = [
  "queued",
  "running",
  "completed",
  "failed",
  "cancelled",
];
const WHILE_GOING_MS = 1500;
const OTHERWISE_MS = 15_000;

function HeadlineCell({ figures: [first] }: Run): ReactNode {
  return (
    first && (
      <TwoLines
        main={
          <>
            {first.name}: <strong>{first.shown}</strong>
          </>
        }
        under={first.evidence}
      />
    )
  );
}

const COLUMNS: Column<Run>[] = [
  {
    header: "Run",
    cell: (run) => (
      <TwoLines
        main={<Link to={`/runs/${run.id}`}>{nameOf(run)}</Link>}
        under={`${plain(run.job)} · ${time(run.created_at)}`}
      />
    ),
  },
  { header: "Agent", cell: (run) => <span className="name">{run.agent}</span> },
  {
    header: "Data or suite",
    cell: (run) => [run.data, run.suite].filter(Boolean).join(", "),
  },
  { header: "Headline", cell: (run) => <HeadlineCell {...run} /> },
  { header: "Status", cell: (run) => <Status run={run} /> },
];

function RunFilters(): ReactNode {
  const filters = useFilters();
  return (
    <div className="fields">
      <TextField
        label="Search"
        type="search"
        placeholder="A name, agent or file"
        value={filters.get("search")}
        onChange={(search) => filters.set({ search }, { replace: true })}
      />
      <Select
        label="Job"
        choices={[{ value: "", text: "All" }, ...plainChoices(JOBS)]}
        value={filters.get("job")}
        onChange={(job) => filters.set({ job, figure: "" })}
      />
      <Select
        label="Status"
        choices={[{ value: "", text: "All" }, ...plainChoices(STATUSES)]}
        value={filters.get("status")}
        onChange={(status) => filters.set({ status })}
      />
    </div>
  );
}

/** Whether a run can be compared, and with those that are ticked. */
function canJoin(run: Run, ticked: Run[]): boolean {
  const isComparable = run.status === "completed" && run.job !== "verify";
  return isComparable && ticked.every((other) => other.job === run.job);
}

export function RunsPage(): ReactNode {
  const filters = useFilters();
  const navigate = useNavigate();
  const [ticked, setTicked] = useState<Run[]>([]);
  const job = JOBS.find((job) => job === filters.get("job"));
  const status = STATUSES.find((status) => status === filters.get("status"));
  const search = useSettled(filters.get("search"));
  const query = { search, status, offset: filters.offset, limit: PAGE_SIZE };
  const list = api.useQuery(
    "get",
    job ? (`/api/v1/evaluations/${job}` as const) : "/api/v1/evaluations",
    { params: { query } },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) =>
        state.data?.items.some(isGoing) ? WHILE_GOING_MS : OTHERWISE_MS,
    },
  );

  function tick(run: Run, isOn: boolean): void {
    const others = ticked.filter((other) => other.id !== run.id);
    setTicked(isOn ? [...others.slice(-1), run] : others);
  }

  function compare(): void {
    const [first, second] = ticked.toSorted(
      (a, b) => Date.parse(a.created_at) - Date.parse(b.created_at),
    );
    void navigate(`/runs/compare?first=${first?.id}&second=${second?.id}`);
  }

  const tickColumn: Column<Run> = {
    header: "Compare",
    isNarrow: true,
    cell: (run) =>
      canJoin(run, ticked) && (
        <Checkbox
          label={`Compare ${nameOf(run)}`}
          isLabelHidden
          isChecked={ticked.some((other) => other.id === run.id)}
          onChange={(isOn) => tick(run, isOn)}
        />
      ),
  };
  const actions = (
    <>
      {ticked.length > 0 && (
        <Button look="quiet" onPress={() => setTicked([])}>
          Clear the ticks
        </Button>
      )}
      <Button isDisabled={ticked.length !== 2} onPress={compare}>
        Compare two ticked runs
      </Button>
    </>
  );
  const isFiltered = Boolean(job ?? status ?? search);

  return (
    <Page title="Runs" actions={actions}>
      <RunFilters />
      <Loaded query={list}>
        {(page) =>
          page.items.length === 0 ? (
            <Empty
              title={isFiltered ? "No run matches" : "There is no run yet"}
            >
              {isFiltered ? (
                <Link to="/runs">Show all runs</Link>
              ) : (
                <Link to="/evaluate?example=yes">Replay the example</Link>
              )}
            </Empty>
          ) : (
            <>
              <div className="card">
                <DataTable
                  label="Runs"
                  rows={page.items}
                  idOf={(run) => run.id}
                  columns={[tickColumn, ...COLUMNS]}
                />
                <Pager page={page} />
              </div>
              <Trend runs={page.items} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
