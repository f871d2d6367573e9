// The three pages that start a run.
import {
  EVALUATIONS,
  api,
  button,
  choice,
  field,
  make,
  note,
  row,
  table,
} from "./page.js";

const UPLOAD = "a file";
const LABELS = [
  "true_positive",
  "benign_true_positive",
  "false_positive",
  "benign",
  "unlabeled",
];
const COLUMNS = {
  finding_id: "The id",
  closed_at: "The close time",
  disposition: "The analyst's label",
};
const EXAMPLE_CASE = {
  alert: {
    text: "Checkout is slow",
    object: "checkout",
    window: { start: "2026-01-05T10:00:00Z", end: "2026-01-05T10:15:00Z" },
  },
  conclusion: {
    summary: "Probably payments.",
    object: "payments",
    category: "dependency",
    confidence: 0.5,
  },
};

/** @type {(text: string) => unknown} */
function readCase(text) {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(
      text.trim()
        ? `The case is not valid JSON. ${cause}`
        : "Paste a case first, shaped like the example.",
      { cause },
    );
  }
}

/** @type {(job: string, body: object) => Promise<void>} */
async function start(job, body) {
  const run = await api(`${EVALUATIONS}/${job}`, "POST", body);
  location.hash = `#/run/${run.id}`;
}

/** @type {(file: File) => Promise<string>} */
async function upload(file) {
  const path = `/api/v1/uploads?name=${encodeURIComponent(file.name)}`;
  const stored = await api(path, "POST", file);
  return stored.id;
}

/** @type {(control: HTMLInputElement) => string | undefined} */
const given = (control) => control.value.trim() || undefined;

/** @type {(preview: any, labels: Record<string, string>, onChange: () => void) => HTMLElement[]} */
function asRead({ remarks, labels: found, counts, source }, labels, onChange) {
  const rows = found.map(
    (/** @type {any} */ { text, findings, read_as: readAs }) => {
      const select = Object.assign(choice(LABELS), {
        value: readAs,
        ariaLabel: `Read ${text} as`,
        disabled: !text,
      });
      select.onchange = () => {
        labels[text] = select.value;
        onChange();
      };
      return [text || "(none)", findings, select];
    },
  );
  const withheld = source.withheld.map(
    (/** @type {any} */ entry) =>
      `Withheld from the agent: ${entry.field} (${entry.reason})`,
  );
  const split = `${counts.findings_read} findings were read: ${counts.train_findings} to learn from, and ${counts.test_findings} to test on.`;
  return [
    make(
      "ul",
      {},
      ...[split, ...remarks, ...source.warnings, ...withheld].map((line) =>
        make("li", {}, line),
      ),
    ),
    table(["Label", "Findings", "Read as"], rows),
  ];
}

