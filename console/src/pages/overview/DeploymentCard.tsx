import type { ReactNode } from "react";
import { Link } from "react-router";

import { asSentence } from "../../api/sentences";
import { useScope } from "../../api/session";
import type { Schemas } from "../../api/types";
import { Facts, Figures, TwoLines } from "../../ui/Figures";
import { Notice, type Tone } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { TrendChart } from "../../ui/TrendChart";
import { count, counted, plain, time } from "../../ui/words";
import { PauseButton } from "./PauseButton";

type Deployment = Schemas["DeploymentOverview"];
type Props = { deployment: Deployment };

const TONES: Record<Deployment["promise"]["state"], Tone> = {
  shown: "good",
  not_yet_shown: "warning",
  broken: "bad",
  none: "neutral",
};

function Standing({ deployment: { promise, paused } }: Props): ReactNode {
  return (
    <>
      {paused && (
        <Notice tone="warning">
          <span>
            <strong>Paused: it closes nothing.</strong>{" "}
            {asSentence(paused.reason)}
            {paused.since && (
              <small>
                By {paused.by ?? "the guard"}, since {time(paused.since)}
              </small>
            )}
          </span>
        </Notice>
      )}
      <Notice tone={TONES[promise.state]}>
        <strong>{promise.text}</strong>
      </Notice>
    </>
  );
}

function MissRate({ deployment }: Props): ReactNode {
  const { points, limit } = deployment.miss_rate;
  const measured = points.some(({ figure }) => figure.value !== null);
  return (
    <div className="stack">
      <h3>Miss rate over time</h3>
      {measured ? (
        <TrendChart
          title="Miss rate over time"
          limit={limit}
          points={points.map(({ at, figure }) => ({
            id: at,
            label: time(at),
            figure,
          }))}
        />
      ) : (
        <p className="muted">
          It is not measured yet. That takes analysts&rsquo; labels on attacks
          and on <Link to="/review">the audit sample</Link>.
        </p>
      )}
    </div>
  );
}

function describeWatch(watch: Schemas["WatchStatus"]): ReactNode {
  const remarks = [
    watch.paused_by && `Paused by ${watch.paused_by}.`,
    watch.error && `It failed. ${asSentence(watch.error)}`,
    watch.writes_waiting > 0 &&
      `Waiting: ${counted(watch.writes_waiting, "write")}.`,
  ];
  return (
    <TwoLines
      main={time(watch.last_poll) || "Not yet"}
      under={remarks.filter(Boolean).join(" ")}
    />
  );
}

function Guard({ deployment: { stopped, watches } }: Props): ReactNode {
  return (
    <div className="stack">
      <h3>What the guard stopped</h3>
      {stopped.length === 0 ? (
        <p className="muted">It has stopped no closure.</p>
      ) : (
        <ul>
          {stopped.map((stop) => (
            <li key={stop.reason}>
              {plain(stop.reason)}: <strong>{count(stop.count)}</strong>
            </li>
          ))}
        </ul>
      )}
      <h3>Last poll</h3>
      {watches.length === 0 ? (
        <p className="muted">It watches no SIEM. Alerts are sent to it.</p>
      ) : (
        <Facts
          facts={watches.map((watch) => ({
            name: watch.connector,
            value: describeWatch(watch),
          }))}
        />
      )}
    </div>
  );
}

export function DeploymentCard({ deployment }: Props): ReactNode {
  const mayPause = useScope("triage:write");
  const actions = (
    <>
      <Link className="button" to="/review">
        Review alerts
      </Link>
      {mayPause && (
        <PauseButton id={deployment.id} isPaused={Boolean(deployment.paused)} />
      )}
    </>
  );
  return (
    <Card
      title={`${deployment.agent}, deployment ${deployment.id}`}
      intro={`Since ${time(deployment.created_at)}`}
      actions={actions}
    >
      <Standing deployment={deployment} />
      <Figures figures={deployment.figures} />
      <div className="halves">
        <MissRate deployment={deployment} />
        <Guard deployment={deployment} />
      </div>
    </Card>
  );
}
