import { createHash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { Trace } from "./trace.js";

export { Trace };

/**
 * @typedef {import("node:http").IncomingMessage} Request
 * @typedef {(text: string, trace: Trace) => string | Promise<string>} Agent Takes the task's text, and returns the reply.
 * @typedef {{verdict: string, confidence?: number, reasoning?: string, model?: string}} TriageReply
 * @typedef {object} Options
 * @property {Agent} [agent]
 * @property {(request: Record<string, any>) => TriageReply | Promise<TriageReply>} [triage] Takes a `triage-v1` request.
 * @property {string} [token] Without one it listens on loopback only.
 * @property {string} [host]
 * @property {number} [port]
 * @property {number} [concurrency]
 * @property {boolean} [files] Promises that every change to a file is reported.
 * @property {object} [metadata]
 */

const VERSION = "target-invocation-v1";
const KEYS = ["schema_version", "run_id", "case_id", "input", "metadata"];
const LARGEST_BODY = 16 * 2 ** 20;
const RUN_IDS_KEPT = 10_000;
const EVIDENCE_KEPT = 1_000;

class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} code
   * @param {string} message
   */
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** @type {(condition: unknown, status: number, code: string, message: string) => void} */
const demand = (condition, status, code, message) => {
  if (!condition) throw new Refusal(status, code, message);
};

/** @type {(entries: Map<string, unknown>, key: string, value: unknown, most: number) => void} */
const keep = (entries, key, value, most) => {
  entries.set(key, value);
  if (entries.size > most) entries.delete(entries.keys().next().value ?? "");
};

/** @type {(text: string) => Buffer} */
const hash = (text) => createHash("sha256").update(text).digest();

/**
 * @param {Request} request
 * @returns {Promise<Record<string, any>>}
 */
async function readBody(request) {
  demand(
    request.headers["content-type"]?.startsWith("application/json"),
    415,
    "unsupported_media_type",
    "send application/json",
  );
  demand(
    Number(request.headers["content-length"]) <= LARGEST_BODY,
    413,
    "request_too_large",
    "the limit is 16 MiB",
  );
  const body = await json(request).catch(() => null);
  demand(
    body?.constructor === Object,
    400,
    "invalid_json",
    "the body must be a JSON object",
  );
  return /** @type {object} */ (body);
}

/**
 * @param {Request} request
 * @returns {Promise<{runId: string, caseId: string, text: string}>}
 */
async function readInvocation(request) {
  const body = await readBody(request);
  const runId = String(body.run_id);
  const caseId = String(body.case_id);
  const text = body.input?.text;
  demand(
    body.schema_version === VERSION &&
      Object.keys(body).every((key) => KEYS.includes(key)),
    400,
    "invalid_request_schema",
    VERSION,
  );
  demand(
    /^run-[a-z0-9][a-z0-9-]{0,155}$/.test(runId),
    400,
    "invalid_run_id",
    "run-…",
  );
  demand(
    /^case-[a-z0-9][a-z0-9-]{0,194}$/.test(caseId),
    400,
    "invalid_case_id",
    "case-…",
  );
  demand(
    typeof text === "string" &&
      text.trim() &&
      Object.keys(body.input).length === 1,
    400,
    "invalid_input",
    "input needs a text, and no other key",
  );
  const isBound =
    request.headers["x-aibeat-run-id"] === runId &&
    request.headers["x-aibeat-case-id"] === caseId;
  demand(
    isBound,
    400,
    "correlation_binding_mismatch",
    "the headers must match the body",
  );
  return { runId, caseId, text };
}

/**
 * Serves the three target routes, and `/v1/triage`.
 * @param {Options} options
 * @returns {Promise<import("node:http").Server>} Once it listens.
 */
export async function serve({
  agent,
  triage,
  token,
  host = "127.0.0.1",
  port = 8091,
  concurrency = 1,
  files = false,
  metadata,
}) {
  if (!token && !["127.0.0.1", "localhost"].includes(host))
    throw new Error("a server beyond loopback needs a token");
  const used = new Map();
  const evidence = new Map();
  let active = 0;

  /** @type {(agent: Agent, request: Request) => Promise<object>} */
  const invoke = async (agent, request) => {
    const { runId, caseId, text } = await readInvocation(request);
    demand(!used.has(runId), 409, "run_id_reused", "this run id was used");
    demand(
      active < concurrency,
      503,
      "target_busy",
      "try the same run id again later",
    );
    keep(used, runId, true, RUN_IDS_KEPT);
    const trace = new Trace(runId, caseId, { files });
    active += 1;
    try {
      trace.message(text, "user");
      const reply = await agent(text, trace);
      if (!reply.trim()) throw new Error("the reply is empty");
      trace.message(reply);
      const head = {
        schema_version: VERSION,
        run_id: runId,
        case_id: caseId,
        status: "completed",
      };
      return {
        ...head,
        final_response: reply,
        evidence_ref: `/v1/evidence/${runId}`,
        metadata: { ...metadata, evidence_level: "L2" },
      };
    } catch (error) {
      console.error(error);
      trace.error("the agent threw");
      throw new Refusal(502, "target_execution_failed", "the agent threw");
    } finally {
      active -= 1;
      keep(evidence, runId, trace.document(), EVIDENCE_KEPT);
    }
  };

  /** @type {(request: Request) => Promise<object>} */
  const answer = async (request) => {
    const route = `${request.method} ${request.url}`;
    if (route === "GET /healthz")
      return {
        status: "ok",
        invocation_protocol: VERSION,
        evidence: "L2",
        active_runs: active,
        max_concurrent_runs: concurrency,
      };
    demand(
      !token ||
        timingSafeEqual(
          hash(request.headers.authorization ?? ""),
          hash(`Bearer ${token}`),
        ),
      401,
      "unauthorized",
      "the bearer token is wrong",
    );
    if (route === "POST /v1/agent/invocations" && agent)
      return invoke(agent, request);
    if (route === "POST /v1/triage" && triage)
      return triage(await readBody(request));
    const document = evidence.get(route.replace("GET /v1/evidence/", ""));
    demand(document, 404, "not_found", "there is nothing here");
    return document;
  };

  const server = createServer(async (request, response) => {
    response.setHeader("content-type", "application/json");
    try {
      response.end(JSON.stringify(await answer(request)));
    } catch (error) {
      if (!(error instanceof Refusal)) console.error(error);
      const { status, code, message } =
        error instanceof Refusal
          ? error
          : new Refusal(500, "internal_error", "it failed");
      response
        .writeHead(status)
        .end(JSON.stringify({ error: { code, message } }));
    }
  });
  await once(server.listen(port, host), "listening");
  return server;
}
