// Sorting, filtering, copying and saving. Every page reads without this script.
"use strict";

const FEWEST_ROWS_TO_FILTER = 12;
const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function compareCells(a, b) {
  if ("sort" in a.dataset) return a.dataset.sort - b.dataset.sort;
  return inNaturalOrder(a.textContent, b.textContent);
}

function sortBy(table, heading) {
  const isAscending = heading.getAttribute("aria-sort") !== "ascending";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
  const direction = isAscending ? 1 : -1;
  const cell = (row) => row.cells[heading.cellIndex];
  const isEmpty = (row) => cell(row).textContent === "";
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => isEmpty(a) - isEmpty(b) || direction * compareCells(cell(a), cell(b)));
  table.tBodies[0].append(...rows);
}

function makeSortable(table) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = element("button", { type: "button", textContent: heading.textContent });
    button.addEventListener("click", () => sortBy(table, heading));
    heading.replaceChildren(button);
  }
}

function addFilter(table) {
  const rows = [...table.tBodies[0].rows];
  const input = element("input", { type: "search", placeholder: "Filter these rows" });
  const status = element("span", { className: "quiet" });
  input.setAttribute("aria-label", input.placeholder);
  status.setAttribute("role", "status");
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      row.hidden = !words.every((word) => text.includes(word));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    status.textContent = shown ? `${shown} of ${rows.length} rows` : "No row matches.";
  });
  const bar = element("p", { className: "filter" });
  bar.append(input, status);
  table.parentElement.before(bar);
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
for (const table of document.querySelectorAll("table[data-sortable]")) {
  const rows = table.tBodies[0].rows.length;
  if (rows > 1) makeSortable(table);
  if (rows >= FEWEST_ROWS_TO_FILTER) addFilter(table);
}
document.querySelectorAll("[data-copy]").forEach(addCopyButton);
for (const form of document.querySelectorAll("[data-scripted]")) form.hidden = false;
