"""Cuts runs into submissions that KernelIndex accepts, each whole by itself, in a folder."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path

import orjson

from etl.core.files import output_file, writing
from etl.core.rows import StoredRow
from etl.exports.submission import SUBMISSION_BYTES, ExportCaveats, SelectedRows
from etl.store.store import Store

# Runs of one operation share most of their bytes, but only this many batches are held at once.
_BATCHES_AT_ONCE = 12
_NAME_LENGTH = 100
_LISTS = "projects", "operations", "workloads", "implementations", "runs"
_EMPTY_BYTES = len(orjson.dumps({name: [] for name in _LISTS})) + 1
_OWN_NAME = re.compile(r"kbetl-([0-9a-f]{16}\.yaml|[0-9a-f]{64}\.py)")
# JSON allows these in a string, and YAML forbids them or takes them for the end of a line.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


RunItems = tuple[bytes, ...]
"""A run and all that it refers to: one item for each of a submission's five lists."""


def runs(
    store: Store, chosen: SelectedRows, caveats: ExportCaveats, modules: set[bytes]
) -> Iterator[RunItems]:
    """Yield the chosen runs, with those of one operation together.

    Each run is counted in `caveats`, and its module's bytes are added to `modules`.
    The batches of one commit must follow each other in `chosen`.
    """
    for _, batches in groupby(chosen, key=lambda pair: pair[0].commit):
        while group := list(islice(batches, _BATCHES_AT_ONCE)):
            group_runs: set[RunItems] = set()
            for batch, rows in group:
                stored_modules = store.modules(batch)
                for row, operation_digest, items in _runs_of(
                    store.canonical_manifests(batch), rows
                ):
                    group_runs.add(items)
                    caveats.add(batch, row, operation_digest)
                    modules.add(stored_modules[row.path].data or b"")
            yield from sorted(group_runs)


def parts(runs: Iterable[RunItems]) -> Iterator[bytes]:
    """Pack runs, in their order, into submissions within KernelIndex's size limit."""
    part: list[RunItems] = []
    held: set[bytes] = set()
    size = _EMPTY_BYTES
    for run in runs:
        if part and size + _added_bytes(run, held) > SUBMISSION_BYTES:
            yield _submission(part)
            part, held, size = [], set(), _EMPTY_BYTES
        size += _added_bytes(run, held)
        held.update(run)
        part.append(run)
    if part:
        yield _submission(part)


def write_folder(
    folder: Path, documents: Iterable[bytes], modules: Iterable[bytes]
) -> tuple[list[str], list[str]]:
    """Replace the parts and modules of an earlier export. `modules` is read after `documents`.

    Each file is named by a hash of its bytes. A file that no longer fits its name has been edited,
    and is neither overwritten nor deleted. A failure takes back the files that were added.
    Returns the names of the parts, and warnings about the folder.
    """
    by_suffix = {".yaml": documents, ".py": modules}
    named = ((_name(data, suffix), data) for suffix in by_suffix for data in by_suffix[suffix])
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        existing = {path.name for path in folder.iterdir() if _OWN_NAME.fullmatch(path.name)}
        unedited = {name for name in existing if _is_unedited(folder / name)}
        edited = existing - unedited
        written: set[str] = set()
        try:
            for name, data in named:
                if name in edited:
                    raise FileExistsError(
                        0, f"{name} was edited. Move that file out of the folder."
                    )
                with output_file(folder / name) as file:
                    file.write(data)
                written.add(name)
        except BaseException:
            _delete(folder, written - unedited)
            raise
        _delete(folder, unedited - written)
    warnings = [
        f"{folder / name} was edited or is not from kbetl, so the file stays." for name in edited
    ]
    return sorted(name for name in written if name.endswith(".yaml")), sorted(warnings)


def _added_bytes(run: RunItems, held: set[bytes]) -> int:
    """Count the bytes of the run's items that a part lacks, with a comma for each."""
    return sum(len(item) + 1 for item in run if item not in held)


def _submission(runs: list[RunItems]) -> bytes:
    """Write a submission, in which an item that several runs share stands once."""
    document = {}
    for name, items in zip(_LISTS, zip(*runs, strict=True), strict=True):
        document[name] = [orjson.Fragment(item) for item in dict.fromkeys(items)]
    return orjson.dumps(document) + b"\n"


def _runs_of(
    manifests: dict[str, bytes], rows: Iterable[StoredRow]
) -> Iterator[tuple[StoredRow, str, RunItems]]:
    """Yield each row with its operation's digest and with all that its run refers to."""
    # Canonical JSON has `kind` right after `apiVersion`.
    projects = (each for each in manifests.values() if b'"kind":"SoftwareProject"' in each[:80])
    project = next(projects, b"")
    for row in rows:
        run = manifests[row.run_digest or ""]
        spec = orjson.loads(run)["spec"]
        workload = manifests[spec["workloadDigest"]]
        operation_digest = orjson.loads(workload)["spec"]["operationSpecDigest"]
        operation = _with_unique_name(manifests[operation_digest], operation_digest)
        implementation_digest = spec["implementationDigest"]
        implementation = _with_unique_name(manifests[implementation_digest], implementation_digest)
        protocol = manifests[spec["protocolDigest"]]
        environment = manifests[spec["environmentDigest"]]
        record = b'{"run":%s,"protocol":%s,"environment":%s}' % (run, protocol, environment)
        in_project = b'{"manifest":%s,"projectSlug":"pytorch"}' % implementation
        items = project, operation, workload, in_project, record
        yield row, operation_digest, tuple(map(_escape_for_yaml, items))


def _with_unique_name(canonical: bytes, digest: str) -> bytes:
    """End a manifest's name in the start of its digest, which is another at each commit.

    KernelIndex refuses an operation whose name is taken. An implementation whose name is taken
    would replace the earlier one on that name's page.
    """
    manifest = orjson.loads(canonical)
    ending = "-" + digest.removeprefix("sha256:")[:8]
    start = manifest["metadata"]["name"][: _NAME_LENGTH - len(ending)].rstrip("-")
    manifest["metadata"]["name"] = start + ending
    # orjson's result keeps a larger buffer than it needs, and a copy does not.
    return bytes(memoryview(orjson.dumps(manifest)))


def _escape_for_yaml(json: bytes) -> bytes:
    """Escape the characters that keep JSON from also being YAML."""
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.decode()).encode()


def _name(data: bytes, suffix: str) -> str:
    """Name a file by its hash. A module's is whole, as its `source.contentDigest` is."""
    digits = hashlib.sha256(data).hexdigest()
    return f"kbetl-{digits if suffix == '.py' else digits[:16]}{suffix}"


def _is_unedited(path: Path) -> bool:
    """Tell whether a part or a module still has the bytes that its name was made from."""
    if not path.is_file():
        return False
    data = path.read_bytes()
    # git may have converted the file's line ends.
    return path.name in (_name(data, path.suffix), _name(data.replace(b"\r\n", b"\n"), path.suffix))


def _delete(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
