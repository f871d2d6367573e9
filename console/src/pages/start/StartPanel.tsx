/** What a run will take, and the button that starts it. The button exists only for a request that was checked. */
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";

import { randomId } from "../../api/client";
import { asSentence } from "../../api/sentences";
import type { Run } from "../../api/types";
import { Button } from "../../ui/Button";
import { Form, TextField } from "../../ui/fields";
import { Busy, Failed, Notice } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { count, given } from "../../ui/words";
import type { Check } from "./useCheck";

interface Estimate {
  calls: number;
  estimated_cost?: number | null;
  unpriced: string[];
}

interface Body {
  max_calls?: number | null;
  max_cost?: number | null;
}

type Starting<B> = {
  body: B & { name?: string };
  params: { header: { "Idempotency-Key": string } };
};

interface Props<B, P> {
  check: Check<B, P>;
  /** What the form still lacks. */
  missing?: string;
  describe: (preview: P, body: B) => ReactNode;
  doubtsOf?: (preview: P) => string[];
  start: (request: Starting<B>) => Promise<Run>;
}

const COST = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 2 });

function Spending(props: { preview: Estimate; body: Body }): ReactNode {
  const { calls, unpriced, estimated_cost: cost } = props.preview;
  const { max_calls: mostCalls, max_cost: mostCost } = props.body;
  const isOverBudget =
    calls > (mostCalls ?? Infinity) || (cost ?? 0) > (mostCost ?? Infinity);
  return (
    <>
      <dl className="figures">
        <div>
          <dt>Calls</dt>
          <dd className="value">{count(calls)}</dd>
          <dd className="muted">before any retry</dd>
        </div>
        {typeof cost === "number" && (
          <div>
            <dt>Cost</dt>
            <dd className="value">{COST.format(cost)}</dd>
            <dd className="muted">an estimate</dd>
          </div>
        )}
      </dl>
      {unpriced.length > 0 && (
        <p className="muted">The cost of {unpriced.join(", ")} is not known.</p>
      )}
      {isOverBudget && (
        <Notice tone="warning">
          The budget may stop this run before it has a report.
        </Notice>
      )}
    </>
  );
}

/** The same request keeps its key, so pressing Start again after a lost answer finds the run and makes no second. */
function useIdempotencyKeys(): (body: unknown) => string {
  const [keys] = useState(() => new Map<string, string>());
  return (body) => {
    const text = JSON.stringify(body);
    const key = keys.get(text) ?? randomId();
    keys.set(text, key);
    return key;
  };
}

export function StartPanel<B extends Body, P extends Estimate>(
  props: Props<B, P>,
): ReactNode {
  const { passed, isChecking, error, retry } = props.check;
  const navigate = useNavigate();
  const keyOf = useIdempotencyKeys();
  const [name, setName] = useState("");
  const starting = useMutation({
    mutationFn: (checked: B) => {
      const body = { ...checked, name: given(name) };
      const header = { "Idempotency-Key": keyOf(body) };
      return props.start({ body, params: { header } });
    },
  });

  function start(body: B): void {
    starting.mutate(body, {
      onSuccess: (run) => void navigate(`/runs/${run.id}`),
    });
  }

  return (
    <Card title="Before you start">
      {isChecking && <Busy>Checking…</Busy>}
      {!isChecking && <Failed error={error} onRetry={retry} />}
      {!isChecking && !error && !passed && (
        <p className="muted">{props.missing}</p>
      )}
      {passed && (
        <Form onSubmit={() => start(passed.body)}>
          <Spending {...passed} />
          <p>{props.describe(passed.preview, passed.body)}</p>
          {props.doubtsOf?.(passed.preview).map((doubt) => (
            <Notice key={doubt} tone="warning">
              <small>{asSentence(doubt)}</small>
            </Notice>
          ))}
          <TextField
            label="A name for the run (optional)"
            value={name}
            onChange={setName}
          />
          <Failed error={starting.error} />
          <Button type="submit" look="primary" isPending={starting.isPending}>
            Start
          </Button>
        </Form>
      )}
    </Card>
  );
}
