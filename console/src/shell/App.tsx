import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { sessionQuery, signIn, useSignInState } from "../api/session";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Layout } from "./Layout";
import { Pages } from "./Pages";
import { SignInForm } from "./SignInForm";

interface Props {
  /** The key of the link by which the console was opened. */
  linkedKey?: string;
}

export function App({ linkedKey }: Props): ReactNode {
  const { session, hasEnded } = useSignInState();
  const lookUp = useQuery(sessionQuery);
  const byLink = useQuery({
    queryKey: [...sessionQuery.queryKey, "link"],
    queryFn: () => signIn(linkedKey ?? "").then(() => true),
    // Whoever is signed in stays so, since anyone can send them a link.
    enabled: (query) =>
      Boolean(linkedKey) &&
      lookUp.data === null &&
      query.state.status === "pending",
  });

  if (!session) {
    return (
      <main className="sign-in">
        <h1>Probative</h1>
        <p className="muted">
          Measure whether an AI agent can be trusted with your alerts.
        </p>
        <Loaded query={lookUp}>
          {() => <SignInForm earlierError={byLink.error} />}
        </Loaded>
      </main>
    );
  }
  return (
    <Layout key={session.tenant} tenant={session.tenant}>
      <Pages />
      <Dialog title="Your sign-in has ended" isOpen={hasEnded}>
        <p>Sign in again to go on. What you entered on the page is kept.</p>
        <SignInForm />
      </Dialog>
    </Layout>
  );
}
