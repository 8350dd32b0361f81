// The home page's search. The scripts under search/ fill `searchIndex` when they are loaded.
"use strict";

const searchIndex = {};
const MOST_OF_A_KIND = 8;
const SHORTEST_DIGEST = 4;
const BRANDS = ["nvidia", "tesla", "geforce", "amd", "instinct"];
// Such as 3080, a4000 and 6000ada, which are made of hex digits too.
const LIKE_A_GPU = /^[a-f]?\d{2,4}(ada|d)?$/;

const searchForm = document.getElementById("search");
const searchInput = searchForm.elements.q;
const searchStatus = document.getElementById("search-status");
const searchResults = document.getElementById("search-results");
const searchNamesakes = document.getElementById("search-namesakes");
const searchMissing = document.getElementById("search-missing");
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

function wordsOf(query) {
  const inRepository = /^.*KernelBench\/(?=level\d)/i;
  const text = query.replace(inRepository, "").replace(/\blevel\s+(?=\d)/i, "level");
  const words = text.split(/[\s-]+/).map(squeezed).filter(Boolean);
  const withoutBrands = words.filter((word) => !BRANDS.includes(word));
  return withoutBrands.length ? withoutBrands : words;
}

function withWords(entries, words) {
  if (!words.length) return [];
  const found = entries.filter((entry) => {
    const text = `${squeezed(entry.name)} ${squeezed(entry.also)}`;
    return words.every((word) => text.includes(word)) && !isOtherModel(entry, words);
  });
  const whole = words.filter((word) => !/^level\d+$/.test(word)).join("");
  const closeness = (entry) =>
    squeezed(entry.name) === whole ? 2 : Number(squeezed(entry.name).includes(whole));
  // A host may be named after its GPU, and only the GPU's page says which file to use.
  const isGpu = (entry) => entry.kind === "GPU";
  const isModel = (entry) => words.includes(squeezed(entry.model ?? ""));
  return found.sort((a, b) =>
    isGpu(a) || isGpu(b)
      ? isGpu(b) - isGpu(a) || isModel(b) - isModel(a)
      : closeness(b) - closeness(a),
  );
}

// Someone who types "a10" means neither an A100 nor its hosts, even if the site has no A10.
function isOtherModel(entry, words) {
  if (entry.kind === "Problem") return false;
  const names = entry.also.toLowerCase();
  const models = words.filter((word) => /^[a-z]\d+$/.test(word) && names.includes(word));
  return models.some((model) => !new RegExp(`${model}(?!\\d)`).test(names));
}

function findNames(entries, query) {
  const numbered = query.match(/^(?:(?:level|l)\s*(\d+)[\s/_-]+)?(\d+)$/i);
  if (numbered) {
    const [, level, number] = numbered;
    const id = new RegExp(`^level${level ?? "\\d+"}/${Number(number)}$`);
    const problems = entries.filter((entry) => id.test(entry.id));
    if (level || problems.length) return problems;
  }
  const words = wordsOf(query);
  const found = withWords(entries, words);
  const inFull = found.find((entry) => isNamedInFull(entry, query));
  if (inFull) return [inFull, ...found.filter((entry) => entry !== inFull)];
  return found.length ? found : findProblemsOnGpus(entries, words);
}

function isNamedInFull(entry, query) {
  return (entry.spellings ?? []).some((name) => squeezed(name) === squeezed(query));
}

// "softmax h100" and "h100 softmax" name a problem and a GPU.
function findProblemsOnGpus(entries, words) {
  const ofKind = (kind) => entries.filter((entry) => entry.kind === kind);
  const splits = words.flatMap((_, at) => [
    [words.slice(0, at), words.slice(at)],
    [words.slice(at), words.slice(0, at)],
  ]);
  for (const [ofProblem, ofGpu] of splits) {
    const gpus = withWords(ofKind("GPU"), ofGpu.filter((word) => word !== "on"));
    const found = withWords(ofKind("Problem"), ofProblem).flatMap((problem) =>
      gpus.map((gpu) => ({
        kind: "Problem",
        name: `${problem.name} on ${gpu.name}`,
        note: `${problem.id}, ${problem.times[gpu.id] ?? "no baseline"} in eager PyTorch`,
        address: problem.address + (problem.times[gpu.id] ? `#${gpu.id}` : ""),
      })),
    );
    if (found.length) return found;
  }
  return [];
}

// A digest may be whole, or cut short as in "sha256:1a2b3c…" and "1a2b3c…9f0e".
async function findDigests(query) {
  const text = query.toLowerCase();
  const [, start, end] = text.match(/^(?:sha256:)?([0-9a-f]+)\s*(?:(?:…|\.{2,})([0-9a-f]*))?$/) ?? [];
  if (!start || start.length < SHORTEST_DIGEST || LIKE_A_GPU.test(text)) return [];
  const fits = ([digest]) => digest.startsWith(start) && digest.endsWith(end ?? "");
  const runs = (await load(`digests-${start[0]}`)).filter(fits);
  const keys = (await load(`keys-${start[0]}`)).filter(fits);
  return [
    ...runs.map(([digest, address, name]) => ({
      kind: "Run",
      name,
      address: `${address}#run=${digest}`,
      note: digest.slice(0, 16),
    })),
    ...(await Promise.all(
      keys.map(([key, reference]) => runOf(reference, `comparison key ${key.slice(0, 16)}`)),
    )),
  ];
}

// The other indexes refer to a run by the start of its digest.
async function runOf(reference, note) {
  const runs = await load(`digests-${reference[0]}`);
  const [, address, name] = runs.find(([digest]) => digest.startsWith(reference));
  return { kind: "Run", name, address, note };
}

// An external id is HOST/MODE/LEVEL/PROBLEM.
async function findExternalId(query) {
  const [, file, problem] = query.toLowerCase().match(/^(.+\/.+)\/(level[^/]*\/.+)$/) ?? [];
  const number = file ? (await load("ids")).indexOf(file) : -1;
  if (number < 0) return [];
  const names = [problem, `${problem}.py`];
  const runs = (await load(`ids-${number}`)).filter(([path]) => names.includes(path.toLowerCase()));
  return Promise.all(runs.map(([, reference, note]) => runOf(reference, note)));
}

// Several cards share a name such as H100, and the search must not choose among them.
function hasNamesakes(found, query) {
  const [first, ...others] = found;
  if (!first?.model || isNamedInFull(first, query)) return false;
  return others.some((entry) => entry.model === first.model);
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
  const address = query ? `?q=${encodeURIComponent(query)}` : location.pathname;
  history.replaceState(history.state, "", address);
  searchNamesakes.hidden = searchMissing.hidden = true;
  if (!query) return showMessage("");
  let found;
  try {
    found = [
      ...(await findExternalId(query)),
      ...findNames(await load("names"), query),
      ...(await findDigests(query)),
    ];
  } catch {
    return showMessage("The search's index could not be loaded. Try again.");
  }
  if (query !== searchInput.value.trim()) return;
  searchNamesakes.hidden = !hasNamesakes(found, query);
  searchMissing.hidden = found.length > 0;
  if (found.length) return showResults(found, firstOfEachKind(found));
  showMessage(
    `Nothing matches “${query}”. Try a problem such as relu or level1/19, a GPU such as 4090, ` +
      "a host, an external id, or the start of a run digest or a comparison key.",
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
  const first = searchResults.querySelector("a");
  if (searchNamesakes.hidden) first?.click();
  else first.focus();
});

searchInput.value = new URLSearchParams(location.search).get("q") ?? searchInput.value;
if (searchInput.value) {
  searchInput.focus();
  search();
}
