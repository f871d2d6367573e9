/** Turns whatever goes wrong with a request into words that a person can act on. */
import { asSentence } from "./sentences";
import type { Schemas } from "./types";

type Problem = Schemas["Problem"];

const UNREACHABLE =
  "The server cannot be reached. Check that it is running, and try again. What you entered is kept.";
const SIGNED_OUT =
  "Your sign-in has ended. Sign in, and try again. What you entered is kept.";

export class Failure extends Error {
  /** The status is 0 when no answer came. */
  constructor(
    message: string,
    readonly status: number,
    readonly problem?: Problem,
  ) {
    super(message);
  }

  /** The key of the request that is at fault, or that would mend it. */
  get option(): string | undefined {
    return this.problem?.error.option;
  }
}

async function problemIn(reply: Response): Promise<Problem | undefined> {
  const body = (await reply.json().catch(() => undefined)) as
    Partial<Problem> | undefined;
  return body?.error?.message ? (body as Problem) : undefined;
}

export async function failureOf(reply: Response): Promise<Failure> {
  const problem = await problemIn(reply);
  if (reply.status === 401) {
    return new Failure(SIGNED_OUT, reply.status, problem);
  }
  if (problem) {
    const message = asSentence(problem.error.message);
    return new Failure(message, reply.status, problem);
  }
  // Probative always explains itself, so this answer is from a proxy in front of it.
  const refused = `A proxy refused the request, with status ${reply.status}.`;
  return new Failure(reply.status >= 500 ? UNREACHABLE : refused, reply.status);
}

/** As `fetch`, but it says so in plain words when the server is out of reach. */
export async function reach(request: Request): Promise<Response> {
  try {
    return await fetch(request);
  } catch (error) {
    throw request.signal.aborted ? error : new Failure(UNREACHABLE, 0);
  }
}

export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) {
    return error;
  }
  return new Failure(error instanceof Error ? error.message : String(error), 0);
}
