// The home page's search. The scripts under search/ fill `searchIndex` when they are loaded.
"use strict";

const searchIndex = {};
const MOST_OF_A_KIND = 8;
const SHORTEST_DIGEST = 4;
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

function plainWords(text) {
  return wordsOf(text).flatMap((word) => word.split(/[/.-]/));
}

// Looks up what `kbetl baseline` makes of a name. Any brand says only that the name is whole.
function gpusNamed(name, entries, { brands, meanings }) {
  const lookUp = (words) => new Map(meanings).get([...new Set(words)].sort().join(" "));
  const words = plainWords(name);
  const model = words.filter((word) => !brands.includes(word));
  const ids = lookUp(words) ?? (model.length ? lookUp([...model, "nvidia"]) : null) ?? [];
  return entries.filter((entry) => ids.includes(entry.id));
}

// Parts "softmax h100 pcie" into a GPU's name and the rest. "max" and "4" are left to problems.
function partQuery(query, problems, gpuWords) {
  const ofProblems = new Set(problems.flatMap((problem) => plainWords(problem.also)));
  const parts = query.split(/\s+/).filter((part) => plainWords(part).length);
  function isOfGpu(part, at) {
    // "v2" goes with the word before it: "5090 d v2", but "mobilenet v2".
    if (at && /^v\d$/.test(part) && !isOfGpu(parts[at - 1], at - 1)) return false;
    return !ofProblems.has(part) && plainWords(part).every((word) => gpuWords.includes(word));
  }
  const rest = parts.filter((part, at) => !isOfGpu(part, at) && !/^(on|baselines?)$/.test(part));
  return [parts.filter(isOfGpu).join(" "), rest.join(" ")];
}

function matching(entries, query) {
  const words = wordsOf(query);
  if (!words.length) return [];
  const matches = matcherOf(query);
  const phrase = words.filter((word) => !/^level\d|^\d+$/.test(word)).join("");
  const closeness = (entry) => {
    const name = wordsOf(entry.name).join("");
    return (name === phrase) + name.includes(phrase);
  };
  const found = entries.filter((entry) => matches(`${entry.name} ${entry.also}`));
  return found.sort((a, b) => closeness(b) - closeness(a));
}

function problemOn(problem, gpu) {
  return {
    kind: "Problem",
    name: `${problem.name} on ${gpu.name}`,
    note: `${problem.id}, ${problem.times[gpu.id] ?? "no baseline"} in eager PyTorch`,
    address: problem.address + (problem.charted.includes(gpu.id) ? `#${gpu.id}` : ""),
  };
}

function findNames(query, entries, gpuNames) {
  const problems = entries.filter((entry) => entry.kind === "Problem");
  const files = entries.filter((entry) => entry.kind === "Timing file");
  const [gpuName, rest] = partQuery(query, problems, gpuNames.words);
  const byWords = matching([...problems, ...files], query);
  // A problem's page has every mode.
  const ofProblem = rest.replace(/\b(eager|compiled?)\b/g, "").trim();
  const itsProblems = matching(problems, ofProblem);
  const whole = gpusNamed(query, entries, gpuNames);
  if (!gpuName) return { found: [...(byWords.length ? byWords : itsProblems), ...whole] };

  const gpus = whole.length ? whole : gpusNamed(gpuName, entries, gpuNames);
  const chips = new Set(gpus.map((gpu) => gpu.chip));
  const itsFiles = files.filter((file) => file.chips.some((chip) => chips.has(chip)));
  const namedFiles = matching(itsFiles, rest);
  // A GPU's page says why it has no baseline of a mode.
  const lacksMode = !ofProblem && !namedFiles.some((file) => file.isUsable);
  const found =
    whole.length || !rest
      ? [...gpus, ...itsFiles]
      : [
          ...itsProblems.flatMap((problem) => gpus.map((gpu) => problemOn(problem, gpu))),
          ...(lacksMode ? gpus : []),
          ...namedFiles,
        ];
  if (found.length) return { found, hasNamesakes: chips.size > 1 };
  // A host may be named after one card, and have timed another.
  const isNamed = matcherOf(gpuName);
  const others = byWords.filter((entry) => entry.kind === "Problem" || isNamed(entry.name));
  return { found: others, lacksGpu: others[0]?.kind === "Timing file" };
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
  let names, found;
  try {
    names = findNames(tidied(query), await load("names"), await load("gpus"));
    found = [...(await findExternalId(query)), ...names.found, ...(await findDigests(query))];
  } catch {
    return showMessage("The search's index could not be loaded. Try again.");
  }
  if (query !== searchInput.value.trim()) return;
  searchNamesakes.hidden = !names.hasNamesakes;
  searchMissing.hidden = found.length > 0 && !names.lacksGpu;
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
  // The search must not choose a card for the visitor.
  if (searchNamesakes.hidden && searchMissing.hidden) first?.click();
  else first?.focus();
});

searchInput.value = new URLSearchParams(location.search).get("q") ?? searchInput.value;
if (searchInput.value) {
  searchInput.focus();
  search();
}
