/** Approvals as a list, to resolve row by row or many at once. */
import { type ReactNode, useState } from "react";
import { Link } from "react-router";

import { useScope } from "../../api/session";
import type { Disposition } from "../../api/types";
import { Button } from "../../ui/Button";
import { type Column, DataTable } from "../../ui/DataTable";
import { Checkbox, type Choice, Select, withItem } from "../../ui/fields";
import { TwoLines } from "../../ui/Figures";
import { useLostFocus } from "../../ui/useLostFocus";
import {
  confidence,
  count,
  DISPOSITIONS,
  verdict,
  plainChoices,
  time,
} from "../../ui/words";
import { type Entry, titleOf } from "./reviewer";
import type { Labelling } from "./useLabelling";

/** The empty choice accepts the agent's verdict. */
type Chosen = Disposition | "";

const CHOICES: Choice<Chosen>[] = [
  { value: "", text: "The agent's verdict" },
  ...plainChoices(DISPOSITIONS),
];

const FACTS: Column<Entry>[] = [
  {
    header: "Alert",
    cell: (entry) => (
      <TwoLines
        main={
          <Link to={`?queue=approvals&alert=${entry.id}`}>
            {titleOf(entry)}
          </Link>
        }
        under={time(entry.time)}
      />
    ),
  },
  {
    header: "Host",
    cell: (entry) => <TwoLines main={entry.host} under={entry.severity} />,
  },
  {
    header: "The agent said",
    cell: (entry) => (
      <TwoLines
        main={verdict(entry.verdict)}
        under={confidence(entry.confidence)}
      />
    ),
  },
];

interface Props {
  entries: Entry[];
  labelling: Labelling;
}

export function ApprovalList({ entries, labelling }: Props): ReactNode {
  const mayLabel = useScope("triage:write");
  const [tickedIds, setTickedIds] = useState<string[]>([]);
  const [chosen, setChosen] = useState<Record<string, Chosen>>({});
  const [chosenForAll, setChosenForAll] = useState<Chosen>("");
  const free = entries.filter((entry) => !entry.taken_by);
  // Only what is in sight is acted on.
  const ticked = free.filter((entry) => tickedIds.includes(entry.id));
  const overruled = ticked.filter(
    ({ id }) => chosen[id] && chosen[id] !== chosenForAll,
  );

  const card = useLostFocus<HTMLDivElement>(entries.length);

  function give(these: Entry[], label?: Chosen): void {
    labelling.give({ entries: these, disposition: label || undefined });
  }

  const tick = (entry: Entry): ReactNode =>
    !entry.taken_by && (
      <Checkbox
        label={`Select ${titleOf(entry)}`}
        isLabelHidden
        isChecked={tickedIds.includes(entry.id)}
        onChange={(isOn) => setTickedIds(withItem(tickedIds, entry.id, isOn))}
      />
    );

  const resolve = (entry: Entry): ReactNode =>
    entry.taken_by ? (
      `Taken by ${entry.taken_by}`
    ) : (
      <div className="row">
        <Select
          label={`Label for ${titleOf(entry)}`}
          isLabelHidden
          choices={CHOICES}
          value={chosen[entry.id] ?? ""}
          onChange={(label) => setChosen({ ...chosen, [entry.id]: label })}
        />
        <Button
          isPending={labelling.isBusy}
          onPress={() => give([entry], chosen[entry.id])}
        >
          {chosen[entry.id] ? "Save" : "Accept"}
        </Button>
      </div>
    );

  const withControls = [
    { header: "Select", cell: tick, isNarrow: true },
    ...FACTS,
    { header: "Your label", cell: resolve, isNarrow: true },
  ];

  return (
    <div className="card" ref={card} tabIndex={-1}>
      {mayLabel && (
        <div className="row">
          <Checkbox
            label="Select all on this page"
            isChecked={ticked.length > 0 && ticked.length === free.length}
            onChange={(isOn) =>
              setTickedIds(isOn ? free.map(({ id }) => id) : [])
            }
          />
          <Select
            label="Label for the selected"
            isLabelHidden
            choices={CHOICES}
            value={chosenForAll}
            onChange={setChosenForAll}
          />
          <Button
            look="primary"
            isDisabled={ticked.length === 0 || overruled.length > 0}
            isPending={labelling.isBusy}
            onPress={() => give(ticked, chosenForAll)}
          >
            {chosenForAll ? "Label" : "Accept"} {count(ticked.length)} selected
          </Button>
          {overruled.length > 0 && (
            <span className="fault" role="status">
              You chose another label in a selected row. Save that row first, or
              leave it out.
            </span>
          )}
        </div>
      )}
      <DataTable
        label="Approvals"
        rows={entries}
        idOf={(entry) => entry.id}
        columns={mayLabel ? withControls : FACTS}
      />
    </div>
  );
}
