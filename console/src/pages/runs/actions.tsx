/** What can be done with one run. */
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";

import { client } from "../../api/client";
import { Failure } from "../../api/failure";
import { download } from "../../api/files";
import { refresh } from "../../api/queries";
import type { Run } from "../../api/types";
import { Button } from "../../ui/Button";
import { ActionDialog } from "../../ui/Dialog";
import { Checkbox, TextField } from "../../ui/fields";
import { Failed } from "../../ui/Notice";
import { hasUnreadNumber } from "../../ui/numbers";
import { BudgetFields, budgetOf, NO_BUDGET } from "../start/Budget";
import { nameOf } from "./Status";

interface Props {
  run: Run;
}

function rootOf(run: Run) {
  return `/api/v1/evaluations/${run.job}` as const;
}

function pathOf(run: Run): { path: { id: string } } {
  return { path: { id: run.id } };
}

export function Cancel({ run }: Props): ReactNode {
  const cancelling = useMutation({
    mutationFn: () =>
      client.POST(`${rootOf(run)}/{id}/cancel`, { params: pathOf(run) }),
  });
  return (
    <>
      <Button
        onPress={() => cancelling.mutate()}
        isPending={cancelling.isPending}
      >
        Cancel the run
      </Button>
      <Failed error={cancelling.error} />
    </>
  );
}

export function Delete({ run }: Props): ReactNode {
  const navigate = useNavigate();

  async function remove(): Promise<void> {
    await client.DELETE(`${rootOf(run)}/{id}`, { params: pathOf(run) });
    await navigate("/runs", { replace: true });
  }

  return (
    <ActionDialog
      label="Delete"
      title="Delete this run?"
      look="danger"
      act={remove}
    >
      <p>
        {nameOf(run)} is deleted with its answers and its reports. This cannot
        be undone.
      </p>
    </ActionDialog>
  );
}

export function Rename({ run }: Props): ReactNode {
  const [name, setName] = useState(run.name ?? "");

  async function rename(): Promise<void> {
    const body = { name: name.trim() };
    await client.PUT("/api/v1/runs/{id}/name", { params: pathOf(run), body });
    await refresh("/api/v1/runs");
  }

  return (
    <ActionDialog
      label="Rename"
      title="Name this run"
      confirm="Save"
      act={rename}
    >
      <TextField
        label="Name"
        value={name}
        onChange={setName}
        isRequired
        autoFocus
      />
    </ActionDialog>
  );
}

export function Resume({ run }: Props): ReactNode {
  const [budget, setBudget] = useState(NO_BUDGET);
  const isCompleted = run.status === "completed";
  const [retriesErrors, setRetriesErrors] = useState(true);

  async function resume(): Promise<void> {
    const retry_errors = isCompleted || retriesErrors;
    const body = { ...budgetOf(budget), retry_errors };
    if (hasUnreadNumber(body)) {
      throw new Failure("Mend the numbers that are marked.", 422);
    }
    const params = pathOf(run);
    await client.POST(`${rootOf(run)}/{id}/resume`, { params, body });
    await refresh("/api/v1/runs");
  }

  return (
    <ActionDialog
      label={isCompleted ? "Retry the errors" : "Resume"}
      title="Go on with this run"
      look={isCompleted ? "plain" : "primary"}
      act={resume}
    >
      <p>The answers so far are kept. A new budget counts from now.</p>
      <BudgetFields budget={budget} onChange={setBudget} />
      {!isCompleted && (
        <Checkbox
          label="Ask again where the agent failed"
          isChecked={retriesErrors}
          onChange={setRetriesErrors}
        />
      )}
    </ActionDialog>
  );
}

export function Bundle({ run }: Props): ReactNode {
  const [exportsItems, setExportsItems] = useState(false);
  const [hosted, setHosted] = useState(false);
  const [mustConfirm, setMustConfirm] = useState(false);

  async function save(): Promise<void> {
    const request = new Request(`${rootOf(run)}/${run.id}/bundle`, {
      method: "POST",
      body: JSON.stringify({ export_items: exportsItems, hosted }),
    });
    try {
      await download(request, `${nameOf(run)}-bundle.json`);
    } catch (error) {
      if (!(error instanceof Failure) || error.option !== "hosted") {
        throw error;
      }
      setMustConfirm(true);
      const reason =
        "This run sent its data to a hosted model. Tick the box to let the bundle say so.";
      throw new Failure(reason, error.status);
    }
  }

  return (
    <ActionDialog
      label="Signed bundle"
      title="Hand the result to someone else"
      confirm="Save the bundle"
      act={save}
    >
      <p>
        A bundle holds the figures and how they were made, with a signature that
        shows any later change. Names and ids become tokens.
      </p>
      <Checkbox
        label="Include each decision"
        hint="With the agent's reasoning, which may quote an alert."
        isChecked={exportsItems}
        onChange={setExportsItems}
      />
      {mustConfirm && (
        <Checkbox
          label="The bundle may say that data went to a hosted model"
          isChecked={hosted}
          onChange={setHosted}
        />
      )}
    </ActionDialog>
  );
}
