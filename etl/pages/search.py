"""The search's index, as scripts, since a page that is opened from disk may load no other data."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from etl.baselines.ranking import best_first
from etl.baselines.standing import CURRENT
from etl.core.batch import Batch
from etl.core.defaults import UNVERIFIED, USABLE
from etl.core.problem_path import name_of
from etl.core.text import count, duration, printable
from etl.exports.columns import TableRow
from etl.pages import addresses, words
from etl.pages.catalogue import Catalogue, date_of
from etl.pages.publisher import Publisher
from etl.pages.timing_file import Checked
from etl.transform.gpu_names import (
    BRANDS,
    chip_key,
    gpu_key,
    gpu_words,
    gpus_named,
    short_gpu,
    with_twins,
    words_for,
)
from etl.transform.names import are_unrelated

_HEX_DIGITS = "0123456789abcdef"
_REFERENCE_DIGITS = 16
# No real card has more. Each further word would double its names.
_MOST_WORDS_OF_A_GPU = 10

_Entry = dict[str, object]


def publish_search(publisher: Publisher, checked: Checked) -> None:
    """Write the names of all pages, and the runs in small files that a search loads as needed."""
    catalogue = publisher.catalogue
    names = [*_gpus(catalogue), *_problems(catalogue), *_timing_files(catalogue, checked)]
    _write(publisher, "names", names)
    _write(publisher, "gpus", _gpu_names(catalogue))
    runs = [row for rows in catalogue.measurements.values() for row in rows]
    digests = [
        (_digits(row.stored.run_digest), addresses.measurement(key), _name_run(rows[0]))
        for key, rows in catalogue.measurements.items()
        for row in rows
    ]
    _write_by_first_digit(publisher, "digests", digests)
    keys = [(_digits(row.stored.comparison_key), _reference(row)) for row in runs]
    _write_by_first_digit(publisher, "keys", keys)
    by_host_and_mode = defaultdict(list)
    for row in runs:
        by_host_and_mode[f"{row.batch.host}/{row.batch.mode}".lower()].append(row)
    _write(publisher, "ids", list(by_host_and_mode))
    for number, rows in enumerate(by_host_and_mode.values()):
        _write(publisher, f"ids-{number}", _external_ids(rows))


def _external_ids(rows: list[TableRow]) -> list[tuple[str, str, str]]:
    """List the timings of one host and mode by problem, current ones and then newer ones first."""
    rows = sorted(
        rows, key=lambda row: (row.standing.mark == CURRENT, date_of(row.batch)), reverse=True
    )
    entries: dict[str, tuple[str, str, str]] = {}
    for row in rows:
        note = f"{row.standing.mark}, {date_of(row.batch)}"
        entries.setdefault(row.measurement, (row.stored.path, _reference(row), note))
    return list(entries.values())


def _digits(digest: str | None) -> str:
    return (digest or "").removeprefix("sha256:")


def _reference(row: TableRow) -> str:
    """Give enough of a run's digest for the search to find the run's page by."""
    return _digits(row.stored.run_digest)[:_REFERENCE_DIGITS]


def _write_by_first_digit(
    publisher: Publisher, name: str, entries: Sequence[tuple[str, ...]]
) -> None:
    for digit in _HEX_DIGITS:
        _write(publisher, f"{name}-{digit}", sorted(e for e in entries if e[0][0] == digit))


def _write(publisher: Publisher, name: str, data: object) -> None:
    script = f'searchIndex["{name}"] = {json.dumps(data, separators=(",", ":"))};\n'
    publisher.folder.write(f"search/{name}.js", script.encode())


def _name_run(row: TableRow) -> str:
    batch, problem = row.batch, words.problem_id(row.stored.path)
    return printable(f"{problem} on {batch.host}, {words.mode_name(batch.mode)}")


def _entry(kind: str, name: str, note: str, address: str, also: str) -> _Entry:
    """Describe a page. The search matches its `name`, and the words in `also`."""
    texts = {"kind": kind, "name": name, "note": note, "address": address, "also": also}
    return {key: printable(text) for key, text in texts.items()}


def _gpus(catalogue: Catalogue) -> list[_Entry]:
    entries = []
    # A name that covers several cards is the least likely to be meant.
    for gpu in sorted(catalogue.gpus, key=lambda gpu: short_gpu(gpu.name) == gpu.model):
        note = (
            f"Baseline: {gpu.best.batch.host}." if gpu.best else "No baseline of today's problems."
        )
        if gpu.namesakes:
            note = f"{gpu.description} {note}".lstrip()
        entry = _entry("GPU", short_gpu(gpu.name), note, addresses.gpu(gpu.name), "")
        entries.append(entry | {"id": addresses.gpu_id(gpu.name), "chip": chip_key(gpu.name)})
    return entries


def _gpu_names(catalogue: Catalogue) -> _Entry:
    """Answer every name that fits a GPU, so that the browser needs none of the rules."""
    known = {name for gpu in catalogue.gpus for name in gpu.names}
    twins = with_twins(known)
    # A twin that nobody has timed leads to the page of its chip.
    pages = {chip_key(gpu.name): gpu for gpu in catalogue.gpus}
    pages |= {gpu_key(gpu.name): gpu for gpu in catalogue.gpus}
    meanings = {}
    for name in sorted({name for gpu in twins for name in _names_for(gpu)}):
        named = gpus_named(name, known)
        if not any(pages[gpu_key(gpu)].best for gpu in named):
            named = gpus_named(name, twins)
        meant = (pages.get(gpu_key(gpu)) or pages[chip_key(gpu)] for gpu in named)
        meanings[name] = sorted({addresses.gpu_id(gpu.name) for gpu in meant})
    vocabulary = {"brands": sorted(BRANDS), "words": sorted(gpu_words(known))}
    return vocabulary | {"meanings": list(meanings.items())}


def _names_for(gpu: str) -> list[str]:
    """List each choice among a GPU's words, in the order of the alphabet."""
    every = sorted({*words_for(gpu), "nvidia"})
    sizes = range(1, _MOST_WORDS_OF_A_GPU + 1)
    choices = (each for size in sizes for each in combinations(every[:_MOST_WORDS_OF_A_GPU], size))
    return [" ".join(choice) for choice in (*choices, sorted(words_for(gpu)))]


