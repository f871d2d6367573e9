/** One figure at several moments, each with its interval. It is laid out in percent, so its text keeps its size. */
import type { ReactNode } from "react";

import type { Headline } from "../api/types";
import { DataTable } from "./DataTable";
import { TwoLines } from "./Figures";
import { count } from "./words";

export interface TrendPoint {
  id: string;
  label: string;
  figure: Headline;
}

interface Props {
  title: string;
  points: TrendPoint[];
  /** A share that the figure should stay under. */
  limit?: number | null;
}

const TOP = 8;
const BOTTOM = 94;
const ROUND_STEPS = [1, 2, 4, 6, 8, 10];

/** A round number at or above the highest mark. */
function ceilingOf(highest: number): number {
  if (highest <= 0) {
    return 1;
  }
  const magnitude = 10 ** Math.floor(Math.log10(highest));
  const step = ROUND_STEPS.find((round) => round * magnitude >= highest);
  return (step ?? 10) * magnitude;
}

function tickText(value: number, isShare: boolean): string {
  return isShare ? `${Number((value * 100).toPrecision(3))}%` : count(value);
}

function Plot({ title, points, limit }: Props): ReactNode {
  const isShare = points.some(({ figure }) => figure.is_share);
  const highs = points.map(
    ({ figure }) => figure.interval?.[1] ?? figure.value ?? 0,
  );
  const ceiling = ceilingOf(Math.max(limit ?? 0, ...highs));
  const x = (position: number): string =>
    `${((position + 0.5) / points.length) * 100}%`;
  const y = (value: number): string =>
    `${BOTTOM - (Math.max(value, 0) / ceiling) * (BOTTOM - TOP)}%`;

  return (
    <svg role="img" aria-label={`${title}. The table below has its figures.`}>
      {[0, ceiling / 2, ceiling].map((tick) => (
        <g key={tick}>
          <line className="grid" x2="100%" y1={y(tick)} y2={y(tick)} />
          <text dx="-6" dy="4" y={y(tick)} textAnchor="end">
            {tickText(tick, isShare)}
          </text>
        </g>
      ))}
      {typeof limit === "number" && (
        <g className="limit">
          <line x2="100%" y1={y(limit)} y2={y(limit)} />
          <text x="100%" dy="-5" y={y(limit)} textAnchor="end">
            limit {tickText(limit, true)}
          </text>
        </g>
      )}
      {points.map(({ id, label, figure }, position) => (
        <g key={id} className="mark">
          <title>{`${label}: ${figure.shown}`}</title>
          {figure.interval && (
            <line
              x1={x(position)}
              x2={x(position)}
              y1={y(figure.interval[0] ?? 0)}
              y2={y(figure.interval[1] ?? 0)}
            />
          )}
          {typeof figure.value === "number" && (
            <circle cx={x(position)} cy={y(figure.value)} r="4" />
          )}
        </g>
      ))}
    </svg>
  );
}

export function TrendChart(props: Props): ReactNode {
  const { title, points } = props;
  return (
    <figure className="trend">
      <Plot {...props} />
      <figcaption className="muted">
        <span>{points[0]?.label}</span>
        {points.length > 1 && <span>{points.at(-1)?.label}</span>}
      </figcaption>
      <details>
        <summary>As a table. Each line is a 95% interval</summary>
        <DataTable
          label={title}
          rows={points}
          idOf={(point) => point.id}
          columns={[
            { header: "When", cell: (point) => point.label },
            {
              header: "Figure",
              cell: ({ figure }) => (
                <TwoLines main={figure.shown} under={figure.evidence} />
              ),
            },
          ]}
        />
      </details>
    </figure>
  );
}
