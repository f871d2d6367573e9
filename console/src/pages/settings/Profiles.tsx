import type { ReactNode } from "react";

import { api, client } from "../../api/client";
import { refresh } from "../../api/queries";
import { useScope } from "../../api/session";
import { ActionDialog } from "../../ui/Dialog";
import { time } from "../../ui/words";
import { List } from "./List";

function Remove({ name }: { name: string }): ReactNode {
  async function remove(): Promise<void> {
    await client.DELETE("/api/v1/profiles/{name}", {
      params: { path: { name } },
    });
    await refresh("/api/v1/profiles");
  }
  return (
    <ActionDialog
      label="Remove"
      title={`Remove ${name}?`}
      look="danger"
      act={remove}
    >
      <p>
        Later files are no longer read with it, so what it hid may be shown.
      </p>
    </ActionDialog>
  );
}

export function Profiles(): ReactNode {
  const mayWrite = useScope("connectors:write");
  return (
    <List
      title="Profiles"
      intro="The mappings that were saved on the Evaluate page."
      query={api.useQuery("get", "/api/v1/profiles")}
      idOf={(profile) => profile.id}
      columns={[
        { header: "Name", cell: (profile) => profile.id },
        { header: "Hides", cell: (profile) => profile.hide.join(", ") },
        { header: "Saved", cell: (profile) => time(profile.saved_at) },
      ]}
      rowAction={mayWrite && ((profile) => <Remove name={profile.id} />)}
    />
  );
}
