/** One figure over the runs that are listed. */
import type { ReactNode } from "react";

import type { Run } from "../../api/types";
import { choicesOf, Select } from "../../ui/fields";
import { useFilters } from "../../ui/filters";
import { Notice } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { TrendChart, type TrendPoint } from "../../ui/TrendChart";
import { time } from "../../ui/words";
import { nameOf } from "./Status";

/** For each figure, the runs that have it, the oldest first. */
function runsByFigure(runs: Run[]): Map<string, Run[]> {
  const found = new Map<string, Run[]>();
  for (const run of runs) {
    for (const { name } of run.figures) {
      found.set(name, [run, ...(found.get(name) ?? [])]);
    }
  }
  return found;
}

function pointsOf(run: Run, name: string): TrendPoint[] {
  const label = `${nameOf(run)}, ${time(run.created_at)}`;
  const figures = run.figures.filter((figure) => figure.name === name);
  return figures.map((figure) => ({ id: run.id, label, figure }));
}

export function Trend({ runs }: { runs: Run[] }): ReactNode {
  const filters = useFilters();
  const trends = [...runsByFigure(runs)].filter(([, of]) => of.length > 1);
  const asked = trends.find(([name]) => name === filters.get("figure"));
  const trend = asked ?? trends[0];
  if (!trend) {
    return null;
  }
  const [name, ofFigure] = trend;
  const sources = new Set(ofFigure.map((run) => `${run.data} ${run.suite}`));
  const choice = (
    <Select
      label="Figure"
      isLabelHidden
      choices={choicesOf(trends.map(([name]) => name))}
      value={name}
      onChange={(figure) =>
        filters.set({ figure, offset: filters.get("offset") })
      }
    />
  );

  return (
    <Card
      title="Trend over these runs"
      intro="Compare two runs to learn whether a change is more than chance."
      actions={choice}
    >
      {sources.size > 1 && (
        <Notice tone="warning">
          These runs are on different data, so a change may come from the data
          and not from the agent. Search for one file or suite.
        </Notice>
      )}
      <TrendChart
        title={name}
        points={ofFigure.flatMap((run) => pointsOf(run, name))}
      />
    </Card>
  );
}
