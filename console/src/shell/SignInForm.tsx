import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { signIn, useSignInState } from "../api/session";
import { Button } from "../ui/Button";
import { Form, TextField } from "../ui/fields";
import { Failed } from "../ui/Notice";

interface Props {
  earlierError?: unknown;
}

export function SignInForm({ earlierError }: Props): ReactNode {
  const [key, setKey] = useState("");
  const { how } = useSignInState();
  const signingIn = useMutation({ mutationFn: () => signIn(key.trim()) });

  return (
    <Form onSubmit={signingIn.mutate}>
      <TextField
        label="Your API key"
        type="password"
        value={key}
        onChange={setKey}
        isRequired
        autoFocus
      />
      <Failed error={signingIn.isIdle ? earlierError : signingIn.error} />
      <Button type="submit" look="primary" isPending={signingIn.isPending}>
        Sign in
      </Button>
      {how && (
        <p className="muted">
          No key yet? Whoever runs the server makes one with <code>{how}</code>
        </p>
      )}
    </Form>
  );
}
