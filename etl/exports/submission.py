"""Stored manifests as records, and as one submission."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial

import orjson

from etl.core.batch import Batch
from etl.core.defaults import UPSTREAM
from etl.core.models import Json
from etl.core.rows import StoredRow
from etl.core.text import count, some
from etl.exports.columns import TableRow
from etl.exports.row_table import RowTable
from etl.results import Run
from etl.store.store import Store

SUBMISSION_BYTES = 262_144
# The commit of upstream that KernelIndex's own importer has published.
_IMPORTED_COMMIT = "423217d9fda91e0c2d67e4a43bf62f96f6d104f1"

SelectedRows = Iterable[tuple[Batch, Sequence[StoredRow]]]
"""Batches, each with the rows of the runs that are wanted of it."""


class ExportCaveats:
    """A tally of what an export would do to KernelIndex, and of what its manifests cannot say."""

    def __init__(self, table: RowTable) -> None:
        self._outdated = lru_cache(maxsize=1)(partial(_outdated_paths, table))
        self._hosts_by_environment: dict[tuple[str | None, str | None], set[str]] = defaultdict(set)
        self._operations: set[str] = set()
        self._imported_operations: set[str] = set()
        self._runs: set[str | None] = set()
        self._outdated_runs: set[str | None] = set()

    def add(self, batch: Batch, row: StoredRow, operation_digest: str) -> None:
        """Count one exported run."""
        self._hosts_by_environment[row.environment_digest, row.hardware].add(batch.host)
        self._operations.add(operation_digest)
        if (batch.origin, batch.commit) == (UPSTREAM, _IMPORTED_COMMIT):
            self._imported_operations.add(operation_digest)
        self._runs.add(row.run_digest)
        if row.path in self._outdated(batch.id):
            self._outdated_runs.add(row.run_digest)

    def warnings(self) -> list[str]:
        """Warn of hosts that KernelIndex would pool, and say how much the export adds."""
        warnings = [
            f"{some(sorted(hosts), 20)} share one environment ({gpu}). KernelIndex would pool "
            "these hosts' runs of a commit and rank them against each other, even if you send "
            "each host separately."
            for (_, gpu), hosts in self._hosts_by_environment.items()
            if len(hosts) > 1
        ]
        return [*warnings, self._describe_growth()] if self._runs else warnings

    def _describe_growth(self) -> str:
        added = count(len(self._operations - self._imported_operations), "operation")
        text = f"The export adds {added} to KernelIndex, less any that were sent before."
        if self._imported_operations:
            text += f" KernelIndex has imported {len(self._imported_operations):,} more itself."
        outdated = count(len(self._outdated_runs), "is", "are")
        text += f" Of the export's {count(len(self._runs), 'run')}, {outdated} outdated."
        if self._outdated_runs:
            text += (
                " KernelIndex cannot mark a run as outdated. To leave those runs out, pass "
                "--current."
            )
        return text


def _outdated_paths(table: RowTable, batch_id: str) -> set[str]:
    return set(table.pool.judge_batch(table.table.store.batches[batch_id]).assessment.outdated)


def cited_by(manifests: dict[str, Json], run_digest: str) -> dict[str, str]:
    """Give the digest of a run and of each manifest that it refers to, by its part in the run."""
    spec = manifests[run_digest]["spec"]
    return {
        "run": run_digest,
        "operation": manifests[spec["workloadDigest"]]["spec"]["operationSpecDigest"],
        "workload": spec["workloadDigest"],
        "implementation": spec["implementationDigest"],
        "protocol": spec["protocolDigest"],
        "environment": spec["environmentDigest"],
    }


def record(manifests: dict[str, Json], run_digest: str) -> Json:
    """Bundle a run with its protocol and environment, from a batch's manifests by digest."""
    cited = cited_by(manifests, run_digest)
    return {part: manifests[cited[part]] for part in ("run", "protocol", "environment")}


def stored_run(row: TableRow, manifests: dict[str, Json]) -> Run:
    """Join a passed row to its manifests, which are among those of its batch."""
    cited = cited_by(manifests, row.stored.run_digest or "")
    return Run(
        row=row.to_dict(),
        record=record(manifests, cited["run"]),
        workload=manifests[cited["workload"]],
        operation=manifests[cited["operation"]],
        implementation=manifests[cited["implementation"]],
        others=[],
        todays=[],
        warnings=[],
    )


def record_lines(store: Store, chosen: SelectedRows) -> Iterator[bytes]:
    """Yield the chosen runs' records as JSON lines, one batch at a time."""
    for batch, rows in chosen:
        manifests = store.manifests(batch)
        records = [record(manifests, row.run_digest or "") for row in rows]
        yield b"".join(orjson.dumps(each) + b"\n" for each in records)


def submission(table: RowTable, chosen: SelectedRows) -> tuple[bytes, list[str]]:
    """Put the chosen runs into one submission. Return its JSON, and warnings about it."""
    manifests_by_kind: dict[str, dict[str, Json]] = defaultdict(dict)
    runs: dict[str, Json] = {}
    caveats = ExportCaveats(table)
    for batch, rows in chosen:
        manifests = table.table.store.manifests(batch)
        needed: set[str] = set()
        for row in rows:
            cited = cited_by(manifests, row.run_digest or "")
            runs.setdefault(cited["run"], record(manifests, cited["run"]))
            needed.update(cited.values())
            caveats.add(batch, row, cited["operation"])
        for digest, manifest in manifests.items():
            if digest in needed or manifest["kind"] == "SoftwareProject":
                manifests_by_kind[manifest["kind"]].setdefault(digest, manifest)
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
