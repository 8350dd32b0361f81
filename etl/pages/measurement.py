"""A measurement's page: what exactly is this number?"""

from functools import lru_cache
from typing import NamedTuple

import orjson
from markupsafe import Markup

from etl.baselines.cautions import is_made_up
from etl.baselines.standing import CURRENT
from etl.core.batch import Batch
from etl.core.models import FILE, FOLDER, Json
from etl.core.text import duration
from etl.core.today import name_origin
from etl.exports.columns import TableRow
from etl.exports.submission import cited_by, stored_run
from etl.pages import addresses
from etl.pages.publisher import Publisher, preformatted
from etl.pages.timing_file import CheckedBatch
from etl.reports import run as wording
from etl.results import Run

_REMEMBERED_BATCHES = 4
_TOP = "../../"


class _RunRecord(NamedTuple):
    """One of a measurement's runs. It has a run for each commit that it is stored with."""

    row: TableRow
    manifest: Markup
    files: dict[str, str]
    """The addresses of its manifest, and of those that it cites."""
    citation: str


class MeasurementPages:
    """Publishes measurements a batch at a time, so that few manifests are in memory."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._catalogue = publisher.catalogue
        self._manifests = lru_cache(maxsize=_REMEMBERED_BATCHES)(self._read_manifests)

    def publish(self, batch: Batch, checked: CheckedBatch) -> None:
        """Write the page of each measurement that this batch knows best."""
        licence = self._publisher.licence(batch)
        macros = self._publisher.macros
        of_file = {
            "file_facts": macros("measurement_file.html").facts(batch, licence, _TOP),
            "file_cautions": macros("parts.html").caution_lines(checked["cautions"]),
        }
        for row in self._catalogue.rows[batch.id]:
            bindings = self._catalogue.measurements.get(row.measurement)
            if bindings and bindings[0] is row:
                self._publish_measurement(bindings, of_file)

    def _publish_measurement(self, bindings: list[TableRow], of_file: dict[str, Markup]) -> None:
        row = bindings[0]
        _, manifests = self._manifests(row.batch.id)
        run = stored_run(row, manifests)
        timed_shapes = self._catalogue.timed_shapes(row)
        cited = max(bindings, key=self._nearness_to_today)
        others = [each for each in bindings if each is not cited]
        others.sort(key=lambda each: each.batch.age, reverse=True)
        against = self._catalogue.objections(row)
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
            records=[
                self._record(each, _citation(row, each, timed_shapes, against))
                for each in (cited, *others)
            ],
            flags=self._catalogue.flags(row),
            problem_address=self._catalogue.problem_address(row.stored.path),
            gpu_address=addresses.gpu(row.stored.hardware or ""),
            module_url=_module_url(row, run),
            **of_file,
        )

    def _nearness_to_today(self, row: TableRow) -> tuple[bool, bool]:
        """Prefer the run at today's commit, which is the one that KernelIndex publishes."""
        tree = row.batch.tree
        todays = [today for today in self._catalogue.todays if today.key == tree.key]
        return (
            any(today.commit == tree.commit for today in todays),
            any(today.modules_id == tree.modules_id for today in todays),
        )

    def _read_manifests(self, batch_id: str) -> tuple[dict[str, bytes], dict[str, Json]]:
        """Read a batch's manifests by digest, as they are stored and parsed."""
        store = self._catalogue.table.store
        canonical = store.canonical_manifests(store.batches[batch_id])
        return canonical, {key: orjson.loads(data) for key, data in canonical.items()}

    def _record(self, row: TableRow, citation: str) -> _RunRecord:
        """Publish a run's manifest and those that it cites."""
        canonical, parsed = self._manifests(row.batch.id)
        cited = cited_by(parsed, row.stored.run_digest or "")
        publish = self._publisher.manifest
        files = {part: publish(digest, canonical[digest]) for part, digest in cited.items()}
        return _RunRecord(row, preformatted(canonical[cited["run"]].decode()), files, citation)


def _module_url(row: TableRow, run: Run) -> str | None:
    """Give the page on GitHub of the module that the run's manifests cite."""
    tree = row.batch.tree
    cited = run.operation["spec"]["reference"]["artifact"]["uri"]
    _, is_on_github, path = cited.partition(f"/blob/{tree.commit}/")
    return addresses.file_url(tree.repository, tree.commit, path) if is_on_github else None


def _citation(row: TableRow, run: TableRow, shapes: str | None, against: list[str]) -> str:
    """Cite one run of a timing with its inputs and marks, since the line is read without its page.

    The page's address is relative, and the browser completes it.
    """
    batch, stored, digest = run.batch, row.stored, run.stored.run_digest or ""
    inputs = f" (inputs {shapes})" if shapes else ""
    sentences = [
        f"KernelBench {stored.path}{inputs}: mean {duration(stored.mean_ns or 0)} "
        f"on {stored.hardware}, host {batch.host}, mode {batch.mode}.",
        _cite_source(batch),
        f"Page <{addresses.measurement(row.measurement)}#run={digest.removeprefix('sha256:')}>.",
        f"Run {digest}.",
    ]
    if row.standing.mark != CURRENT:
        sentences.append(f"The timing is {row.standing.mark}.")
    if against:
        sentences.append(f"Cautions: {', '.join(against)}.")
    if is_made_up(row.judged):
        sentences.append("The figure is made up.")
    return " ".join(sentences)


def _cite_source(batch: Batch) -> str:
    """Name a commit that holds the timing, and that of its problems where the two differ."""
    holding = batch.binding.holding_commit
    if batch.origin in (FILE, FOLDER):
        source = "a timing file of the page's publisher"
    else:
        source = name_origin(batch.origin) + (f" at {holding[:12]}" if holding else "")
    if batch.commit and batch.commit != holding:
        source += (
            f", with the problems of {name_origin(batch.tree.key.origin)} at {batch.commit[:12]}"
        )
    return f"From {source}."
