import type { ReactNode } from "react";

import { NumberField, numberIn } from "../../ui/numbers";

export interface Budget {
  calls: string;
  cost: string;
}

export const NO_BUDGET: Budget = { calls: "", cost: "" };

export function budgetOf(budget: Budget): {
  max_calls?: number;
  max_cost?: number;
} {
  return { max_calls: numberIn(budget.calls), max_cost: numberIn(budget.cost) };
}

interface Props {
  budget: Budget;
  onChange: (budget: Budget) => void;
}

export function BudgetFields({ budget, onChange }: Props): ReactNode {
  return (
    <>
      <NumberField
        label="Most calls"
        hint="The run stops there, and can be resumed."
        value={budget.calls}
        onChange={(calls) => onChange({ ...budget, calls })}
      />
      <NumberField
        label="Most cost"
        hint="In the currency of the model's price."
        value={budget.cost}
        onChange={(cost) => onChange({ ...budget, cost })}
      />
    </>
  );
}
