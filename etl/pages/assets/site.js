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

// Writes "Level 1 19", "l1 19" and "KernelBench/level1/19" as "level1/19", and "24 GB" as "24gb".
// "l4 19" stays, since the L4 is a GPU.
function tidied(text) {
  return text
    .toLowerCase()
    .replace(/\S*kernelbench\/(?=level\d)|\.py\b|(?<=\d) (?=gb\b)/g, "")
    .replace(/\bl(?!4\s)(?=\d[\s/-]\d{1,3}(?![a-z\d]))|\blevel[\s_-]+(?=\d)/g, "level")
    .replace(/\b(level\d+)[\s,/_-]+(?:problem\s*)?0*(\d{1,3})(?![a-z\d])/g, "$1/$2");
}

// Words end where `name_words` in gpu_names.py ends them, but an id, a date or a decimal is one.
function wordsOf(text) {
  const parted = text.toLowerCase().replace(/(?<=rtx|gtx|sxm)(?=\d)|(?<=\d{4})(?=[a-z])/g, " ");
  return parted.match(/level\d+\/\d+|20\d\d(-\d\d\b)+|\d+(\.\d+)+|[\p{L}\p{N}]+/gu) ?? [];
}

function patternOf(word, at, words) {
  // Words that are typed apart may be written as one: "vgg 19" is in "vgg19".
  const [previous, next] = [words[at - 1], words[at + 1]].map((each) => each?.match(/^\p{L}+$/u));
  const start = `(?<=^|[ /]|${previous ?? " "})`;
  const literal = word.replaceAll(".", "\\.");
  // A number or a model is a whole word: "19" is not in "119", and "l4" is not in "l40s".
  const isNumber = /^[a-z]{0,2}[\d.-]+$/.test(word) && !/^v\d$/.test(word);
  // So is the letter that makes a 4090 a 4090 D.
  const isWhole = isNumber || (word.length === 1 && /^\d{4}$/.test(words[at - 1]));
  if (isWhole) return new RegExp(`${start}${literal}(?=$|[ -]|${next ?? " "})`);
  // "relu" is in "leakyrelu" and "maxpool" in "max pooling", but "d" only starts a word.
  const inside = /^\D{1,2}$/.test(word) ? "" : `|${literal}`;
  const end = /\d$/.test(word) ? "(?!\\d)" : "";
  return new RegExp(`(${start}${[...word].join(" ?")}${inside})${end}`);
}

// The search and the filters both ask whether a text has every word of a query.
function matcherOf(query) {
  const patterns = wordsOf(tidied(query)).map(patternOf);
  return (text) => {
    const spaced = wordsOf(text).join(" ");
    return patterns.every((pattern) => pattern.test(spaced));
  };
}

function addFilter(table, name) {
  const rows = [...table.tBodies[0].rows];
  const input = element("input", { type: "search", placeholder: "Filter these rows" });
  input.autocomplete = "off";
  const status = element("span", { className: "quiet" });
  input.setAttribute("aria-label", input.placeholder);
  status.setAttribute("role", "status");
  function filter() {
    // The tables name a GPU without its brand.
    const matches = matcherOf(input.value.replace(/\b(nvidia|geforce|tesla) /gi, ""));
    for (const row of rows) {
      row.hidden = !matches([...row.cells].map((cell) => cell.textContent).join(" "));
    }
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

// A citation or a search leads to #run=DIGEST. That run then comes first, and is the one cited.
function cite(citation) {
  const wanted = location.hash.replace("#run=", "");
  const runs = [...document.querySelectorAll("[data-run]")];
  const run = runs.find((each) => each.dataset.run === wanted);
  if (run && run !== runs[0]) runs[0].before(run);
  const text = run?.dataset.citation ?? citation.textContent;
  const page = location.href.replace(/[?#].*/, "");
  citation.textContent = text.replace(/ Page <[^<>#]*(?=#run=\w+>\. Run )/, () => ` Page <${page}`);
}

// The home page has the search itself.
function addSearchBox() {
  const form = element("form", { action: new URL("index.html", TOP), role: "search" });
  form.append(element("input", { type: "search", name: "q", placeholder: "Search" }));
  form.firstChild.setAttribute("aria-label", "Search");
  document.querySelector("header").append(form);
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
if (!document.getElementById("search")) addSearchBox();
for (const form of document.querySelectorAll("[data-scripted]")) form.hidden = false;