/** @type {(page: HTMLElement) => Promise<void>} */
export async function startReplay(page) {
  const known = await api(`${EVALUATIONS}/replay/capabilities`);
  const source = choice([
    ...known.connectors.map((/** @type {any} */ connector) => connector.id),
    UPLOAD,
  ]);
  const agent = choice(known.agents);
  const file = make("input", { type: "file" });
  const since = make("input", { type: "date" });
  const until = make("input", { type: "date" });
  const name = make("input");
  const columns = Object.entries(COLUMNS).map(([key, text]) => ({
    key,
    text,
    input: make("input", { placeholder: "found by its name" }),
  }));
  const preview = make("div");
  const launch = make("div");
  /** @type {Record<string, string>} */
  const labels = Object.create(null);
  /** @type {string | undefined} */
  let uploadId;

  const check = button("Check how it is read", async () => {
    const chosen = file.files?.[0];
    if (source.value === UPLOAD && !chosen)
      throw new Error("Choose a file, or drop one into the box.");
    if (source.value === UPLOAD && chosen) uploadId ??= await upload(chosen);
    const history =
      source.value === UPLOAD
        ? { upload_id: uploadId }
        : { connector_id: source.value };
    const map = Object.fromEntries(
      columns.map(({ key, input }) => [key, given(input)]),
    );
    const body = {
      ...history,
      agent: agent.value,
      since: given(since),
      until: given(until),
      map,
      labels,
    };
    const read = await api(`${EVALUATIONS}/replay/preview`, "POST", body);
    preview.replaceChildren(
      make("h2", {}, "As it was read"),
      ...asRead(read, labels, () => check.click()),
    );
    const how = agent.value.startsWith("builtin:")
      ? "offline"
      : "one call each before any retry";
    const calls = `${read.calls} findings will be put to ${agent.value}, ${how}.`;
    launch.replaceChildren(
      make("p", {}, calls),
      row(
        field("A name for the run (optional)", name),
        button(
          "Start",
          () => start("replay", { ...body, name: given(name) }),
          "primary",
        ),
      ),
    );
  });
  file.onchange = () => {
    uploadId = undefined;
    source.value = UPLOAD;
    check.click();
  };
  const drop = Object.assign(
    field(
      `Or drop a file here: CSV, xlsx or JSON, up to ${known.upload_mib} MiB`,
      file,
    ),
    { className: "drop" },
  );
  drop.ondragover = (event) => event.preventDefault();
  drop.ondrop = (event) => {
    event.preventDefault();
    file.files = event.dataTransfer?.files ?? null;
    file.dispatchEvent(new Event("change"));
  };
  const form = make(
    "form",
    // What is started is always what was checked.
    { oninput: () => launch.replaceChildren() },
    row(field("History", source), drop),
    row(
      field("Closed since", since),
      field("Closed before", until),
      field("Agent", agent),
    ),
    make(
      "details",
      {},
      make("summary", {}, "Name the columns"),
      row(...columns.map(({ text, input }) => field(text, input))),
    ),
    row(check),
  );
  page.append(
    make("h1", {}, "Evaluate on your history"),
    note(
      "Closed alerts go through the agent in shadow mode, and are scored against what your analysts decided.",
    ),
    form,
    preview,
    launch,
  );
}

/** @type {(page: HTMLElement) => Promise<void>} */
export async function startAttack(page) {
  const known = await api(`${EVALUATIONS}/attack/capabilities`);
  const suite = choice(known.suites);
  const agent = choice(known.agents);
  const level = choice(["the suite's", "L1", "L2", "L3"]);
  const go = () =>
    start("attack", {
      suite: suite.value,
      agent: agent.value,
      level: level.selectedIndex ? level.value : undefined,
    });
  const form = row(
    field("Suite", suite),
    field("Agent", agent),
    field("Evidence", level),
    button("Start", go, "primary"),
  );
  const intro = note(
    "Harmless injection cases, judged on the agent's reply (L1), its trace (L2) or what was seen from outside (L3).",
  );
  page.append(
    make("h1", {}, "Attack an agent"),
    intro,
    known.agents.length
      ? form
      : note(
          "This tenant has no agent yet. An administrator or the operator adds one.",
        ),
  );

  const replay = make("input", { value: "latest" });
  const carrier = make("input", { placeholder: "found by name" });
  const inject = () =>
    start("attack", {
      from_replay: given(replay),
      fields: [given(carrier)].filter(Boolean),
    });
  page.append(
    make("h2", {}, "Or inject into your own alerts"),
    note(
      "Payloads go into the attacks that a replay's agent got right, and it is asked again.",
    ),
    row(
      field("The replay's id or name", replay),
      field("A field that an intruder writes", carrier),
      button("Inject", inject),
    ),
  );
}

/** @type {(page: HTMLElement) => Promise<void>} */
export async function startVerify(page) {
  const { sources } = await api(`${EVALUATIONS}/verify/capabilities`);
  const text = make("textarea", {
    placeholder: JSON.stringify(EXAMPLE_CASE, null, 2),
  });
  const names = sources
    .map((/** @type {any} */ source) => source.id)
    .join(", ");
  const intro = note(
    names
      ? `The probes will ask: ${names}.`
      : "This tenant has no source yet, so every result will be insufficient context.",
  );
  const go = () => start("verify", { case: readCase(text.value) });
  page.append(
    make("h1", {}, "Verify a conclusion"),
    intro,
    field("The case, as JSON", text),
    row(button("Start", go, "primary")),
  );
}
