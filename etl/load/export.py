"""Stored manifests as records, and as one submission."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import orjson

from etl.core.models import Batch, Json, StoredRow
from etl.core.text import count, some
from etl.load.store import Store

SUBMISSION_BYTES = 262_144

Chosen = Iterable[tuple[Batch, Sequence[StoredRow]]]
"""Batches, each with the rows that are wanted of it."""


class Pooling:
    """Notes what KernelIndex will not be able to tell from the manifests of these runs."""

    def __init__(self) -> None:
        self._hosts: dict[tuple[str | None, str | None], set[str]] = defaultdict(set)
        self._stale = 0

    def add(self, batch: Batch, row: StoredRow) -> None:
        self._hosts[row.environment_digest, row.hardware].add(batch.host)
        self._stale += bool(row.stale)

    def warnings(self) -> list[str]:
        pooled = [
            f"{some(sorted(hosts), 20)} share one environment ({gpu}), so KernelIndex would pool "
            "their runs of a commit and rank them against each other, however they are sent"
            for (_, gpu), hosts in self._hosts.items()
            if len(hosts) > 1
        ]
        stale = f"the export holds {count(self._stale, 'stale run')}, and manifests cannot say so"
        return pooled + [stale] * bool(self._stale)


def record(manifests: dict[str, Json], run_digest: str) -> Json:
    run = manifests[run_digest]
    return {
        "run": run,
        "protocol": manifests[run["spec"]["protocolDigest"]],
        "environment": manifests[run["spec"]["environmentDigest"]],
    }


def record_lines(store: Store, chosen: Chosen) -> Iterator[bytes]:
    for batch, rows in chosen:
        manifests = store.manifests(batch)
        records = (record(manifests, row.run_digest) for row in rows if row.run_digest)
        yield b"".join(orjson.dumps(each) + b"\n" for each in records)


def submission(store: Store, chosen: Chosen) -> tuple[bytes, list[str]]:
    """The document, and warnings about it."""
    kinds: dict[str, dict[str, Json]] = defaultdict(dict)
    runs: dict[str, Json] = {}
    pooling = Pooling()
    for batch, rows in chosen:
        manifests = store.manifests(batch)
        for digest, manifest in manifests.items():
            kinds[manifest["kind"]].setdefault(digest, manifest)
        for row in rows:
            if row.run_digest:
                runs.setdefault(row.run_digest, record(manifests, row.run_digest))
                pooling.add(batch, row)
    operations = list(kinds["OperationSpec"].values())
    document = {
        "projects": list(kinds["SoftwareProject"].values()),
        "operations": operations,
        "workloads": list(kinds["WorkloadCase"].values()),
        "implementations": [
            {"manifest": manifest, "projectSlug": "pytorch"}
            for manifest in kinds["ImplementationRevision"].values()
        ],
        "runs": list(runs.values()),
    }
    data = orjson.dumps(document) + b"\n"
    return data, _refusals(data, operations) + pooling.warnings()


def _refusals(data: bytes, operations: list[Json]) -> list[str]:
    causes = []
    if len(data) > SUBMISSION_BYTES:
        causes.append(f"it has {len(data):,} bytes, and the limit is {SUBMISSION_BYTES:,}")
    if len({operation["metadata"]["name"] for operation in operations}) < len(operations):
        causes.append("an operation's name may have only one digest, and each commit gives another")
    warning = (
        f"KernelIndex would refuse this submission: {'; '.join(causes)}. "
        "Use --format kernelindex -o DIR, whose parts it accepts"
    )
    return [warning] * bool(causes)
