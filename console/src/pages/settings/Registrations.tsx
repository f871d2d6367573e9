/** The tenant's connectors, or its agents. */
import { type ReactNode, useState } from "react";

import { api, client } from "../../api/client";
import { Failure } from "../../api/failure";
import { refresh } from "../../api/queries";
import { useScope } from "../../api/session";
import { ActionDialog } from "../../ui/Dialog";
import { Select, TextField } from "../../ui/fields";
import { given, plain } from "../../ui/words";
import { AGENT_KINDS, CONNECTOR_KINDS } from "./kinds";
import { List } from "./List";

interface Props {
  kind: "connector" | "agent";
}

const ABOUT = {
  connector: {
    title: "Connectors",
    intro: "The SIEMs from which closed alerts are read.",
    add: "Add a connector",
    kinds: CONNECTOR_KINDS,
  },
  agent: {
    title: "Agents",
    intro:
      "The agents and models that a run can name, beside the built-in ones.",
    add: "Add an agent",
    kinds: AGENT_KINDS,
  },
};

function Add({ kind, taken }: Props & { taken: string[] }): ReactNode {
  const { add, kinds } = ABOUT[kind];
  const [name, setName] = useState("");
  const [type, setType] = useState(kinds[0]?.id ?? "");
  const [values, setValues] = useState<Record<string, string>>({});
  const settings = kinds.find(({ id }) => id === type)?.settings ?? [];

  async function register(): Promise<void> {
    if (taken.includes(name.trim())) {
      throw new Failure(
        "That name is taken. Choose another, or remove that one first.",
        409,
      );
    }
    const entries = settings.map(({ key }) => [key, given(values[key] ?? "")]);
    const body = Object.fromEntries(entries) as Record<string, unknown>;
    await client.PUT(`/api/v1/${kind}s/{name}`, {
      params: { path: { name: name.trim() } },
      body: kind === "connector" ? { type, ...body } : body,
    });
    setName("");
    setValues({});
    await refresh(`/api/v1/${kind}s`);
  }

  return (
    <ActionDialog
      label={add}
      title={add}
      confirm="Add"
      look="primary"
      act={register}
    >
      <TextField
        label="Name"
        value={name}
        onChange={setName}
        isRequired
        autoFocus
      />
      <Select
        label="Kind"
        choices={kinds.map(({ id, title }) => ({ value: id, text: title }))}
        value={type}
        onChange={setType}
      />
      {settings.map(({ key, label, example, isSecret, isOptional }) => (
        <TextField
          key={key}
          label={isOptional ? `${label} (optional)` : label}
          type={isSecret ? "password" : "text"}
          autoComplete={isSecret ? "new-password" : "off"}
          placeholder={example}
          isRequired={!isOptional}
          value={values[key] ?? ""}
          onChange={(text) => setValues({ ...values, [key]: text })}
        />
      ))}
      <p className="muted">
        A secret is stored encrypted, and never shown again. The server must
        allow the address.
      </p>
    </ActionDialog>
  );
}

function Remove({ kind, name }: Props & { name: string }): ReactNode {
  async function remove(): Promise<void> {
    await client.DELETE(`/api/v1/${kind}s/{name}`, {
      params: { path: { name } },
    });
    await refresh(`/api/v1/${kind}s`);
  }
  return (
    <ActionDialog
      label="Remove"
      title={`Remove ${name}?`}
      look="danger"
      act={remove}
    >
      <p>Its secrets are deleted. Its runs and their reports stay.</p>
    </ActionDialog>
  );
}

export function Registrations({ kind }: Props): ReactNode {
  const isAdmin = useScope("admin");
  const list = api.useQuery("get", `/api/v1/${kind}s`);
  const taken = list.data?.items.map(({ id }) => id) ?? [];
  return (
    <List<{ id: string; type: string; registered: boolean }>
      title={ABOUT[kind].title}
      intro={ABOUT[kind].intro}
      actions={isAdmin && <Add kind={kind} taken={taken} />}
      query={list}
      idOf={(row) => row.id}
      columns={[
        { header: "Name", cell: (row) => row.id },
        { header: "Kind", cell: (row) => plain(row.type) },
        {
          header: "Set by",
          cell: (row) =>
            row.registered ? "An administrator" : "The server's configuration",
        },
      ]}
      rowAction={
        isAdmin &&
        ((row) => row.registered && <Remove kind={kind} name={row.id} />)
      }
    />
  );
}
