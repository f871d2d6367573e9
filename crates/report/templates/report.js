// Filters and searches the table of items. Their text reaches the page only through textContent.
"use strict";

/** @typedef {{kinds: number[], cells: string[], details: [string, string][]}} Item */

const PAGE = 50;

/** @type {Item[]} */
const items = JSON.parse(byId("data", HTMLScriptElement).text);
const kind = byId("kind", HTMLSelectElement);
const search = byId("search", HTMLInputElement);
const rows = byId("rows", HTMLTableSectionElement);
const more = byId("more", HTMLButtonElement);
const columns = [...document.querySelectorAll("#items th")].map(
  (heading) => heading.textContent ?? "",
);
const searchable = items.map((item) =>
  [...item.cells, ...item.details.map(([, text]) => text)]
    .join("\n")
    .toLowerCase(),
);

/** @type {Item[]} */
let matching = [];
let shown = 0;
/** The filter that the rows were last chosen by, in words. */
let applied = "";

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
    for (const cell of [...row.cells].slice(1))
      cell.dataset["column"] = columns[cell.cellIndex];
    if (item.details.length > 0)
      row.cells[0]?.replaceChildren(openingButton(item, row));
  }
  shown = Math.min(shown + PAGE, matching.length);
  more.hidden = shown === matching.length;
  byId("shown", HTMLSpanElement).textContent =
    `Showing ${shown.toLocaleString("en")} of ${matching.length.toLocaleString("en")}.`;
}

/** @returns {string} */
function filterInWords() {
  const name = kind.selectedOptions[0]?.text ?? "";
  const searched = search.value === "" ? "" : `, with “${search.value}”`;
  return `Filter: ${name}${searched}.`;
}

/** @returns {void} */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const found = items.filter(
    (item, at) =>
      (kind.value === "" || item.kinds.includes(Number(kind.value))) &&
      words.every((word) => searchable[at]?.includes(word)),
  );
  // A search for an id puts its own rows before those that only mention it.
  matching = [
    ...found.filter((item) => item.cells[0] === search.value),
    ...found.filter((item) => item.cells[0] !== search.value),
  ];
  applied = filterInWords();
  byId("filter", HTMLParagraphElement).textContent = applied;
  shown = 0;
  rows.replaceChildren();
  showMore();
}

/**
 * Goes to the rows of the id that a link such as #row-12 leads to, and opens the first.
 * @param {string} fragment
 * @returns {void}
 */
function follow(fragment) {
  const position = /^#row-(\d+)$/.exec(fragment)?.[1];
  const id = items[Number(position)]?.cells[0];
  if (id === undefined) return;
  kind.value = "";
  search.value = id;
  filter();
  const button = rows.rows[0]?.querySelector("button");
  button?.click();
  (button ?? search).focus({ preventScroll: true });
  byId("items", HTMLElement).scrollIntoView();
}

kind.addEventListener("change", filter);
search.addEventListener("input", filter);
more.addEventListener("click", showMore);
addEventListener("hashchange", () => follow(location.hash));
// A second click on one link changes no address, so it is followed here.
addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  if (link?.hash === location.hash) follow(location.hash);
});
// After Back, a browser refills the controls once this script has run, and sends them no event.
addEventListener("pageshow", () =>
  setTimeout(() => {
    if (filterInWords() !== applied) filter();
  }),
);
filter();
follow(location.hash);
