/** The cache of the server's answers. */
import { QueryClient } from "@tanstack/react-query";

import { asFailure } from "./failure";

const TOO_MANY_REQUESTS = 429;
const MOST_RETRIES = 3;

/** Only a busy server is asked again. Any other failure is shown at once. */
function isWorthRetrying(failures: number, error: Error): boolean {
  return (
    asFailure(error).status === TOO_MANY_REQUESTS && failures < MOST_RETRIES
  );
}

// A server on this machine answers even when the browser believes that it is offline.
export const queries = new QueryClient({
  defaultOptions: {
    queries: { networkMode: "always", retry: isWorthRetrying },
    mutations: { networkMode: "always" },
  },
});

/** Asks again for everything on the page that was read from under this path. */
export function refresh(path: string): Promise<void> {
  return queries.invalidateQueries({
    predicate: ({ queryKey: [method, asked] }) =>
      method === "get" && typeof asked === "string" && asked.startsWith(path),
  });
}
