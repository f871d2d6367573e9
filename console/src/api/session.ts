/** Who is signed in. The cookie is shared by all tabs, so each tab must expect it to change. */
import { useSyncExternalStore } from "react";

import { Failure, failureOf, reach } from "./failure";
import { queries } from "./queries";
import type { Scope } from "./types";

const PATH = "/console/session";
export const CSRF_HEADER = "X-CSRF-Token";

export interface Session {
  tenant: string;
  scopes: Scope[];
  csrf_token: string;
}

type Answer = Session | { tenant: null; how: string };

export interface SignInState {
  /** It stays when the sign-in ends by itself, so that the page and its form stay too. */
  session?: Session;
  hasEnded: boolean;
  /** The command that makes a first key. */
  how?: string;
}

let state: SignInState = { hasEnded: false };
const listeners = new Set<() => void>();

function setState(next: SignInState): void {
  if (state.session && next.session?.tenant !== state.session.tenant) {
    queries.removeQueries({ predicate: (query) => query.queryKey[0] !== PATH });
  }
  state = next;
  listeners.forEach((listener) => listener());
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useSignInState(): SignInState {
  return useSyncExternalStore(subscribe, () => state);
}

export function useScope(scope: Scope): boolean {
  return useSignInState().session?.scopes.includes(scope) ?? false;
}

export function currentSession(): Session | undefined {
  return state.session;
}

export function markEnded(): void {
  setState({ ...state, hasEnded: true });
}

async function call(init?: RequestInit): Promise<Answer> {
  const reply = await reach(new Request(PATH, init));
  if (!reply.ok) {
    throw await failureOf(reply);
  }
  return (await reply.json()) as Answer;
}

/** Asks whom the cookie stands for now. */
export async function lookUpSession(): Promise<Session | null> {
  const answer = await call();
  if (answer.tenant === null) {
    setState({ ...state, hasEnded: true, how: answer.how });
    return null;
  }
  setState({ session: answer, hasEnded: false });
  return answer;
}

export const sessionQuery = { queryKey: [PATH], queryFn: lookUpSession };

export async function signIn(key: string): Promise<void> {
  const refused = new Failure("That key is unknown, expired or revoked.", 401);
  // A header cannot hold other characters, and no key has any.
  if (!/^[\x21-\x7e]+$/.test(key)) {
    throw refused;
  }
  try {
    await call({ method: "POST", headers: { Authorization: `Bearer ${key}` } });
  } catch (error) {
    throw error instanceof Failure && error.status === 401 ? refused : error;
  }
  await lookUpSession();
  void queries.invalidateQueries();
}

export async function signOut(): Promise<void> {
  // A sign-in in another tab replaces the token, so this tab's may be out of date.
  const answer = await call();
  if (answer.tenant !== null) {
    const headers = { [CSRF_HEADER]: answer.csrf_token };
    await call({ method: "DELETE", headers });
  }
  setState({ hasEnded: false });
  await lookUpSession();
}

/** The key of a sign-in link. It is taken out of the address, so that it stays out of the history. */
export function takeKeyFromLink(): string | undefined {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) {
    return undefined;
  }
  history.replaceState(null, "", location.pathname);
  return key;
}
