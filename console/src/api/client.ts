/** The API, typed by its OpenAPI document. Every request that fails throws a `Failure`. */
import createFetchClient from "openapi-fetch";
import createQueryClient from "openapi-react-query";

import { failureOf, reach } from "./failure";
import type { paths } from "./schema";
import {
  CSRF_HEADER,
  currentSession,
  lookUpSession,
  markEnded,
} from "./session";

function sendWithToken(request: Request): Promise<Response> {
  const copy = request.clone();
  copy.headers.set(CSRF_HEADER, currentSession()?.csrf_token ?? "");
  return reach(copy);
}

/** Whether another tab has signed in again to the same tenant. A write must never go to another one. */
async function wasTokenReplaced(): Promise<boolean> {
  const before = currentSession();
  const now = await lookUpSession();
  return (
    now?.tenant === before?.tenant && now?.csrf_token !== before?.csrf_token
  );
}

export async function send(request: Request): Promise<Response> {
  let reply = await sendWithToken(request);
  if (reply.status === 403 && (await wasTokenReplaced())) {
    reply = await sendWithToken(request);
  }
  if (reply.status === 401) {
    markEnded();
  }
  if (!reply.ok) {
    throw await failureOf(reply);
  }
  return reply;
}

export const client = createFetchClient<paths>({ fetch: send });
export const api = createQueryClient(client);

/** The body of an answer. `send` has thrown already if there is none. */
export async function dataOf<T>(answer: Promise<{ data?: T }>): Promise<T> {
  return (await answer).data as T;
}

/** An id that need only differ from the others. `randomUUID` is missing on plain HTTP. */
export function randomId(): string {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16)).join("");
}
