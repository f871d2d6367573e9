import type { ReactNode } from "react";
import { Link } from "react-router";

import { api } from "../../api/client";
import { useFilters } from "../../ui/filters";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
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
      <nav className="tabs" aria-label="Kinds of attack">
        <Link to="/attack" aria-current={!isOnAlerts || undefined}>
          With a suite
        </Link>
        <Link to="?with=alerts" aria-current={isOnAlerts || undefined}>
          Through your own alerts
        </Link>
      </nav>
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
