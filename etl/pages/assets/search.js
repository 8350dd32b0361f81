// The home page's search. The scripts under search/ fill `searchIndex` when they are loaded.
"use strict";

const searchIndex = {};
const MOST_OF_A_KIND = 8;
const SHORTEST_DIGEST = 4;

const searchForm = document.getElementById("search");
const searchInput = searchForm.elements.q;
const searchStatus = document.getElementById("search-status");
const searchResults = document.getElementById("search-results");
const loading = {};

function load(name) {
  loading[name] ??= new Promise((resolve, reject) => {
    const script = element("script", { src: `search/${name}.js` });
    script.onload = () => resolve(searchIndex[name]);
    script.onerror = () => {
      delete loading[name];
      reject();
    };
    document.head.append(script);
  });
  return loading[name];
}

// "RTX 4090", "rtx4090" and "rtx_4090" are one name.
function squeezed(text) {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

function findNames(entries, query) {
  const numbered = query.match(/^(?:(?:level|l)\s*(\d+)[\s/_-]+)?(\d+)$/i);
  if (numbered) {
    const [, level, number] = numbered;
    const id = new RegExp(`^level${level ?? "\\d+"}/${Number(number)}$`);
    const problems = entries.filter((entry) => id.test(entry.id));
    if (level || problems.length) return problems;
  }
  const inRepository = /^.*KernelBench\/(?=level\d)/i;
  const words = query.replace(inRepository, "").split(/[\s-]+/).map(squeezed).filter(Boolean);
  if (!words.length) return [];
  const found = entries.filter((entry) => {
    const text = `${squeezed(entry.name)} ${squeezed(entry.also)}`;
    return words.every((word) => text.includes(word));
  });
  const whole = words.join("");
  const closeness = (entry) =>
    squeezed(entry.name) === whole ? 2 : Number(squeezed(entry.name).includes(whole));
  // A host may be named after its GPU, and only the GPU's page says which file to use.
  const isGpu = (entry) => entry.kind === "GPU";
  return found.sort((a, b) => isGpu(b) - isGpu(a) || closeness(b) - closeness(a));
}

async function findDigests(query) {
  const start = query.toLowerCase().replace(/^sha256:/, "");
  if (start.length < SHORTEST_DIGEST || !/^[0-9a-f]+$/.test(start)) return [];
  const runs = await load(`digests-${start[0]}`);
  return runs
    .filter(([digest]) => digest.startsWith(start))
    .map(([digest, address, name]) => ({ kind: "Run", name, address, note: digest.slice(0, 16) }));
}

function listItem(entry) {
  const link = element("a", { href: entry.address });
  link.append(
    element("span", { className: "kind", textContent: entry.kind }),
    element("b", { textContent: entry.name }),
    element("span", { className: "quiet", textContent: entry.note }),
  );
  const item = element("li");
  item.append(link);
  return item;
}

function firstOfEachKind(entries) {
  const counts = {};
  return entries.filter((entry) => {
    counts[entry.kind] = (counts[entry.kind] ?? 0) + 1;
    return counts[entry.kind] <= MOST_OF_A_KIND;
  });
}

function showResults(found, shown) {
  searchResults.replaceChildren(...shown.map(listItem));
  searchStatus.textContent = found.length === 1 ? "1 match" : `${found.length} matches`;
  if (shown.length < found.length) {
    const more = element("button", { type: "button", className: "copy", textContent: "Show all" });
    more.addEventListener("click", () => {
      showResults(found, found);
      searchResults.querySelector("a").focus();
    });
    searchStatus.append(" ", more);
  }
}

function showMessage(text) {
  searchResults.replaceChildren();
  searchStatus.textContent = text;
}

async function search() {
  const query = searchInput.value.trim();
  history.replaceState(null, "", query ? `?q=${encodeURIComponent(query)}` : location.pathname);
  if (!query) return showMessage("");
  let found;
  try {
    found = [...findNames(await load("names"), query), ...(await findDigests(query))];
  } catch {
    return showMessage("The search's index could not be loaded. Try again.");
  }
  if (query !== searchInput.value.trim()) return;
  if (found.length) return showResults(found, firstOfEachKind(found));
  showMessage(
    `Nothing matches “${query}”. Try a problem such as relu or level1/19, a GPU such as 4090, ` +
      `a host, or at least ${SHORTEST_DIGEST} digits of a run digest.`,
  );
}

function moveFocus(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [searchInput, ...searchResults.querySelectorAll("a")];
  stops[stops.indexOf(document.activeElement) + step]?.focus();
}

searchInput.addEventListener("input", search);
searchForm.addEventListener("keydown", moveFocus);
searchForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  await search();
  searchResults.querySelector("a")?.click();
});

searchInput.value = new URLSearchParams(location.search).get("q") ?? searchInput.value;
if (searchInput.value) {
  searchInput.focus();
  search();
}
