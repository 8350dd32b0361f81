"""A measurement's page: what exactly is this number?"""

from functools import lru_cache
from typing import NamedTuple

import orjson
from markupsafe import Markup

from etl.commands.show import stored_run
from etl.core.batch import Batch
from etl.core.models import Json
from etl.core.text import duration
from etl.load.columns import TableRow
from etl.pages import addresses
from etl.pages.publisher import Publisher, preformatted
from etl.reports import run as wording
from etl.reports.stored import name_origin
from etl.results import Run

_REMEMBERED_BATCHES = 4


class _Manifests(NamedTuple):
    """A batch's manifests by digest, as they are stored and parsed."""

    canonical: dict[str, bytes]
    parsed: dict[str, Json]


class _RunRecord(NamedTuple):
    """One of a measurement's runs. It has a run for each commit that it is stored with."""

    row: TableRow
    manifest: Markup
    address: str
    shared: list[tuple[str, str]]
    """The kind and address of each manifest that the run cites."""


class Measurements:
    """Publishes measurements a batch at a time, so that few manifests are in memory."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._catalogue = publisher.catalogue
        self._manifests = lru_cache(maxsize=_REMEMBERED_BATCHES)(self._read_manifests)

    def publish(self, batch: Batch) -> None:
        """Write the page of each measurement that this batch knows best."""
        licence = self._publisher.licence(batch)
        timing_file_url = addresses.timing_file_url(batch)
        for row in self._catalogue.rows[batch.id]:
            bindings = self._catalogue.measurements.get(row.measurement)
            if not bindings or bindings[0] is not row:
                continue
            run = self._run(row)
            newest_first = sorted(bindings, key=lambda each: each.batch.age, reverse=True)
            self._publisher.page(
                "measurement.html",
                addresses.measurement(row.measurement),
                row=row,
                stored=row.stored,
                batch=batch,
                run=run,
                standing=wording.describe_standing(run.row),
                timed_code=wording.describe_timed_code(run.row),
                workload=wording.workload_facts(run),
                setup=wording.setup_facts(run),
                records=[self._record(each) for each in newest_first],
                module_url=_module_url(row, run),
                timing_file_url=timing_file_url,
                licence=licence,
                citation=_citation(row),
            )

    def _read_manifests(self, batch_id: str) -> _Manifests:
        store = self._catalogue.table.store
        canonical = store.canonical_manifests(store.batches[batch_id])
        return _Manifests(canonical, {key: orjson.loads(data) for key, data in canonical.items()})

    def _run(self, row: TableRow) -> Run:
        return stored_run(row, self._manifests(row.batch.id).parsed)

    def _record(self, row: TableRow) -> _RunRecord:
        """Publish a run's manifest and those that it cites."""
        canonical, parsed = self._manifests(row.batch.id)

        def publish(digest: str) -> str:
            return self._publisher.share(addresses.manifest(digest), canonical[digest])

        digest = row.stored.run_digest or ""
        spec = parsed[digest]["spec"]
        cited = {
            "operation": parsed[spec["workloadDigest"]]["spec"]["operationSpecDigest"],
            "workload": spec["workloadDigest"],
            "implementation": spec["implementationDigest"],
            "protocol": spec["protocolDigest"],
            "environment": spec["environmentDigest"],
        }
        indented = orjson.dumps(parsed[digest], option=orjson.OPT_INDENT_2).decode()
        shared = [(kind, publish(each)) for kind, each in cited.items()]
        return _RunRecord(row, preformatted(indented), publish(digest), shared)


def _module_url(row: TableRow, run: Run) -> str | None:
    """Give the page on GitHub of the module that the run's manifests cite."""
    tree = row.batch.tree
    cited = run.operation["spec"]["reference"]["artifact"]["uri"]
    _, is_on_github, path = cited.partition(f"/blob/{tree.commit}/")
    return addresses.file_url(tree.repository, tree.commit, path) if is_on_github else None


def _citation(row: TableRow) -> str:
    batch, stored = row.batch, row.stored
    source = name_origin(batch.origin)
    if batch.commit:
        source += f" at {batch.commit[:12]}"
    return (
        f"KernelBench {stored.path}: mean {duration(stored.mean_ns or 0)} on {stored.hardware}, "
        f"host {batch.host}, mode {batch.mode}. From {source}. Run {stored.run_digest}."
    )
