"""Checks a store against itself, offline."""

from collections.abc import Iterator

from etl.canonical import blob_id, comparison_key, manifest_digest, sha256
from etl.load import layout
from etl.load.store import Store
from etl.models import PASSED, Batch, Json, StoredRow
from etl.results import Verification


def verify(store: Store) -> Verification:
    if store.index_damage:
        return Verification(0, 0, [f"{store.path / layout.INDEX} {store.index_damage}"], [], [])
    damage: dict[str, str] = {}
    problems, rows = [], 0
    for batch in sorted(store.batches.values(), key=lambda batch: batch.age):
        if found := store.damaged_files(batch):
            damage |= found
        else:
            problems += [f"{store.path / path}: {what}" for path, what in _faults(store, batch)]
            rows += sum(batch.counts.values()) - batch.counts["stale"]
    damaged = [f"{store.path / path} {what}" for path, what in sorted(damage.items())]
    return Verification(len(store.batches), rows, damaged + problems, store.uncommitted(), [])


def _faults(store: Store, batch: Batch) -> Iterator[tuple[str, str]]:
    """What is wrong inside files whose bytes are those that the index names."""
    if blob_id(store.timing(batch)) != batch.timing_blob:
        yield layout.file_of(batch, layout.TIMING), "does not match its blob id"
    modules = {}
    for path, module in store.modules(batch).items():
        if module.data is not None:
            modules[path] = sha256(module.data)
            if blob_id(module.data) != module.id:
                yield layout.modules_file(batch), f"{path} does not match its blob id"

    manifests, place = store.manifests(batch), layout.file_of(batch, layout.MANIFESTS)
    for digest, manifest in manifests.items():
        name = manifest["metadata"]["name"]
        # A large whole float reads back as an integer, which canonical JSON would refuse.
        for scalar in manifest["spec"].get("scalars", {}).values():
            scalar["value"] = float(scalar["value"])
        if manifest_digest(manifest) != digest:
            yield place, f"{name} does not match its digest"
        for kind, target in _references(manifest):
            if manifests.get(target, {}).get("kind") != kind:
                yield place, f"{name} refers to a missing {kind}, {target}"

    rows, place = store.rows(batch), layout.file_of(batch, layout.ROWS)
    for row in rows:
        if row.status == PASSED and not _agrees(row, manifests, modules.get(row.path)):
            yield place, f"{row.path} disagrees with its run or its module"
    runs = sum(manifest["kind"] == "BenchmarkRun" for manifest in manifests.values())
    if not runs == batch.counts[PASSED] == sum(row.status == PASSED for row in rows):
        yield place, "its passed rows, the runs and the index's count differ in number"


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


def _agrees(row: StoredRow, manifests: dict[str, Json], module: str | None) -> bool:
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
