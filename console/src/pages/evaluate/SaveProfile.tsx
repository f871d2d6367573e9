import { type ReactNode, useState } from "react";

import { client } from "../../api/client";
import { refresh } from "../../api/queries";
import { ActionDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/fields";
import { type Reading, readingKeys } from "./reading";

interface Props {
  uploadId: string;
  reading: Reading;
}

export function SaveProfile({ uploadId, reading }: Props): ReactNode {
  const [name, setName] = useState("");
  const [saved, setSaved] = useState<Reading>();

  async function save(): Promise<void> {
    await client.PUT("/api/v1/profiles/{name}", {
      params: { path: { name: name.trim() } },
      body: { ...readingKeys(reading), upload_id: uploadId },
    });
    setSaved(reading);
    await refresh("/api/v1/evaluations/replay/capabilities");
  }

  return (
    <>
      <span className="muted" role="status">
        {saved === reading && "The profile is saved."}
      </span>
      <ActionDialog
        label="Save as a profile"
        title="Save this mapping"
        confirm="Save"
        act={save}
      >
        <p>
          A later file with these columns is then read in the same way. A saved
          profile of the same name is replaced.
        </p>
        <TextField
          label="The profile's name"
          value={name}
          onChange={setName}
          isRequired
          autoFocus
        />
      </ActionDialog>
    </>
  );
}
