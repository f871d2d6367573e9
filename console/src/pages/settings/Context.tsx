/** Statements that an agent is given, and rules that decide without it. */
import { type ReactNode, useState } from "react";

import { api, client } from "../../api/client";
import { refresh } from "../../api/queries";
import { useScope } from "../../api/session";
import type { Disposition, Schemas } from "../../api/types";
import { ActionDialog } from "../../ui/Dialog";
import { Select, TextField } from "../../ui/fields";
import { TwoLines } from "../../ui/Figures";
import { useFilters } from "../../ui/filters";
import { PAGE_SIZE } from "../../ui/Pager";
import { DISPOSITIONS, given, plain, plainChoices, time } from "../../ui/words";
import { List } from "./List";

type Entry = Schemas["ContextEntry"];

const PATH = "/api/v1/context";
const BLANK = { text: "", organization: "", field: "", pattern: "" };
const CHANGE_WARNING =
  "A deployment at a safe threshold closes nothing while its context differs from what its replay measured.";

function Add(): ReactNode {
  const [draft, setDraft] = useState(BLANK);
  const [verdict, setVerdict] = useState<Disposition | "">("");
  const bind = (key: keyof typeof BLANK) => ({
    value: draft[key],
    onChange: (text: string) => setDraft({ ...draft, [key]: text }),
  });

  async function add(): Promise<void> {
    const when = { [draft.field.trim()]: draft.pattern.trim() };
    const rule = verdict ? { when, verdict } : {};
    const organization = given(draft.organization);
    await client.POST(PATH, {
      body: { text: draft.text, organization, ...rule },
    });
    setDraft(BLANK);
    setVerdict("");
    await refresh(PATH);
  }

  return (
    <ActionDialog
      label="Add an entry"
      title="Add to the context"
      confirm="Add"
      look="primary"
      act={add}
    >
      <TextField
        label="What is so"
        isLong
        isRequired
        autoFocus
        {...bind("text")}
      />
      <TextField
        label="Only for the organization (optional)"
        {...bind("organization")}
      />
      <Select
        label="It decides by itself"
        choices={[
          { value: "", text: "No: the agent is only told" },
          ...plainChoices(DISPOSITIONS),
        ]}
        value={verdict}
        onChange={setVerdict}
      />
      {verdict && (
        <>
          <TextField
            label="When the field"
            placeholder="host"
            isRequired
            {...bind("field")}
          />
          <TextField
            label="Matches"
            hint="* stands for any text."
            isRequired
            {...bind("pattern")}
          />
        </>
      )}
      <p className="muted">{CHANGE_WARNING}</p>
    </ActionDialog>
  );
}

function Remove({ entry }: { entry: Entry }): ReactNode {
  async function remove(): Promise<void> {
    await client.DELETE(`${PATH}/{id}`, { params: { path: { id: entry.id } } });
    await refresh(PATH);
  }
  return (
    <ActionDialog
      label="Remove"
      title="End this entry now?"
      look="danger"
      act={remove}
    >
      <p>{entry.text}</p>
      <p className="muted">{CHANGE_WARNING}</p>
    </ActionDialog>
  );
}

function effectOf({ when, verdict }: Entry): string {
  if (!verdict) {
    return "The agent is told";
  }
  const conditions = Object.entries(when).map((pair) => pair.join(" is "));
  return `${plain(verdict)}, when ${conditions.join(" and ")}`;
}

export function Context(): ReactNode {
  const mayChange = useScope("triage:write");
  const query = { offset: useFilters().offset, limit: PAGE_SIZE };
  return (
    <List<Entry>
      title="Context"
      intro="What your team knows. A statement is given to the agent, and a rule decides without it."
      actions={mayChange && <Add />}
      query={api.useQuery("get", PATH, { params: { query } })}
      idOf={(entry) => entry.id}
      columns={[
        {
          header: "Entry",
          cell: (entry) => (
            <TwoLines main={entry.text} under={entry.organization} />
          ),
        },
        { header: "Effect", cell: effectOf },
        {
          header: "Since",
          cell: (entry) => (
            <TwoLines main={time(entry.valid_from)} under={entry.added_by} />
          ),
        },
      ]}
      rowAction={mayChange && ((entry) => <Remove entry={entry} />)}
    />
  );
}
