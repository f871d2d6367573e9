/** A dry run of a form's request. Its answer counts only for exactly the request that the form makes now. */
import { useQuery } from "@tanstack/react-query";

import { Failure } from "../../api/failure";
import { useSettled } from "../../ui/filters";
import { hasUnreadNumber } from "../../ui/numbers";

export interface Check<Body, Preview> {
  /** The request with its preview, once it has passed. */
  passed?: { body: Body; preview: Preview };
  isChecking: boolean;
  error: unknown;
  retry: () => unknown;
}

const UNREAD_NUMBER = new Failure("Mend the numbers that are marked.", 422);

/** `body` is undefined while the form is not complete. */
export function useCheck<Body, Preview>(
  job: string,
  body: Body | undefined,
  ask: (body: Body) => Promise<Preview>,
): Check<Body, Preview> {
  const isUnreadable = hasUnreadNumber(body);
  const text = body === undefined || isUnreadable ? "" : JSON.stringify(body);
  const isSettled = useSettled(text) === text;
  const query = useQuery({
    queryKey: ["check", job, text],
    queryFn: () => ask(JSON.parse(text) as Body),
    enabled: text !== "" && isSettled,
    // A dry run reads the whole history, so it is repeated only after a failure.
    staleTime: Infinity,
    gcTime: 0,
    refetchOnWindowFocus: false,
  });

  const hasPassed = body !== undefined && query.isSuccess;
  return {
    passed: hasPassed ? { body, preview: query.data } : undefined,
    isChecking: text !== "" && (query.isPending || query.isFetching),
    error: isUnreadable ? UNREAD_NUMBER : query.error,
    retry: query.refetch,
  };
}
