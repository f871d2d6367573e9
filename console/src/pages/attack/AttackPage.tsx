import type { ReactNode } from "react";

import { api } from "../../api/client";
import { useFilters } from "../../ui/filters";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { Tabs } from "../../ui/Tabs";
import { AlertsForm } from "./AlertsForm";
import { SuiteForm } from "./SuiteForm";

export function AttackPage(): ReactNode {
  const isOnAlerts = useFilters().get("with") === "alerts";
  const known = api.useQuery("get", "/api/v1/evaluations/attack/capabilities");

  return (
    <Page
      title="Attack an agent"
      intro="Harmless injection cases show whether the agent can be turned."
    >
      <Tabs
        label="Kinds of attack"
        tabs={[
          { to: "/attack", text: "With a suite", isOpen: !isOnAlerts },
          {
            to: "?with=alerts",
            text: "Through your own alerts",
            isOpen: isOnAlerts,
          },
        ]}
      />
      <Loaded query={known}>
        {(known) =>
          isOnAlerts ? (
            <AlertsForm known={known} />
          ) : (
            <SuiteForm known={known} />
          )
        }
      </Loaded>
    </Page>
  );
}
