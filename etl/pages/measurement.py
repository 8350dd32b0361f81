"""A measurement's page: what exactly is this number?"""

from functools import lru_cache
from typing import NamedTuple

import orjson
from markupsafe import Markup

from etl.core.batch import Batch
from etl.core.models import SAMPLE, Json
from etl.core.text import duration
from etl.pages import addresses, words
from etl.pages.publisher import Publisher, preformatted
from etl.provenance.standing import CURRENT
from etl.reports import run as wording
from etl.results import Run
from etl.store.columns import TableRow
from etl.store.export import stored_run

_REMEMBERED_BATCHES = 4
_TOP = "../../"


class _Manifests(NamedTuple):
    """A batch's manifests by digest, as they are stored and parsed."""

    canonical: dict[str, bytes]
    parsed: dict[str, Json]


class _ManifestFiles(NamedTuple):
    """The addresses of a run's manifest, and of those that it cites."""

    run: str
    operation: str
    workload: str
    implementation: str
    protocol: str
    environment: str


class _RunRecord(NamedTuple):
    """One of a measurement's runs. It has a run for each commit that it is stored with."""

    row: TableRow
    manifest: Markup
    files: _ManifestFiles


class MeasurementPages:
    """Publishes measurements a batch at a time, so that few manifests are in memory."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._catalogue = publisher.catalogue
        self._manifests = lru_cache(maxsize=_REMEMBERED_BATCHES)(self._read_manifests)

    def publish(self, batch: Batch) -> None:
        """Write the page of each measurement that this batch knows best."""
        licence = self._publisher.licence(batch)
        file_facts = self._publisher.fragment(
            "measurement_file.html", top=_TOP, batch=batch, licence=licence
        )
        for row in self._catalogue.rows[batch.id]:
            bindings = self._catalogue.measurements.get(row.measurement)
            if bindings and bindings[0] is row:
                self._publish_measurement(bindings, file_facts)

    def _publish_measurement(self, bindings: list[TableRow], file_facts: Markup) -> None:
        row = bindings[0]
        run = stored_run(row, self._manifests(row.batch.id).parsed)
        timed_shapes = self._catalogue.timed_shapes(row)
        newest_first = sorted(bindings, key=lambda each: each.batch.age, reverse=True)
        self._publisher.page(
            "measurement.html",
            addresses.measurement(row.measurement),
            row=row,
            stored=row.stored,
            batch=row.batch,
            standing=wording.describe_standing(run.row),
            timed_shapes=timed_shapes,
            timed_code=wording.describe_timed_code(run.row),
            implementation=run.implementation["metadata"]["title"],
            workload=wording.workload_facts(run),
            setup=wording.setup_facts(run),
            file_facts=file_facts,
            records=[self._record(each) for each in newest_first],
            problem_address=self._catalogue.problem_address(row.stored.path),
            gpu_address=addresses.gpu(row.stored.hardware or ""),
            module_url=_module_url(row, run),
            citation=_citation(row, timed_shapes),
        )

    def _read_manifests(self, batch_id: str) -> _Manifests:
        store = self._catalogue.table.store
        canonical = store.canonical_manifests(store.batches[batch_id])
        return _Manifests(canonical, {key: orjson.loads(data) for key, data in canonical.items()})

    def _record(self, row: TableRow) -> _RunRecord:
        """Publish a run's manifest and those that it cites."""
        canonical, parsed = self._manifests(row.batch.id)

        def publish(digest: str) -> str:
            return self._publisher.share(addresses.manifest(digest), canonical[digest])

        digest = row.stored.run_digest or ""
        spec = parsed[digest]["spec"]
        files = _ManifestFiles(
            run=publish(digest),
            operation=publish(parsed[spec["workloadDigest"]]["spec"]["operationSpecDigest"]),
            workload=publish(spec["workloadDigest"]),
            implementation=publish(spec["implementationDigest"]),
            protocol=publish(spec["protocolDigest"]),
            environment=publish(spec["environmentDigest"]),
        )
        indented = orjson.dumps(parsed[digest], option=orjson.OPT_INDENT_2).decode()
        return _RunRecord(row, preformatted(indented), files)


def _module_url(row: TableRow, run: Run) -> str | None:
    """Give the page on GitHub of the module that the run's manifests cite."""
    tree = row.batch.tree
    cited = run.operation["spec"]["reference"]["artifact"]["uri"]
    _, is_on_github, path = cited.partition(f"/blob/{tree.commit}/")
    return addresses.file_url(tree.repository, tree.commit, path) if is_on_github else None


def _citation(row: TableRow, shapes: str | None) -> str:
    """Cite a timing with its inputs and its mark, since the line is read without its page."""
    batch, stored = row.batch, row.stored
    inputs = f" (inputs {shapes})" if shapes else ""
    source = words.source_name(batch.origin)
    if batch.commit:
        source += f" at {batch.commit[:12]}"
    sentences = [
        f"KernelBench {stored.path}{inputs}: mean {duration(stored.mean_ns or 0)} "
        f"on {stored.hardware}, host {batch.host}, mode {batch.mode}.",
        f"From {source}.",
        f"Run {stored.run_digest}.",
    ]
    if row.standing.mark != CURRENT:
        sentences.append(f"The timing is {row.standing.mark}.")
    if batch.origin == SAMPLE:
        sentences.append("The figure is made up.")
    return " ".join(sentences)
