import type { ReactNode } from "react";

import type { Schemas } from "../../api/types";
import { choicesOf, Select, TextField } from "../../ui/fields";
import { NumberField, numberIn, shareIn } from "../../ui/numbers";
import { given } from "../../ui/words";
import {
  type Budget,
  BudgetFields,
  budgetOf,
  NO_BUDGET,
} from "../start/Budget";

export interface Asking {
  agent: string;
  since: string;
  until: string;
  sample: string;
  missPercent: string;
  budget: Budget;
}

export const USUAL_ASKING: Asking = {
  agent: "builtin:history",
  since: "",
  until: "",
  sample: "",
  missPercent: "",
  budget: NO_BUDGET,
};

export function askingKeys(asking: Asking): Schemas["ReplayBody"] {
  return {
    agent: asking.agent,
    since: given(asking.since),
    until: given(asking.until),
    sample: numberIn(asking.sample),
    max_miss_rate: shareIn(asking.missPercent),
    ...budgetOf(asking.budget),
  };
}

interface Props {
  agents: string[];
  asking: Asking;
  onChange: (asking: Asking) => void;
}

/** Whom to ask, about which alerts, and for how much. */
export function AgentFields({ agents, asking, onChange }: Props): ReactNode {
  const bind = (key: Exclude<keyof Asking, "budget">) => ({
    value: asking[key],
    onChange: (text: string) => onChange({ ...asking, [key]: text }),
  });
  return (
    <div className="fields">
      <Select label="Agent" choices={choicesOf(agents)} {...bind("agent")} />
      <TextField label="Closed since" type="date" {...bind("since")} />
      <TextField label="Closed before" type="date" {...bind("until")} />
      <NumberField
        label="Sample"
        placeholder="All"
        hint="So many alerts are asked about."
        {...bind("sample")}
      />
      <NumberField
        label="Missed attacks, at most (%)"
        placeholder="5"
        hint="What closing by itself may cost."
        {...bind("missPercent")}
      />
      <BudgetFields
        budget={asking.budget}
        onChange={(budget) => onChange({ ...asking, budget })}
      />
    </div>
  );
}
