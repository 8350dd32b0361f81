"""Stored manifests as records, and as one submission."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import orjson

from etl.core.batch import Batch
from etl.core.models import Json
from etl.core.rows import StoredRow
from etl.core.text import count, some
from etl.results import Run
from etl.store.columns import TableRow
from etl.store.store import Store

SUBMISSION_BYTES = 262_144

SelectedRows = Iterable[tuple[Batch, Sequence[StoredRow]]]
"""Batches, each with the rows that are wanted of it."""


class ExportCaveats:
    """A tally of what manifests cannot say: which hosts share an environment, and what is stale."""

    def __init__(self) -> None:
        self._hosts_by_environment: dict[tuple[str | None, str | None], set[str]] = defaultdict(set)
        self._stale_runs = 0

    def add(self, batch: Batch, row: StoredRow) -> None:
        """Count one exported run."""
        self._hosts_by_environment[row.environment_digest, row.hardware].add(batch.host)
        if row.stale:
            self._stale_runs += 1

    def warnings(self) -> list[str]:
        """Warn of hosts that KernelIndex would pool, and of stale runs."""
        warnings = []
        for (_, gpu), hosts in self._hosts_by_environment.items():
            if len(hosts) > 1:
                warnings.append(
                    f"{some(sorted(hosts), 20)} share one environment ({gpu}). KernelIndex "
                    "would pool these hosts' runs of a commit and rank them against each other, "
                    "even if you send each host separately."
                )
        if self._stale_runs:
            stale_runs = count(self._stale_runs, "run")
            warnings.append(
                f"The export holds {stale_runs} whose problem changed after being timed. "
                "KernelIndex manifests cannot mark such runs as stale."
            )
        return warnings


def record(manifests: dict[str, Json], run_digest: str) -> Json:
    """Bundle a run with its protocol and environment, from a batch's manifests by digest."""
    run = manifests[run_digest]
    return {
        "run": run,
        "protocol": manifests[run["spec"]["protocolDigest"]],
        "environment": manifests[run["spec"]["environmentDigest"]],
    }


def stored_run(row: TableRow, manifests: dict[str, Json]) -> Run:
    """Join a passed row to its manifests, which are among those of its batch."""
    digest = row.stored.run_digest or ""
    spec = manifests[digest]["spec"]
    workload = manifests[spec["workloadDigest"]]
    return Run(
        row=row.to_dict(),
        record=record(manifests, digest),
        workload=workload,
        operation=manifests[workload["spec"]["operationSpecDigest"]],
        implementation=manifests[spec["implementationDigest"]],
        others=[],
        warnings=[],
    )


def record_lines(store: Store, chosen: SelectedRows) -> Iterator[bytes]:
    """Yield the chosen runs' records as JSON lines, one batch at a time."""
    for batch, rows in chosen:
        manifests = store.manifests(batch)
        lines = []
        for row in rows:
            if row.run_digest:
                lines.append(orjson.dumps(record(manifests, row.run_digest)) + b"\n")
        yield b"".join(lines)


def submission(store: Store, chosen: SelectedRows) -> tuple[bytes, list[str]]:
    """Put the chosen runs into one submission. Return its JSON, and warnings about it."""
    manifests_by_kind: dict[str, dict[str, Json]] = defaultdict(dict)
    runs: dict[str, Json] = {}
    caveats = ExportCaveats()
    for batch, rows in chosen:
        manifests = store.manifests(batch)
        for digest, manifest in manifests.items():
            manifests_by_kind[manifest["kind"]].setdefault(digest, manifest)
        for row in rows:
            if row.run_digest:
                runs.setdefault(row.run_digest, record(manifests, row.run_digest))
                caveats.add(batch, row)
    operations = list(manifests_by_kind["OperationSpec"].values())
    document = {
        "projects": list(manifests_by_kind["SoftwareProject"].values()),
        "operations": operations,
        "workloads": list(manifests_by_kind["WorkloadCase"].values()),
        "implementations": [
            {"manifest": manifest, "projectSlug": "pytorch"}
            for manifest in manifests_by_kind["ImplementationRevision"].values()
        ],
        "runs": list(runs.values()),
    }
    data = orjson.dumps(document) + b"\n"
    return data, _refusal_warnings(data, operations) + caveats.warnings()


def _refusal_warnings(data: bytes, operations: list[Json]) -> list[str]:
    """Warn if KernelIndex would refuse a submission for its size or for repeated names."""
    causes = []
    if len(data) > SUBMISSION_BYTES:
        causes.append(f"The file has {len(data):,} bytes, and the limit is {SUBMISSION_BYTES:,}.")
    names = {operation["metadata"]["name"] for operation in operations}
    if len(names) < len(operations):
        causes.append(
            "An operation's name may have only one digest, and each commit gives another."
        )
    if not causes:
        return []
    warning = (
        f"KernelIndex would refuse this submission. {' '.join(causes)} "
        "Use --format kernelindex -o DIR to write parts that KernelIndex accepts."
    )
    return [warning]
