import { type ReactNode, useState } from "react";

import { api, client, dataOf } from "../../api/client";
import { refresh } from "../../api/queries";
import { useSignInState } from "../../api/session";
import type { Schemas, Scope } from "../../api/types";
import { ActionDialog } from "../../ui/Dialog";
import { Checkbox, Select, TextField, withItem } from "../../ui/fields";
import { TwoLines } from "../../ui/Figures";
import { Notice } from "../../ui/Notice";
import { numberIn } from "../../ui/numbers";
import { time } from "../../ui/words";
import { List } from "./List";

type Key = Schemas["Key"];

const PATH = "/api/v1/keys";
const GRANTABLE: [Scope, string][] = [
  ["reports:read", "Read runs, reports and queues."],
  ["triage:write", "Review alerts, change the context, and pause."],
  ["connectors:write", "Upload, and start and delete runs."],
  ["admin", "Manage connectors, agents and keys."],
];
const LIFETIMES = [
  { value: "30", text: "In 30 days" },
  { value: "90", text: "In 90 days" },
  { value: "365", text: "In a year" },
  { value: "", text: "When your own key does" },
];

function Create({ onMade }: { onMade: (key: string) => void }): ReactNode {
  const own = useSignInState().session?.scopes ?? [];
  const offered = GRANTABLE.filter(([scope]) => own.includes(scope));
  const [name, setName] = useState("");
  const [scopes, setScopes] = useState<Scope[]>([]);
  const [days, setDays] = useState("");

  async function create(): Promise<void> {
    const body = { name: name.trim(), scopes, expires_in_days: numberIn(days) };
    const made = await dataOf(client.POST(PATH, { body }));
    onMade(made.key);
    setName("");
    await refresh(PATH);
  }

  return (
    <ActionDialog
      label="Make a key"
      title="Make a key"
      confirm="Make it"
      look="primary"
      act={create}
    >
      <TextField
        label="Name"
        hint="Labels and the audit log name its holder so."
        value={name}
        onChange={setName}
        isRequired
        autoFocus
      />
      <fieldset className="stack">
        <legend>Scopes</legend>
        {offered.map(([scope, hint]) => (
          <Checkbox
            key={scope}
            label={scope}
            hint={hint}
            isChecked={scopes.includes(scope)}
            onChange={(isOn) => setScopes(withItem(scopes, scope, isOn))}
          />
        ))}
      </fieldset>
      <Select
        label="It expires"
        choices={LIFETIMES}
        value={days}
        onChange={setDays}
      />
    </ActionDialog>
  );
}

function Revoke({ of }: { of: Key }): ReactNode {
  async function revoke(): Promise<void> {
    await client.DELETE(`${PATH}/{id}`, { params: { path: { id: of.id } } });
    await refresh(PATH);
  }
  return (
    <ActionDialog
      label="Revoke"
      title={`Revoke ${of.label ?? of.id}?`}
      look="danger"
      act={revoke}
    >
      <p>It stops working at once, and whoever uses it is signed out.</p>
    </ActionDialog>
  );
}

function endOf(key: Key): string {
  if (key.revoked_at) {
    return `Revoked on ${time(key.revoked_at)}`;
  }
  return time(key.expires_at) || "Never";
}

export function Keys(): ReactNode {
  const [made, setMade] = useState("");
  return (
    <>
      <div role="status">
        {made && (
          <Notice tone="good">
            <span>
              Copy the new key now. It is not shown again: <code>{made}</code>
            </span>
          </Notice>
        )}
      </div>
      <List<Key>
        title="Keys"
        intro="Give each person and each program a key of their own."
        actions={<Create onMade={setMade} />}
        query={api.useQuery("get", PATH)}
        idOf={(key) => key.id}
        columns={[
          {
            header: "Name",
            cell: (key) => (
              <TwoLines main={key.label ?? "No name"} under={key.id} />
            ),
          },
          { header: "Scopes", cell: (key) => key.scopes.join(", ") },
          { header: "Made", cell: (key) => time(key.created_at) },
          { header: "Ends", cell: endOf },
        ]}
        rowAction={(key) => !key.revoked_at && <Revoke of={key} />}
      />
    </>
  );
}
