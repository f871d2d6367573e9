import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useRef } from "react";
import { NavLink } from "react-router";

import { signOut, useScope } from "../api/session";
import { Button } from "../ui/Button";
import { Failed } from "../ui/Notice";

interface Props {
  tenant: string;
  children: ReactNode;
}

export function Layout({ tenant, children }: Props): ReactNode {
  const mayRead = useScope("reports:read");
  const mayStart = useScope("connectors:write") && mayRead;
  const signingOut = useMutation({ mutationFn: signOut });
  const main = useRef<HTMLElement>(null);

  return (
    <div className="layout">
      <header className="bar">
        <Button look="skip" onPress={() => main.current?.focus()}>
          Skip to the page
        </Button>
        <span className="brand">Probative</span>
        <nav aria-label="Pages">
          {mayRead && <NavLink to="/">Overview</NavLink>}
          {mayRead && <NavLink to="/review">Review</NavLink>}
          {mayRead && <NavLink to="/runs">Runs</NavLink>}
          {mayStart && <NavLink to="/evaluate">Evaluate</NavLink>}
          {mayStart && <NavLink to="/attack">Attack</NavLink>}
          {mayStart && <NavLink to="/verify">Verify</NavLink>}
          <NavLink to="/settings">Settings</NavLink>
        </nav>
        <div className="account">
          <span className="muted">Tenant {tenant}</span>
          <Button
            look="quiet"
            onPress={() => signingOut.mutate()}
            isPending={signingOut.isPending}
          >
            Sign out
          </Button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Failed error={signingOut.error} />
        {children}
      </main>
    </div>
  );
}
