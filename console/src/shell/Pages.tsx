/** Which page each address shows, and the scopes that it needs. */
import type { ReactNode } from "react";
import { Link, Navigate, Outlet, Route, Routes, useParams } from "react-router";

import { useScope } from "../api/session";
import type { Scope } from "../api/types";
import { AttackPage } from "../pages/attack/AttackPage";
import { EvaluatePage } from "../pages/evaluate/EvaluatePage";
import { OverviewPage } from "../pages/overview/OverviewPage";
import { ReviewPage } from "../pages/review/ReviewPage";
import { ComparePage } from "../pages/runs/ComparePage";
import { RunPage } from "../pages/runs/RunPage";
import { RunsPage } from "../pages/runs/RunsPage";
import { SettingsPage } from "../pages/settings/SettingsPage";
import { VerifyPage } from "../pages/verify/VerifyPage";
import { Page } from "../ui/Page";

function Needs({ scope }: { scope: Scope }): ReactNode {
  if (useScope(scope)) {
    return <Outlet />;
  }
  return (
    <Page title="Your key cannot open this page">
      <p>
        It needs the scope <code>{scope}</code>. An administrator can make you a
        key that has it.
      </p>
    </Page>
  );
}

function NoSuchPage(): ReactNode {
  return (
    <Page title="There is no such page">
      <Link to="/">Go to the overview</Link>
    </Page>
  );
}

function Moved({ to }: { to: (parts: Parts) => string }): ReactNode {
  return <Navigate to={to(useParams())} replace />;
}

type Parts = Partial<Record<string, string>>;

/** The first release's addresses, which people may have kept. */
const MOVED: Record<string, (parts: Parts) => string> = {
  "run/:id": ({ id }) => `/runs/${id}`,
  "compare/:first/:second": ({ first, second }) =>
    `/runs/compare?first=${first}&second=${second}`,
  replay: () => "/evaluate",
  approvals: () => "/review?queue=approvals",
};

export function Pages(): ReactNode {
  return (
    <Routes>
      <Route element={<Needs scope="reports:read" />}>
        <Route index element={<OverviewPage />} />
        <Route path="review" element={<ReviewPage />} />
        <Route path="runs" element={<RunsPage />} />
        <Route path="runs/compare" element={<ComparePage />} />
        <Route path="runs/:id" element={<RunPage />} />
        <Route element={<Needs scope="connectors:write" />}>
          <Route path="evaluate" element={<EvaluatePage />} />
          <Route path="attack" element={<AttackPage />} />
          <Route path="verify" element={<VerifyPage />} />
        </Route>
      </Route>
      <Route path="settings/:section?" element={<SettingsPage />} />
      {Object.entries(MOVED).map(([path, to]) => (
        <Route key={path} path={path} element={<Moved to={to} />} />
      ))}
      <Route path="*" element={<NoSuchPage />} />
    </Routes>
  );
}