def _problems(catalogue: Catalogue) -> list[_Entry]:
    entries, replaced = [], []
    best = {gpu.name: catalogue.usable_rows(gpu.best) for gpu in catalogue.gpus if gpu.best}
    for problem in catalogue.problems:
        path, short = problem.path, words.problem_id(problem.path)
        paths = sorted({path, *(row.stored.path for row in problem.timings)})
        of_others = [each for each in paths if are_unrelated(name_of(each), name_of(path))]
        names = " ".join(each for each in paths if each not in of_others)
        current = [row for row in problem.timings if row.standing.mark == CURRENT]
        charted = {addresses.gpu_id(row.stored.hardware or "") for row in current}
        note = f"{short}, {count(len(current), 'current timing')}"
        entry = _entry("Problem", words.problem_title(path), note, problem.address, names)
        times = {
            addresses.gpu_id(gpu): _describe_time(rows[path])
            for gpu, rows in best.items()
            if path in rows
        }
        entries.append(entry | {"id": short, "times": times, "charted": sorted(charted)})
        for other in of_others:
            note = f"{short} is another problem now"
            entry = _entry("Problem", words.problem_title(other), note, problem.address, other)
            replaced.append(entry | {"id": note, "times": {}, "charted": []})
    return [*entries, *replaced]


def _describe_time(row: TableRow) -> str:
    marks = [row.standing.mark] if row.standing.mark != CURRENT else []
    marks += row.judged.caution_kinds
    time = duration(row.stored.mean_ns or 0)
    return f"{time} ({', '.join(marks)})" if marks else time


def _timing_files(catalogue: Catalogue, checked: Checked) -> list[_Entry]:
    entries = []
    for batch in _as_ranked(catalogue):
        verdict, mode = checked[batch.id]["verdict"], catalogue.setup_name(batch)
        gpus = checked[batch.id]["hardware"]
        facts = (
            *map(short_gpu, gpus),
            mode,
            verdict,
            words.source_name(batch.origin),
            date_of(batch),
        )
        note = ", ".join(filter(None, facts))
        also = f"{batch.origin}:{batch.host}/{batch.mode} {mode}"
        entry = _entry("Timing file", batch.host, note, addresses.timing_file(batch), also)
        entries.append(
            entry
            | {"chips": list(map(chip_key, gpus)), "isUsable": verdict in (USABLE, UNVERIFIED)}
        )
    return entries


def _as_ranked(catalogue: Catalogue) -> list[Batch]:
    """Put baselines before other files, and eager before compiled. Then go by the ranking."""
    ranked = best_first(each for gpu in catalogue.gpus for each in gpu.candidates)
    ranked.sort(key=lambda each: (not each.serves, words.mode_order(each.file.mode)))
    places = {each.file.measurement: place for place, each in enumerate(ranked)}

    def order(batch: Batch) -> tuple[object, ...]:
        measurement = frozenset(catalogue.table.keys(batch).values())
        return places.get(measurement, len(places)), words.mode_order(batch.mode)

    return sorted(catalogue.files, key=order)
