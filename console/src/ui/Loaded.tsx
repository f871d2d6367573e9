import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { Busy, Failed } from "./Notice";

interface Props<T> {
  query: UseQueryResult<T, unknown>;
  children: (data: T) => ReactNode;
}

/** Shows an answer once it is there. When a later look fails, the answer stays under the error, and so does any form. */
export function Loaded<T>({ query, children }: Props<T>): ReactNode {
  return (
    <>
      <Failed error={query.error} onRetry={query.refetch} />
      {query.isPending && <Busy>Loading…</Busy>}
      {query.data !== undefined && children(query.data)}
    </>
  );
}
