/** Each column of the file, what it became, and the controls that map or hide it. */
import type { ReactNode } from "react";

import { asSentence } from "../../api/sentences";
import type { Schemas } from "../../api/types";
import { DataTable } from "../../ui/DataTable";
import { Checkbox, Select } from "../../ui/fields";
import { TwoLines } from "../../ui/Figures";
import { Badge } from "../../ui/Notice";
import { roleName } from "../../ui/words";
import {
  type ColumnFate,
  isHidden,
  type Reading,
  rolesOf,
  withHidden,
  withRole,
} from "./reading";

interface Props {
  columns: ColumnFate[];
  roles: Schemas["RoleOffer"][];
  reading: Reading;
  onChange: (reading: Reading) => void;
}

type CellProps = Props & { fate: ColumnFate };

function RoleCell({ fate, roles, reading, onChange }: CellProps): ReactNode {
  const all = rolesOf(fate, reading);
  const had = all.filter((role) => roles.some(({ id }) => id === role));
  const others = all.filter((role) => role !== had[0]).map(roleName);
  return (
    <Select
      label={`Read ${fate.column} as`}
      isLabelHidden
      hint={others.length > 0 ? `Also: ${others.join(", ")}` : undefined}
      choices={[
        { value: "", text: "A plain field" },
        ...roles.map(({ id }) => ({ value: id, text: roleName(id) })),
      ]}
      value={had[0] ?? ""}
      onChange={(now) => onChange(withRole(reading, fate.column, { had, now }))}
    />
  );
}

function isAnswer({ fate, roles, reading }: CellProps): boolean {
  const own = rolesOf(fate, reading);
  return roles.some((role) => role.is_answer && own.includes(role.id));
}

function FateCell(props: CellProps): ReactNode {
  const { withheld } = props.fate;
  if (isAnswer(props)) {
    return (
      <TwoLines
        main={<Badge>Withheld</Badge>}
        under="It is part of the answer."
      />
    );
  }
  if (withheld) {
    return (
      <TwoLines main={<Badge>Withheld</Badge>} under={asSentence(withheld)} />
    );
  }
  return <Badge tone="good">Shown</Badge>;
}

function HideCell(props: CellProps): ReactNode {
  const { fate, reading, onChange } = props;
  // An answer is matched to its alert by the id.
  const isId = rolesOf(fate, reading).includes("finding_id");
  return (
    !isId &&
    !isAnswer(props) && (
      <Checkbox
        label={`Hide ${fate.column}`}
        isLabelHidden
        isChecked={isHidden(fate, reading)}
        onChange={(isOn) => onChange(withHidden(reading, fate.column, isOn))}
      />
    )
  );
}

export function ColumnTable(props: Props): ReactNode {
  return (
    <DataTable
      label="Columns"
      rows={props.columns}
      idOf={(fate) => fate.column}
      columns={[
        {
          header: "Column",
          cell: (fate) => (
            <TwoLines
              main={<strong>{fate.column}</strong>}
              under={fate.samples?.join(" · ")}
            />
          ),
        },
        {
          header: "Read as",
          isNarrow: true,
          cell: (fate) => <RoleCell {...props} fate={fate} />,
        },
        {
          header: "To the agent",
          cell: (fate) => <FateCell {...props} fate={fate} />,
        },
        {
          header: "Hide",
          isNarrow: true,
          cell: (fate) => <HideCell {...props} fate={fate} />,
        },
      ]}
    />
  );
}
