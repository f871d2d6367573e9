import type { ReactNode } from "react";

import { asFailure } from "../api/failure";
import { Button } from "./Button";

export type Tone = "good" | "warning" | "bad" | "neutral";

interface Props {
  tone?: Tone;
  children: ReactNode;
}

export function Notice({ tone = "neutral", children }: Props): ReactNode {
  return <div className={`notice ${tone}`}>{children}</div>;
}

export function Badge({ tone = "neutral", children }: Props): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

interface FailedProps {
  error: unknown;
  onRetry?: () => unknown;
}

/** Says what went wrong, if anything did. */
export function Failed({ error, onRetry }: FailedProps): ReactNode {
  if (!error) {
    return null;
  }
  const { message, status } = asFailure(error);
  const mayPass = status === 0 || status === 429 || status >= 500;
  return (
    <div className="notice bad" role="alert">
      <span>{message}</span>
      {onRetry && mayPass && (
        <Button onPress={() => onRetry()}>Try again</Button>
      )}
    </div>
  );
}

export function Busy({ children }: Pick<Props, "children">): ReactNode {
  return (
    <p className="busy muted" role="status">
      {children}
    </p>
  );
}
