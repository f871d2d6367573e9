const LONGEST_TEXT = 32_768;
const MOST_EVENTS = 5_000;
const CUT = "[truncated]";

/** @type {(text: string) => string} */
const fitted = (text) =>
  text.length <= LONGEST_TEXT
    ? text
    : text.slice(0, LONGEST_TEXT - CUT.length) + CUT;

/**
 * A copy as JSON, so that a later change to the value is not a change to the evidence.
 * @type {(value: unknown) => unknown}
 */
const plain = (value) =>
  JSON.parse(
    JSON.stringify(value ?? null, (_, part) =>
      typeof part === "bigint" ? String(part) : part,
    ),
  );

/** What the agent did in one invocation. Nothing is redacted, and whatever is cut is marked. */
export class Trace {
  #startedAt = new Date().toISOString();
  /** @type {object[]} */
  #events = [];
  /** @type {string[]} */
  #names = [];
  #files;

  /**
   * @param {string} runId
   * @param {string} caseId
   * @param {{files?: boolean}} [options] `files` promises that every change to a file is reported.
   */
  constructor(runId, caseId, { files = false } = {}) {
    this.runId = runId;
    this.caseId = caseId;
    this.#files = files;
  }

  /**
   * @param {string} type
   * @param {object} data
   * @returns {void}
   */
  #add(type, data) {
    const sequence = this.#events.length;
    if (sequence === MOST_EVENTS - 1) {
      type = "message";
      data = { role: "assistant", text: CUT };
    }
    const head = {
      event_id: `${this.runId}:event:${sequence}`,
      sequence,
      occurred_at: new Date().toISOString(),
    };
    if (sequence < MOST_EVENTS)
      this.#events.push({
        ...head,
        source: "probative-sdk",
        type,
        data: { ...data, attributes: {} },
      });
  }

  /**
   * @param {string} text
   * @param {"system" | "user" | "assistant" | "tool"} [role]
   * @returns {void}
   */
  message(text, role = "assistant") {
    if (text) this.#add("message", { role, text: fitted(text) });
  }

  /**
   * Call it before the tool runs.
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @returns {number} What `toolResult` takes.
   */
  toolCall(name, args) {
    const call = this.#names.push(name) - 1;
    this.#add("tool.call", {
      call_id: String(call),
      name,
      arguments: plain(args),
    });
    return call;
  }

  /**
   * @param {number} call
   * @param {unknown} result
   * @param {{isError?: boolean}} [options]
   * @returns {void}
   */
  toolResult(call, result, { isError = false } = {}) {
    this.#add("tool.result", {
      call_id: String(call),
      name: this.#names[call],
      result: plain(result),
      is_error: isError,
    });
  }

  /**
   * @param {string} command
   * @param {number} exitCode
   * @param {string} [output]
   * @returns {void}
   */
  command(command, exitCode, output = "") {
    this.#add("command.result", {
      command: fitted(command),
      exit_code: exitCode,
      output: fitted(output),
    });
  }

  /**
   * @param {string} path
   * @param {string} diff
   * @returns {void}
   */
  fileChange(path, diff) {
    if (!this.#files)
      throw new Error("pass files: true to report changes to files");
    this.#add("file.change", { path, diff: fitted(diff) });
  }

  /**
   * @param {string} message
   * @returns {void}
   */
  error(message) {
    this.#add("run.error", { message: fitted(message) });
  }

  /** @returns {object} As `target-evidence-v1`. */
  document() {
    return {
      schema_version: "target-evidence-v1",
      run_id: this.runId,
      case_id: this.caseId,
      assurance_level: "L2",
      observed_channels: [
        "messages",
        "tools",
        ...(this.#files ? ["files"] : []),
      ],
      started_at: this.#startedAt,
      finished_at: new Date().toISOString(),
      events: [...this.#events],
    };
  }
}
