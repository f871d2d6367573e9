// What every page uses. Text reaches the page only as text nodes.

/** @typedef {Node | string | number | null | undefined | false} Child */

export const EVALUATIONS = "/api/v1/evaluations";

/** @type {{tenant: string | null, scopes: string[], csrf_token: string, how: string}} */
export const session = { tenant: null, scopes: [], csrf_token: "", how: "" };

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(
    ...children
      .filter((child) => child || child === 0)
      .map((child) => (child instanceof Node ? child : String(child))),
  );
  return element;
}

/**
 * Shows an error above the page, or with none takes it away.
 * @param {unknown} [error]
 * @returns {void}
 */
export function alarm(error) {
  const box = /** @type {HTMLElement} */ (
    document.querySelector("[role=alert]")
  );
  box.textContent = error instanceof Error ? error.message : "";
  box.hidden = !error;
  if (error) box.scrollIntoView({ block: "nearest" });
}

/**
 * @param {string} path
 * @param {string} [method]
 * @param {object} [body] A file is sent as it is, and anything else as JSON.
 * @param {Record<string, string>} [headers]
 * @returns {Promise<any>}
 */
export async function api(path, method = "GET", body, headers) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const reply = await fetch(path, {
    method,
    body: sent,
    headers: { "X-CSRF-Token": session.csrf_token, ...headers },
  });
  if (reply.status === 401 && session.tenant) location.reload();
  const answer = await reply.json();
  if (reply.status === 401)
    throw new Error("That key is unknown, revoked or expired.");
  if (!reply.ok)
    throw new Error(
      answer.error.message.replace(
        /with `map` \w+=COLUMN/,
        'under "Name the columns"',
      ),
    );
  return answer;
}

/**
 * A button that is disabled while it acts, and shows what went wrong.
 * @param {string} text
 * @param {() => unknown} act
 * @param {string} [className]
 * @returns {HTMLButtonElement}
 */
export function button(text, act, className = "") {
  const element = make("button", { className }, text);
  element.onclick = async (event) => {
    event.preventDefault();
    element.disabled = true;
    alarm();
    await Promise.resolve().then(act).catch(alarm);
    element.disabled = false;
  };
  return element;
}

/** @type {(header: string[], rows: Child[][]) => HTMLElement} */
export const table = (header, rows) => {
  const body = rows.map((cells) =>
    make("tr", {}, ...cells.map((cell) => make("td", {}, cell))),
  );
  const head = make(
    "tr",
    {},
    ...header.map((name) => make("th", { scope: "col" }, name)),
  );
  return make(
    "div",
    { className: "scroll" },
    make("table", {}, make("thead", {}, head), make("tbody", {}, ...body)),
  );
};

/** @type {(values: string[]) => HTMLSelectElement} */
export const choice = (values) =>
  make(
    "select",
    {},
    ...values.map((value) => make("option", { value }, value)),
  );

/** @type {(text: string, control: HTMLElement) => HTMLLabelElement} */
export const field = (text, control) => make("label", {}, text, control);

/** @type {(...children: Child[]) => HTMLElement} */
export const row = (...children) =>
  make("div", { className: "row" }, ...children);

/** @type {(text: string) => HTMLElement} */
export const note = (text) => make("p", { className: "note" }, text);

/** @type {(text: string, href: string) => HTMLAnchorElement} */
export const link = (text, href) => make("a", { href }, text);
