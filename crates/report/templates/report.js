// Filters and searches the table of items. Their text reaches the page only through textContent.
"use strict";

/** @typedef {{kind: number, cells: string[], details: [string, string][]}} Item */

const PAGE = 50;

/** @type {Item[]} */
const items = JSON.parse(byId("data", HTMLScriptElement).text);
const kind = byId("kind", HTMLSelectElement);
const search = byId("search", HTMLInputElement);
const rows = byId("rows", HTMLTableSectionElement);
const more = byId("more", HTMLButtonElement);
const searchable = items.map((item) =>
  [...item.cells, ...item.details.map(([, text]) => text)]
    .join("\n")
    .toLowerCase(),
);

/** @type {Item[]} */
let matching = [];
let shown = 0;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} text
 * @returns {HTMLElementTagNameMap[K]}
 */
function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/**
 * @param {Item} item
 * @param {HTMLTableRowElement} row
 * @returns {HTMLButtonElement}
 */
function openingButton(item, row) {
  const button = element("button", item.cells[0] ?? "");
  const details = element("tr", "");
  const cell = details.insertCell();
  cell.colSpan = item.cells.length;
  cell.append(
    ...item.details.flatMap(([heading, text]) => [
      element("h3", heading),
      element("pre", text),
    ]),
  );
  for (const heading of cell.querySelectorAll("h3"))
    heading.classList.toggle("marked", heading.innerText.startsWith("★"));
  button.ariaExpanded = "false";
  button.addEventListener("click", () => {
    if (details.isConnected) details.remove();
    else row.after(details);
    button.ariaExpanded = String(details.isConnected);
  });
  return button;
}

/** @returns {void} */
function showMore() {
  for (const item of matching.slice(shown, shown + PAGE)) {
    const row = rows.insertRow();
    row.append(...item.cells.map((text) => element("td", text)));
    if (item.details.length > 0)
      row.cells[0]?.replaceChildren(openingButton(item, row));
  }
  shown = Math.min(shown + PAGE, matching.length);
  more.hidden = shown === matching.length;
  byId("shown", HTMLSpanElement).textContent =
    `Showing ${shown.toLocaleString("en")} of ${matching.length.toLocaleString("en")}.`;
}

/** @returns {void} */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  matching = items.filter(
    (item, at) =>
      (kind.value === "" || item.kind === Number(kind.value)) &&
      words.every((word) => searchable[at]?.includes(word)),
  );
  shown = 0;
  rows.replaceChildren();
  showMore();
}

kind.addEventListener("change", filter);
search.addEventListener("input", filter);
more.addEventListener("click", showMore);
filter();
