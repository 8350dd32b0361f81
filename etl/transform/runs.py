"""Makes a run, with all that it refers to, of every passed row of a timing file."""

from functools import cache, partial

from etl import transform
from etl.core import modes
from etl.core.batch import Batch, Derived
from etl.core.binding import Tree
from etl.core.canonical import comparison_key
from etl.core.models import PASSED, SAMPLE, SAMPLE_NOTICE, Entry, Problem
from etl.core.rows import Row, StoredRow, TimingSet, row_counts
from etl.core.text import count, shorten, slug, some
from etl.transform import manifests, names
from etl.transform.findings import has_tf32
from etl.transform.manifests import ManifestError
from etl.transform.rows import rejected, stored_form

_LONGEST_BENCHMARK, _LONGEST_ID = 200, 500


class _OperationManifests:
    """One version of a problem at one address, with the manifests that depend on no host."""

    def __init__(self, entry: Entry, facts: Problem, uri: str) -> None:
        self.uri = uri
        self.subject = manifests.Subject(entry.level, entry.problem, facts)
        self.sealed = manifests.operation(self.subject, uri)
        self.shapes = cache(facts.shapes)
        digest = self.sealed.digest
        self.workload = cache(partial(manifests.workload, self.subject, digest))
        self.implementation = cache(partial(manifests.implementation, self.subject, digest))


class Deriver:
    """Turns rows into batches. Those of one commit share most manifests, so pass them together."""

    def __init__(self) -> None:
        self._operations: dict[str, _OperationManifests] = {}

    def derive(self, timings: TimingSet) -> Derived:
        """Make the batch of a timing file, with its manifests and its stored rows."""
        builder = _RunBuilder(timings)
        rows = [self._stored_row(row, timings.binding.tree, builder) for row in timings.rows]
        batch = Batch(
            binding=timings.binding,
            transform=transform.VERSION,
            counts=row_counts(rows),
            doubted=sum(1 for row in rows if row.doubt),
            measurements=timings.measurements,
            tf32=has_tf32(timings),
        )
        return Derived(batch, builder.manifests, rows, timings.warnings + builder.warnings())

    def _stored_row(self, row: Row, tree: Tree, builder: "_RunBuilder") -> StoredRow:
        entry = row.entry
        if entry.status != PASSED or not entry.hardware or not row.facts:
            return stored_form(row)
        uri, known = _address(tree, row), self._operations.get(row.path)
        try:
            if known is None or known.subject.facts is not row.facts or known.uri != uri:
                known = self._operations[row.path] = _OperationManifests(entry, row.facts, uri)
            return builder.add_run(row, known)
        except ManifestError as error:
            return stored_form(row._replace(entry=rejected(entry, str(error))))


def _address(tree: Tree, row: Row) -> str:
    """Give the module's URL, or just its path if no commit on GitHub has it."""
    nested = row.module.nested if row.module else None
    path = f"{tree.problems or 'KernelBench'}/{nested or row.path}"
    if not tree.repository or row.path in tree.uncommitted:
        return path
    if tree.root and not tree.problems:
        path = f"{tree.root}/{path}"
    return f"https://github.com/{tree.repository}/blob/{tree.commit}/{path}"


class _RunBuilder:
    """The runs of one batch."""

    def __init__(self, timings: TimingSet) -> None:
        self.manifests: dict[str, bytes] = {}
        file = timings.binding.timing_file
        mode_title = modes.mode_title(file.mode, file.name)
        is_published = file.origin == timings.binding.tree.repository
        gpus = {row.entry.hardware for row in timings.rows if row.entry.hardware}
        self._file = file
        self._mode = file.mode, mode_title
        self._name_start = slug(f"{file.host}-{file.mode}")
        # At the start, since a long title loses its end.
        is_made_up = file.origin == SAMPLE or SAMPLE_NOTICE in timings.warnings
        self._title_start = "Made-up sample · " if is_made_up else ""
        self._title_end = f" · {mode_title} · {names.provider(file.host)}"
        self._source = "kernelbench" if is_published else "kernelbench-local"
        self._unknown_scalars: list[str] = []
        self._project = manifests.project()
        self._protocol = cache(partial(manifests.protocol, in_file=timings.stated))
        self._environment = cache(partial(manifests.environment, file.host, mixed=len(gpus) > 1))

    def warnings(self) -> list[str]:
        if not self._unknown_scalars:
            return []
        problems = count(len(self._unknown_scalars), "problem")
        return [
            f"A constructor argument has an unknown value in {problems}: "
            f"{some(self._unknown_scalars, 1)}. The timings are not affected, but the records "
            "for KernelIndex leave that argument out."
        ]

    def add_run(self, row: Row, operation: _OperationManifests) -> StoredRow:
        """Add a row's run, and all that it refers to, to the manifests."""
        file, entry, subject = self._file, row.entry, operation.subject
        workload = operation.workload(entry.precision)
        implementation = operation.implementation(self._mode)
        protocol = self._protocol(entry.trials, entry.setup)
        environment = self._environment(entry.hardware, entry.setup)
        metadata = names.metadata(
            f"{self._name_start}-{subject.slug}",
            self._title_start + subject.title + self._title_end,
        )
        spec, metrics = manifests.run_figures(entry)
        spec |= {
            "implementationDigest": implementation.digest,
            "workloadDigest": workload.digest,
            "protocolDigest": protocol.digest,
            "environmentDigest": environment.digest,
            "sourceNative": {
                "source": self._source,
                "benchmark": shorten(f"{file.host}/{file.name}", _LONGEST_BENCHMARK),
                "externalId": shorten(f"{file.host}/{file.mode}/{entry.path}", _LONGEST_ID),
                "metrics": metrics,
            },
            "observedAt": file.observed_at,
        }
        run = manifests.run(metadata, spec)
        self.manifests.update(
            (self._project, protocol, environment, operation.sealed, workload, implementation, run)
        )
        if subject.facts.doubt:
            self._unknown_scalars.append(f"{entry.path} ({subject.facts.doubt})")
        return stored_form(row)._replace(
            shapes=operation.shapes(entry.precision),
            run_name=metadata["name"],
            run_digest=run.digest,
            comparison_key=comparison_key(
                operation.sealed.digest, workload.digest, protocol.digest, environment.digest
            ),
            module_digest=subject.facts.sha256,
            environment_digest=environment.digest,
            protocol_digest=protocol.digest,
        )
