import type { ReactNode } from "react";

import type { Headline } from "../api/types";

/** A few large figures, each with its interval and its sample size. */
export function Figures({ figures }: { figures: Headline[] }): ReactNode {
  return (
    <dl className="figures">
      {figures.map((figure) => (
        <div key={figure.name}>
          <dt>{figure.name}</dt>
          <dd className={figure.value === null ? "absent" : "value"}>
            {figure.shown}
          </dd>
          {figure.evidence && <dd className="muted">{figure.evidence}</dd>}
        </div>
      ))}
    </dl>
  );
}

/** A main text with a smaller one under it, for a table's cell. */
export function TwoLines(props: {
  main: ReactNode;
  under: ReactNode;
}): ReactNode {
  return (
    <>
      {props.main}
      {props.under && <small className="muted">{props.under}</small>}
    </>
  );
}

export interface Fact {
  name: string;
  value: ReactNode;
}

/** Names with their values. Those with no value are left out. */
export function Facts({ facts }: { facts: Fact[] }): ReactNode {
  const known = facts.filter((fact) => Boolean(fact.value));
  return (
    <dl className="facts">
      {known.map((fact, position) => (
        <div key={position}>
          <dt>{fact.name}</dt>
          <dd>{fact.value}</dd>
        </div>
      ))}
    </dl>
  );
}
