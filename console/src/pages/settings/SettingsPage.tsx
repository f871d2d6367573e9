import type { ReactNode } from "react";
import { Navigate, useParams } from "react-router";

import { useSignInState } from "../../api/session";
import type { Scope } from "../../api/types";
import { Page } from "../../ui/Page";
import { Tabs } from "../../ui/Tabs";
import { AuditLog } from "./AuditLog";
import { Context } from "./Context";
import { Keys } from "./Keys";
import { Profiles } from "./Profiles";
import { Registrations } from "./Registrations";

interface Section {
  id: string;
  title: string;
  scope: Scope;
  content: ReactNode;
}

const SECTIONS: Section[] = [
  {
    id: "connectors",
    title: "Connectors",
    scope: "reports:read",
    content: <Registrations key="connector" kind="connector" />,
  },
  {
    id: "agents",
    title: "Agents",
    scope: "reports:read",
    content: <Registrations key="agent" kind="agent" />,
  },
  {
    id: "profiles",
    title: "Profiles",
    scope: "reports:read",
    content: <Profiles />,
  },
  {
    id: "context",
    title: "Context",
    scope: "reports:read",
    content: <Context />,
  },
  { id: "keys", title: "Keys", scope: "admin", content: <Keys /> },
  { id: "audit", title: "Audit log", scope: "admin", content: <AuditLog /> },
];

export function SettingsPage(): ReactNode {
  const scopes = useSignInState().session?.scopes ?? [];
  const allowed = SECTIONS.filter(({ scope }) => scopes.includes(scope));
  const asked = useParams().section;
  const section = allowed.find(({ id }) => id === asked);
  if (!section && allowed[0]) {
    return <Navigate to={`/settings/${allowed[0].id}`} replace />;
  }

  return (
    <Page title="Settings" intro={`Your key's scopes: ${scopes.join(", ")}.`}>
      <Tabs
        label="Settings"
        tabs={allowed.map(({ id, title }) => ({
          to: `/settings/${id}`,
          text: title,
          isOpen: id === asked,
        }))}
      />
      {section?.content}
    </Page>
  );
}
