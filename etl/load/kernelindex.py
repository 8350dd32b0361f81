"""Cuts runs into submissions that KernelIndex accepts, each whole by itself, in a folder."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import orjson

from etl.core.files import output_file, writing
from etl.core.models import StoredRow
from etl.load.export import SUBMISSION_BYTES, Chosen, Pooling
from etl.load.store import Store

# Runs of one operation share most of their bytes, but only this many batches are held at once.
_BATCHES_AT_ONCE = 12
_NAME_LENGTH = 100
_LISTS = "projects", "operations", "workloads", "implementations", "runs"
_EMPTY_BYTES = len(orjson.dumps({name: [] for name in _LISTS})) + 1
_PART_NAME = r"kbetl-([0-9a-f]{16})\.yaml"
# JSON allows these in a string, and YAML forbids them or takes them for the end of a line.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Run(NamedTuple):
    """A run and all that it refers to, as items of a submission's five lists."""

    project: bytes
    operation: bytes
    workload: bytes
    implementation: bytes
    record: bytes


def runs(store: Store, chosen: Chosen, pooling: Pooling) -> Iterator[Run]:
    """Pass the batches of one commit together, so that their operations are."""
    for _, batches in groupby(chosen, key=lambda pair: pair[0].commit):
        while group := list(islice(batches, _BATCHES_AT_ONCE)):
            found: set[Run] = set()
            for batch, rows in group:
                found.update(_runs_of(store.canonical_manifests(batch), rows))
                for row in rows:
                    pooling.add(batch, row)
            yield from sorted(found)


def parts(runs: Iterable[Run]) -> Iterator[bytes]:
    lists: list[dict[bytes, None]] = [{} for _ in _LISTS]
    size = _EMPTY_BYTES
    for run in runs:
        if size + _added_bytes(lists, run) > SUBMISSION_BYTES and any(lists):
            yield _document(lists)
            lists, size = [{} for _ in _LISTS], _EMPTY_BYTES
        size += _added_bytes(lists, run)
        for items, item in zip(lists, run, strict=True):
            items[item] = None
    if any(lists):
        yield _document(lists)


def write_parts(folder: Path, documents: Iterable[bytes]) -> tuple[list[str], list[str]]:
    """The parts' names, and warnings. A part is named by its bytes, which marks it as ours."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        alike = {path.name for path in folder.iterdir() if re.fullmatch(_PART_NAME, path.name)}
        earlier = {name for name in alike if _is_part(folder / name)}
        written: set[str] = set()
        try:
            for document in documents:
                name = _name(document)
                if name in alike - earlier:
                    raise FileExistsError(0, f"{name} was edited; move it away")
                with output_file(folder / name) as file:
                    file.write(document)
                written.add(name)
        except BaseException:
            _delete(folder, written - earlier)
            raise
        _delete(folder, earlier - written)
    edited = [
        f"{folder / name} is no part as kbetl wrote it, so it stays" for name in alike - earlier
    ]
    return sorted(written), sorted(edited)


def _runs_of(manifests: dict[str, bytes], rows: Iterable[StoredRow]) -> Iterator[Run]:
    project = next((m for m in manifests.values() if b'"kind":"SoftwareProject"' in m[:80]), b"")
    for row in rows:
        run = manifests[row.run_digest or ""]
        spec = orjson.loads(run)["spec"]
        workload = manifests[spec["workloadDigest"]]
        digest = orjson.loads(workload)["spec"]["operationSpecDigest"]
        implementation = manifests[spec["implementationDigest"]]
        setting = manifests[spec["protocolDigest"]], manifests[spec["environmentDigest"]]
        items = (
            project,
            _named_by_digest(manifests[digest], digest),
            workload,
            b'{"manifest":%s,"projectSlug":"pytorch"}' % implementation,
            b'{"run":%s,"protocol":%s,"environment":%s}' % (run, *setting),
        )
        yield Run(*map(_as_yaml, items))


def _named_by_digest(operation: bytes, digest: str) -> bytes:
    """KernelIndex gives an operation's name to one digest, and ours differ with each commit."""
    manifest = orjson.loads(operation)
    ending = "-" + digest.removeprefix("sha256:")[:8]
    start = manifest["metadata"]["name"][: _NAME_LENGTH - len(ending)].rstrip("-")
    manifest["metadata"]["name"] = start + ending
    return bytes(memoryview(orjson.dumps(manifest)))


def _as_yaml(json: bytes) -> bytes:
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.decode()).encode()


def _added_bytes(lists: list[dict[bytes, None]], run: Run) -> int:
    return sum(len(item) + 1 for items, item in zip(lists, run, strict=True) if item not in items)


def _document(lists: list[dict[bytes, None]]) -> bytes:
    fragments = (list(map(orjson.Fragment, items)) for items in lists)
    return orjson.dumps(dict(zip(_LISTS, fragments, strict=True))) + b"\n"


def _name(document: bytes) -> str:
    return f"kbetl-{hashlib.sha256(document).hexdigest()[:16]}.yaml"


def _is_part(path: Path) -> bool:
    # git may have converted its one line end.
    return path.is_file() and _name(path.read_bytes().replace(b"\r\n", b"\n")) == path.name


def _delete(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
