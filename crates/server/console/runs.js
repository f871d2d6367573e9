// The list of runs, one run, and two compared. A report is the same page that the command line writes.
import {
  EVALUATIONS,
  alarm,
  api,
  button,
  link,
  make,
  note,
  row,
  session,
  table,
} from "./page.js";

const POLL_INTERVAL_MS = 700;
const UNFINISHED = ["queued", "running"];

/** @type {(src: string) => HTMLIFrameElement} */
const report = (src) => make("iframe", { src, title: "The report" });

/** @type {(page: HTMLElement, offset?: string) => Promise<void>} */
export async function runs(page, offset = "0") {
  const { items, next_offset: next } = await api(
    `${EVALUATIONS}?offset=${offset}&limit=50`,
  );
  page.append(make("h1", {}, "Runs"));
  if (items.length === 0) {
    page.append(
      note("There is no run yet."),
      session.scopes.includes("connectors:write")
        ? link("Evaluate on your history", "#/replay")
        : "",
    );
    return;
  }
  /** @type {HTMLInputElement[]} */
  const boxes = [];
  const rows = items.map((/** @type {any} */ item) => {
    const box = make("input", {
      type: "checkbox",
      value: item.id,
      ariaLabel: `Compare ${item.id}`,
      disabled: item.status !== "completed" || item.job === "verify",
    });
    boxes.push(box);
    return [
      box,
      link(item.name ?? item.id, `#/run/${item.id}`),
      item.job,
      item.agent,
      item.status,
      new Date(item.created_at).toLocaleString(),
    ];
  });
  const compare = () => {
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    if (chosen.length !== 2)
      throw new Error("Tick two completed runs of one job.");
    location.hash = `#/compare/${chosen.reverse().join("/")}`;
  };
  page.append(
    table(["", "Run", "Job", "Agent", "Status", "Started"], rows),
    row(
      button("Compare the two ticked", compare),
      next && link("Older", `#/runs/${next}`),
    ),
  );
}

/** @type {(page: HTMLElement, first?: string, second?: string) => Promise<void>} */
export async function comparison(page, first, second) {
  const path = `${EVALUATIONS}/compare?first=${first}&second=${second}&format=`;
  await api(`${path}json`);
  page.append(
    make("h1", {}, "Two runs compared"),
    row(...downloads(path, "comparison", ["html", "pdf", "json"])),
    report(`${path}html`),
  );
}

/** @type {(path: string, name: string, formats: string[]) => HTMLElement[]} */
const downloads = (path, name, formats) => [
  make("span", {}, "Download:"),
  ...formats.map((format) =>
    make(
      "a",
      {
        href: path + format,
        download: `${name}.${{ markdown: "md", junit: "xml" }[format] ?? format}`,
      },
      format,
    ),
  ),
];

/** @type {(path: string, id: string) => Promise<void>} */
async function saveBundle(path, id) {
  const bundle = await api(`${path}/bundle`, "POST", {}).catch((error) => {
    const mayGoOn =
      error.message.includes("--hosted") &&
      confirm(
        "This run sent its data to a hosted model, and the bundle will say so. Go on?",
      );
    if (!mayGoOn) throw error;
    return api(`${path}/bundle`, "POST", { hosted: true });
  });
  const href = URL.createObjectURL(new Blob([JSON.stringify(bundle)]));
  make("a", { href, download: `${id}-bundle.json` }).click();
}

/**
 * A look that fails, as while the server restarts, does not end the watch.
 * @param {HTMLElement} page
 * @param {string} id
 * @param {boolean} [hasFailed]
 * @returns {Promise<void>}
 */
async function lookAgain(page, id, hasFailed = false) {
  if (!page.isConnected) return;
  try {
    await run(page, id);
    if (hasFailed) alarm();
  } catch (error) {
    alarm(error);
    setTimeout(lookAgain, 5 * POLL_INTERVAL_MS, page, id, true);
  }
}

/** @type {(page: HTMLElement, id?: string) => Promise<void>} */
export async function run(page, id) {
  const { job, name, agent, status, reason, stage, done, tasks } = await api(
    `/api/v1/runs/${id}`,
  );
  const path = `${EVALUATIONS}/${job}/${id}`;
  const mayWrite = session.scopes.includes("connectors:write");
  if (UNFINISHED.includes(status)) {
    // The parts stay in place from look to look, so that the button can be pressed.
    if (page.childElementCount === 0)
      page.append(
        make("h1", {}, `${job} ${name ?? id}`),
        make("p", { role: "status" }),
        make("progress"),
        row(mayWrite && button("Cancel", () => api(`${path}/cancel`, "POST"))),
      );
    page.children[1]?.replaceChildren(
      `${agent}: ${stage ?? status}${tasks ? `, ${done ?? 0} of ${tasks}` : ""}`,
    );
    if (tasks)
      Object.assign(page.children[2] ?? {}, { max: tasks, value: done ?? 0 });
    setTimeout(lookAgain, POLL_INTERVAL_MS, page, id);
    return;
  }
  const remove =
    mayWrite &&
    button(
      "Delete",
      () =>
        confirm("Delete this run and its reports?") &&
        api(path, "DELETE").then(() => (location.hash = "#/runs")),
    );
  page.replaceChildren(make("h1", {}, `${job} ${name ?? id}`));
  if (status === "completed") {
    const formats = [
      "html",
      "pdf",
      "markdown",
      "json",
      ...(job === "attack" ? ["junit", "sarif"] : []),
    ];
    const bundle =
      job !== "verify" &&
      button("Signed bundle", () => saveBundle(path, String(id)));
    page.append(
      row(
        ...downloads(`${path}/export?format=`, String(id), formats),
        bundle,
        remove,
      ),
      report(`${path}/export?format=html`),
    );
  } else {
    page.append(
      make(
        "p",
        { className: "failure" },
        status === "failed"
          ? `This run failed, and has no report.\n${reason}`
          : "This run was cancelled, and has no report.",
      ),
      row(remove),
    );
  }
}
