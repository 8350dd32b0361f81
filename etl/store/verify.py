"""Checks a store against itself, offline."""

from collections import defaultdict
from collections.abc import Iterator

from etl.core.batch import Batch
from etl.core.binding import Modules
from etl.core.canonical import comparison_key, has_blob_id, manifest_digest, sha256
from etl.core.limits import EXACT_INTEGER
from etl.core.models import PASSED, Json
from etl.core.rows import StoredRow
from etl.store import layout
from etl.store.store import Store

_OTHER_BLOB = "does not match its blob id (git's checksum)."


def faults(store: Store) -> tuple[list[str], int]:
    """List what is wrong with the files and inside the whole ones, and count the rows checked."""
    if store.index_damage:
        return [f"{store.path / layout.INDEX} {store.index_damage}"], 0
    damage: dict[str, str] = {}
    for today in store.todays.values():
        damage |= store.damage_in(today.files)
    damage |= store.damaged_source_records()
    whole = []
    for batch in store.batches.values():
        damaged = store.damaged_files(batch)
        damage |= damaged
        if not damaged:
            whole.append(batch)
    if damage:
        store.require_unchanged()
    problems = [f"{store.path / path} {what}" for path, what in sorted(damage.items())]
    inside = (f"{store.path / path}: {what}" for path, what in _inside_batches(store, whole))
    problems += dict.fromkeys(inside)
    rows = sum(sum(batch.counts.values()) - batch.counts["stale"] for batch in whole)
    return problems, rows


def _inside_batches(store: Store, batches: list[Batch]) -> Iterator[tuple[str, str]]:
    """Yield each faulty file with its fault, reading the modules of each tree once."""
    by_tree = defaultdict(list)
    for batch in batches:
        by_tree[batch.tree.modules_id].append(batch)
    for modules_id, sharing in by_tree.items():
        modules = store.modules(sharing[0])
        yield from _altered_modules(modules_id, modules)
        digests = {path: sha256(module.data or b"") for path, module in modules.items()}
        for batch in sharing:
            if batch.binding.timed_modules_id:
                timed = store.timed_modules(batch)
                yield from _altered_modules(batch.binding.timed_modules_id, timed)
            yield from _inside(store, batch, digests)


def _altered_modules(modules_id: str, modules: Modules) -> Iterator[tuple[str, str]]:
    for path, module in modules.items():
        if module.data is not None and not has_blob_id(module.data, module.id):
            yield layout.modules_file(modules_id), f"{path} {_OTHER_BLOB}"


def _inside(store: Store, batch: Batch, modules: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Check a batch's files against each other. `modules` has each module's digest."""
    if not has_blob_id(store.timing(batch), batch.timing_file.blob):
        yield layout.file_of(batch, layout.TIMING), f"The file {_OTHER_BLOB}"

    manifests, place = store.manifests(batch), layout.file_of(batch, layout.MANIFESTS)
    for digest, manifest in manifests.items():
        name = manifest["metadata"]["name"]
        if manifest_digest(manifest, _floats(manifest["spec"])) != digest:
            yield place, f"{name} does not match its digest."
        for kind, target in _references(manifest):
            if manifests.get(target, {}).get("kind") != kind:
                yield place, f"{name} refers to a missing {kind}, {target}."

    rows, place = store.rows(batch), layout.file_of(batch, layout.ROWS)
    for row in rows:
        if row.status == PASSED and not _agrees_with_run(row, manifests, modules.get(row.path)):
            yield place, f"{row.path} disagrees with its run or its module."
    runs = sum(manifest["kind"] == "BenchmarkRun" for manifest in manifests.values())
    passed = sum(row.status == PASSED for row in rows)
    if runs != passed or passed != batch.counts[PASSED]:
        yield place, "The passed rows, the runs and the index's count differ in number."


def _floats(spec: Json) -> list[float]:
    """List the only numbers that the format lets have a fraction."""
    scalars = spec.get("scalars", {}).values()
    for scalar in scalars:
        # A large whole float reads back as an integer, which canonical JSON would refuse.
        if abs(scalar["value"]) > EXACT_INTEGER:
            scalar["value"] = float(scalar["value"])
    metrics = spec.get("sourceNative", {}).get("metrics", {})
    return [*metrics.values(), *(scalar["value"] for scalar in scalars)]


def _references(manifest: Json) -> list[tuple[str, str]]:
    spec = manifest["spec"]
    match manifest["kind"]:
        case "WorkloadCase":
            return [("OperationSpec", spec["operationSpecDigest"])]
        case "ImplementationRevision":
            return [("OperationSpec", spec["operation"]["specDigest"])]
        case "BenchmarkRun":
            return [
                ("ImplementationRevision", spec["implementationDigest"]),
                ("WorkloadCase", spec["workloadDigest"]),
                ("BenchmarkProtocol", spec["protocolDigest"]),
                ("ExecutionEnvironment", spec["environmentDigest"]),
            ]
    return []


def _agrees_with_run(row: StoredRow, manifests: dict[str, Json], module: str | None) -> bool:
    try:
        run = manifests[row.run_digest or ""]["spec"]
        operation = manifests[run["workloadDigest"]]["spec"]["operationSpecDigest"]
        cited = manifests[operation]["spec"]["reference"]["artifact"]["digest"]
        source = manifests[run["implementationDigest"]]["spec"]["source"]["contentDigest"]
    except KeyError:
        return False
    key = comparison_key(
        operation, run["workloadDigest"], run["protocolDigest"], run["environmentDigest"]
    )
    return bool(
        row.comparison_key == key
        and row.mean_ns == run["timing"]["latencyNs"]["mean"]
        and row.module_digest == cited == source == module
    )
