"""Checks a store against itself, offline."""

from collections.abc import Iterator
from functools import lru_cache

from etl.core.canonical import comparison_key, has_blob_id, manifest_digest, sha256
from etl.core.limits import EXACT_INTEGER
from etl.core.models import PASSED, Batch, Json, StoredRow
from etl.load import layout
from etl.load.store import Store


def faults(store: Store) -> tuple[list[str], int]:
    """What is wrong, and how many rows were checked."""
    if store.index_damage:
        return [f"{store.path / layout.INDEX} {store.index_damage}"], 0
    damage: dict[str, str] = {}
    problems: dict[str, None] = {}
    rows = 0

    # Oldest first, the batches of a commit come together, and share their modules.
    @lru_cache(maxsize=1)
    def modules(file: str) -> tuple[dict[str, str], list[str]]:
        return _modules(store, batch)

    for batch in sorted(store.batches.values(), key=lambda batch: (batch.release, batch.modules)):
        if found := store.damaged_files(batch):
            damage |= found
            continue
        digests, altered = modules(place := layout.modules_file(batch))
        inside = [(place, f"{path} does not match its blob id") for path in altered]
        for path, what in (*inside, *_inside(store, batch, digests)):
            problems[f"{store.path / path}: {what}"] = None
        rows += sum(batch.counts.values()) - batch.counts["stale"]
    if damage:
        store.require_unchanged()
    return [
        *(f"{store.path / path} {what}" for path, what in sorted(damage.items())),
        *problems,
    ], rows


def _modules(store: Store, batch: Batch) -> tuple[dict[str, str], list[str]]:
    """Each module's digest, and those that do not match their blob id."""
    held = [(p, m.id, m.data) for p, m in store.modules(batch).items() if m.data is not None]
    altered = [path for path, blob, data in held if not has_blob_id(data, blob)]
    return {path: sha256(data) for path, _, data in held}, altered


def _inside(store: Store, batch: Batch, modules: dict[str, str]) -> Iterator[tuple[str, str]]:
    """What is wrong inside files whose bytes are those that the index names."""
    if not has_blob_id(store.timing(batch), batch.timing_blob):
        yield layout.file_of(batch, layout.TIMING), "does not match its blob id"

    manifests, place = store.manifests(batch), layout.file_of(batch, layout.MANIFESTS)
    for digest, manifest in manifests.items():
        name = manifest["metadata"]["name"]
        if manifest_digest(manifest, _floats(manifest["spec"])) != digest:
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


def _floats(spec: Json) -> list[float]:
    """The only numbers that the format lets have a fraction."""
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
