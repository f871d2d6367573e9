import { type ReactNode, useState } from "react";

import { client } from "../../api/client";
import { refresh } from "../../api/queries";
import { ActionDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/fields";
import { given } from "../../ui/words";

interface Props {
  id: string;
  isPaused: boolean;
}

/** The two dialogs have their own keys, so one that is open never turns into the other. */
export function PauseButton({ id, isPaused }: Props): ReactNode {
  const [note, setNote] = useState("");
  const params = { path: { id } };

  async function pause(): Promise<void> {
    const body = { note: given(note) };
    await client.POST("/api/v1/deployments/{id}/pause", { params, body });
    setNote("");
    await refresh("/api/v1/deployments");
  }

  async function resume(): Promise<void> {
    await client.POST("/api/v1/deployments/{id}/resume", { params });
    await refresh("/api/v1/deployments");
  }

  return isPaused ? (
    <ActionDialog
      key="resume"
      label="Resume"
      title="Let it close alerts again?"
      act={resume}
    >
      <p>It closes harmless alerts again, unless its guard objects.</p>
    </ActionDialog>
  ) : (
    <ActionDialog
      key="pause"
      label="Pause"
      title="Stop it from closing alerts?"
      act={pause}
    >
      <p>It goes on deciding, and its harmless verdicts wait for approval.</p>
      <TextField
        label="Why (optional)"
        value={note}
        onChange={setNote}
        autoFocus
      />
    </ActionDialog>
  );
}
