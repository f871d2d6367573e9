import type { ReactNode } from "react";

import { DataTable } from "../../ui/DataTable";
import { Select } from "../../ui/fields";
import { count, DISPOSITIONS, plainChoices } from "../../ui/words";
import type { Inspection, Reading } from "./reading";

const CHOICES = [
  ...plainChoices(DISPOSITIONS),
  { value: "unlabeled", text: "No label: not scored" },
];

interface Props {
  labels: Inspection["labels"];
  reading: Reading;
  onChange: (reading: Reading) => void;
}

/** Each spelling of the analysts' labels, and what it is read as. */
export function LabelTable({ labels, reading, onChange }: Props): ReactNode {
  function readAs(text: string, label: string): void {
    onChange({ ...reading, labels: new Map(reading.labels).set(text, label) });
  }

  return (
    <DataTable
      label="Labels"
      rows={labels}
      idOf={(label) => `label ${label.text}`}
      columns={[
        { header: "As written", cell: (label) => label.text || "(empty)" },
        { header: "Alerts", cell: (label) => count(label.findings) },
        {
          header: "Read as",
          cell: ({ text, read_as: found }) =>
            text ? (
              <Select
                label={`Read the label ${text} as`}
                isLabelHidden
                choices={CHOICES}
                value={reading.labels.get(text) ?? found}
                onChange={(label) => readAs(text, label)}
              />
            ) : (
              "Not scored"
            ),
        },
      ]}
    />
  );
}
