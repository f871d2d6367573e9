// Signs in, and shows the page that the address names.
import { approvals } from "./approvals.js";
import {
  alarm,
  api,
  button,
  field,
  link,
  make,
  note,
  row,
  session,
} from "./page.js";
import { comparison, run, runs } from "./runs.js";
import { startAttack, startReplay, startVerify } from "./start.js";

const SESSION = "/console/session";

/** @type {Record<string, (page: HTMLElement, ...parts: string[]) => Promise<void>>} */
const PAGES = {
  runs,
  run,
  compare: comparison,
  replay: startReplay,
  attack: startAttack,
  verify: startVerify,
  approvals,
};

/** @type {(page: HTMLElement) => Promise<void>} */
async function signIn(page) {
  const key = make("input", {
    type: "password",
    size: 48,
    autocomplete: "off",
  });
  const enter = async () => {
    Object.assign(
      session,
      await api(SESSION, "POST", undefined, {
        Authorization: `Bearer ${key.value.trim()}`,
      }),
    );
    await show();
  };
  const form = make(
    "form",
    {},
    row(field("Your API key", key), button("Sign in", enter, "primary")),
  );
  page.append(
    make("h1", {}, "Sign in"),
    form,
    note("If you have none, make one on the server's machine:"),
    make("pre", {}, session.how),
  );
}

/** @returns {HTMLElement[]} */
function navigation() {
  if (!session.tenant) return [];
  const starters = [
    link("Evaluate on your history", "#/replay"),
    link("Attack", "#/attack"),
    link("Verify", "#/verify"),
  ];
  const leave = button("Sign out", () =>
    api(SESSION, "DELETE").then(() => location.reload()),
  );
  return [
    link("Runs", "#/runs"),
    ...(session.scopes.includes("connectors:write") ? starters : []),
    link("Approvals", "#/approvals"),
    make("span", {}, session.tenant),
    leave,
  ];
}

/** @returns {Promise<void>} */
async function show() {
  const [name = "", ...parts] = location.hash.slice(2).split("/");
  const page = make("div");
  alarm();
  document.querySelector("nav")?.replaceChildren(...navigation());
  document.querySelector("main")?.replaceChildren(page);
  const fill = session.tenant
    ? (Object.hasOwn(PAGES, name) && PAGES[name]) || runs
    : signIn;
  await fill(page, ...parts.map(encodeURIComponent)).catch(alarm);
}

addEventListener("hashchange", show);
Object.assign(session, await api(SESSION));
await show();
