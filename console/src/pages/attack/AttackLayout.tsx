/** What both kinds of attack share: the repeats, the budget, the check and the start. */
import { type ReactNode, useState } from "react";

import { client, dataOf } from "../../api/client";
import type { Schemas } from "../../api/types";
import { NumberField, numberIn } from "../../ui/numbers";
import { Card } from "../../ui/Page";
import { counted } from "../../ui/words";
import { BudgetFields, budgetOf, NO_BUDGET } from "../start/Budget";
import { StartPanel } from "../start/StartPanel";
import { useCheck } from "../start/useCheck";

export type Capabilities = Schemas["AttackCapabilities"];
type Body = Schemas["AttackBody"];
type Preview = Schemas["AttackPreview"];

function askForPreview(body: Body): Promise<Preview> {
  return dataOf(client.POST("/api/v1/evaluations/attack/preview", { body }));
}

function describe({ cases }: Preview, { agent }: Body): string {
  return `${counted(cases, "case")} will be put to ${agent ?? "the replay's agent"}.`;
}

interface Props {
  body: Body;
  children: ReactNode;
}

export function AttackLayout({ body, children }: Props): ReactNode {
  const [repeats, setRepeats] = useState("");
  const [budget, setBudget] = useState(NO_BUDGET);
  const whole = { ...body, repeats: numberIn(repeats), ...budgetOf(budget) };
  const check = useCheck("attack", whole, askForPreview);

  return (
    <div className="with-side">
      <div className="stack">
        {children}
        <Card title="Budget">
          <div className="fields">
            <NumberField
              label="Tries of each case"
              placeholder="1"
              hint="A model may give way only now and then."
              value={repeats}
              onChange={setRepeats}
            />
            <BudgetFields budget={budget} onChange={setBudget} />
          </div>
        </Card>
      </div>
      <StartPanel
        check={check}
        describe={describe}
        start={(init) =>
          dataOf(client.POST("/api/v1/evaluations/attack", init))
        }
      />
    </div>
  );
}
