import type { ReactNode } from "react";

import { api } from "../../api/client";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { DeploymentCard } from "./DeploymentCard";
import { FirstSteps } from "./FirstSteps";

const REFRESH_MS = 15_000;

export function OverviewPage(): ReactNode {
  const deployments = api.useQuery("get", "/api/v1/deployments", undefined, {
    refetchInterval: REFRESH_MS,
  });
  return (
    <Page
      title="Overview"
      intro="Does each agent that closes alerts keep its promise?"
    >
      <Loaded query={deployments}>
        {({ items }) =>
          items.length === 0 ? (
            <FirstSteps />
          ) : (
            items.map((one) => <DeploymentCard key={one.id} deployment={one} />)
          )
        }
      </Loaded>
    </Page>
  );
}
