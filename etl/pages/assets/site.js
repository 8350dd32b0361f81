// Sorting, filtering, citing, copying and saving. Every page reads without this script.
"use strict";

const TOP = new URL("..", document.currentScript.src);
const FEWEST_ROWS_TO_FILTER = 12;
const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;
const chosen = history.state ?? {};

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function compareCells(a, b) {
  if ("sort" in a.dataset) return a.dataset.sort - b.dataset.sort;
  return inNaturalOrder(a.textContent, b.textContent);
}

function sortBy(table, heading, isAscending) {
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
  const direction = isAscending ? 1 : -1;
  const cell = (row) => row.cells[heading.cellIndex];
  const isEmpty = (row) => cell(row).textContent === "" || cell(row).dataset.sort === "";
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => isEmpty(a) - isEmpty(b) || direction * compareCells(cell(a), cell(b)));
  table.tBodies[0].append(...rows);
}

// What a visitor chose is kept with the page's place in the history, for the Back button.
function remember(choice) {
  history.replaceState(Object.assign(chosen, choice), "");
}

function makeSortable(table, name) {
  const headings = table.tHead.rows[0].cells;
  for (const heading of headings) {
    const button = element("button", { type: "button", textContent: heading.textContent });
    button.addEventListener("click", () => {
      const isAscending = heading.getAttribute("aria-sort") !== "ascending";
      sortBy(table, heading, isAscending);
      remember({ [name]: { column: heading.cellIndex, isAscending } });
    });
    heading.replaceChildren(button);
  }
  if (chosen[name]) sortBy(table, headings[chosen[name].column], chosen[name].isAscending);
}

// "l4" is the L4, and neither the L40S nor a part of "level4". "relu" may stand anywhere.
function matcherOf(word, texts) {
  if (!/^[a-z]+\d+$/.test(word)) return (text) => text.includes(word);
  const whole = new RegExp(`(?<![a-z0-9])${word}(?![a-z0-9])`);
  const beforeLetters = new RegExp(`(?<![a-z0-9])${word}(?![0-9])`);
  const pattern = texts.some((text) => whole.test(text)) ? whole : beforeLetters;
  return (text) => pattern.test(text);
}

function addFilter(table, name) {
  const rows = [...table.tBodies[0].rows];
  const input = element("input", { type: "search", placeholder: "Filter these rows" });
  input.autocomplete = "off";
  const status = element("span", { className: "quiet" });
  input.setAttribute("aria-label", input.placeholder);
  status.setAttribute("role", "status");
  function filter() {
    const words = input.value.toLowerCase().split(/\s+/);
    const texts = rows.map((row) =>
      [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" "),
    );
    const matchers = words.map((word) => matcherOf(word, texts));
    rows.forEach((row, at) => (row.hidden = !matchers.every((matches) => matches(texts[at]))));
    const shown = rows.filter((row) => !row.hidden).length;
    status.textContent = shown ? `${shown} of ${rows.length} rows` : "No row matches.";
    remember({ [name]: input.value });
  }
  input.addEventListener("input", filter);
  input.value = chosen[name] ?? "";
  if (input.value) filter();
  const bar = element("p", { className: "filter" });
  bar.append(input, status);
  table.parentElement.before(bar);
}

function offerRelativeTimes(select) {
  const table = document.querySelector(".matrix");
  const cells = [...table.querySelectorAll("td[data-sort]")];
  const times = new Map(cells.map((cell) => [cell, Number(cell.dataset.sort)]));
  const texts = new Map(cells.map((cell) => [cell, cell.firstChild.textContent]));
  function show() {
    for (const cell of cells) {
      const unit = select.value ? times.get(cell.parentElement.cells[select.value]) : 1;
      const ratio = times.get(cell) / unit;
      const relative = unit ? `${ratio.toFixed(ratio < 10 ? 2 : 1)}×` : "";
      cell.firstChild.textContent = select.value ? relative : texts.get(cell);
      cell.dataset.sort = unit ? ratio : "";
    }
    document.getElementById("relative-note").hidden = !select.value;
    const sorted = table.querySelector("[aria-sort]");
    if (sorted) sortBy(table, sorted, sorted.getAttribute("aria-sort") === "ascending");
    remember({ relativeTo: select.value });
  }
  select.addEventListener("change", show);
  select.value = chosen.relativeTo ?? "";
  if (select.value) show();
}

// A search for a digest leads to #run=DIGEST. That run then comes first, and is the one cited.
function cite(citation) {
  const wanted = location.hash.replace("#run=", "");
  const runs = [...document.querySelectorAll("[data-run]")];
  const run = runs.find((each) => each.dataset.run === wanted);
  if (run && run !== runs[0]) runs[0].before(run);
  const text = run?.dataset.citation ?? citation.textContent;
  const page = location.href.replace(/[?#].*/, "") + (run ? location.hash : "");
  citation.textContent = text.replace(/ Page <[^<>]*>\. Run /, () => ` Page <${page}>. Run `);
}

function addCopyButton(source) {
  const button = element("button", { type: "button", className: "copy", textContent: "Copy" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Plain HTTP has no clipboard, so the reader copies the selection.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  source.after(button);
}

function saveFile(name, text) {
  element("a", { download: name, href: URL.createObjectURL(new Blob([text])) }).click();
}

// From disk, a browser shows a linked JSON file and does not save it. The script beside it does.
function saveByScript(event) {
  event.preventDefault();
  document.head.append(element("script", { src: `${event.currentTarget.href}.js` }));
}

if (location.protocol === "file:") {
  for (const link of document.querySelectorAll("a[download][href$='.json']")) {
    link.addEventListener("click", saveByScript);
  }
}
document.querySelectorAll("#relative-to").forEach(offerRelativeTimes);
for (const [number, table] of document.querySelectorAll("table[data-sortable]").entries()) {
  const rows = table.tBodies[0].rows.length;
  if (rows > 1) makeSortable(table, `sort${number}`);
  if (rows >= FEWEST_ROWS_TO_FILTER) addFilter(table, `filter${number}`);
}
// A link within the page makes a new place in the history.
addEventListener("hashchange", () => remember({}));
for (const address of document.querySelectorAll("[data-address]")) {
  address.textContent = new URL(address.textContent, TOP).href;
}
for (const manifest of document.querySelectorAll("[data-json]")) {
  manifest.textContent = JSON.stringify(JSON.parse(manifest.textContent), null, 2);
}
document.querySelectorAll("#citation").forEach((citation) => {
  cite(citation);
  addEventListener("hashchange", () => cite(citation));
});
document.querySelectorAll("[data-copy]").forEach(addCopyButton);
for (const form of document.querySelectorAll("[data-scripted]")) form.hidden = false;
