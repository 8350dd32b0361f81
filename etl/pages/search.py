"""The search's index, as scripts, since a page that is opened from disk may load no other data."""

import json
from collections import defaultdict

from etl.core.text import count, printable
from etl.pages import addresses, words
from etl.pages.catalogue import Catalogue, date_of
from etl.pages.publisher import Publisher
from etl.pages.timing_file import Checked
from etl.provenance.standing import CURRENT
from etl.store.columns import TableRow
from etl.transform.gpu_names import short_gpu

_HEX_DIGITS = "0123456789abcdef"

_Entry = dict[str, str]


def publish_search(publisher: Publisher, checked: Checked) -> None:
    """Write the names of all pages, and the run digests in a file for each first digit."""
    catalogue = publisher.catalogue
    names = [*_gpus(catalogue), *_problems(catalogue), *_timing_files(catalogue, checked)]
    _write(publisher, "names", names)
    digests = defaultdict(list)
    for key, rows in catalogue.measurements.items():
        for row in rows:
            digest = (row.stored.run_digest or "").removeprefix("sha256:")
            digests[digest[0]].append([digest, addresses.measurement(key), _name_run(rows[0])])
    for digit in _HEX_DIGITS:
        _write(publisher, f"digests-{digit}", sorted(digests[digit]))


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
    for gpu in catalogue.gpus:
        note = f"baseline: {gpu.best.batch.host}" if gpu.best else "no baseline of today's problems"
        name = short_gpu(gpu.name)
        entries.append(_entry("GPU", name, note, addresses.gpu(gpu.name), gpu.name))
    return entries


def _problems(catalogue: Catalogue) -> list[_Entry]:
    entries = []
    for problem in catalogue.problems:
        path, short = problem.path, words.problem_id(problem.path)
        names = " ".join(sorted({path, *(row.stored.path for row in problem.timings)}))
        current = sum(row.standing.mark == CURRENT for row in problem.timings)
        note = f"{short}, {count(current, 'current timing')}"
        entry = _entry("Problem", words.problem_title(path), note, problem.address, names)
        entries.append(entry | {"id": short})
    return entries


def _timing_files(catalogue: Catalogue, checked: Checked) -> list[_Entry]:
    entries = []
    newest_first = sorted(catalogue.files, key=date_of, reverse=True)
    for batch in sorted(newest_first, key=lambda batch: words.mode_order(batch.mode)):
        verdict, mode = checked[batch.id]["verdict"], catalogue.setup_name(batch)
        facts = mode, verdict, words.source_name(batch.origin), date_of(batch)
        note = ", ".join(filter(None, facts))
        also = f"{batch.origin}:{batch.host}/{batch.mode} {mode}"
        entries.append(_entry("Timing file", batch.host, note, addresses.timing_file(batch), also))
    return entries
