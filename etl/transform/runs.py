"""Makes a run, with all that it refers to, of every passed row of a TimingSet."""

from dataclasses import fields
from functools import cache, partial

from etl import transform
from etl.core import modes
from etl.core.canonical import comparison_key
from etl.core.models import (
    PASSED,
    Batch,
    Derived,
    Entry,
    Plan,
    Problem,
    Row,
    StoredRow,
    TimingSet,
    row_counts,
)
from etl.core.text import slug, some
from etl.transform import manifests, names
from etl.transform.manifests import ManifestError
from etl.transform.rows import rejected


class _Operation:
    """One version of a problem at one address, with the manifests that depend on no host."""

    def __init__(self, entry: Entry, facts: Problem, uri: str) -> None:
        self.uri = uri
        self.subject = subject = manifests.subject(entry.level, entry.problem, facts)
        self.sealed = sealed = manifests.operation(subject, uri)
        self.shapes = cache(facts.shapes)
        self.workload = cache(partial(manifests.workload, subject, sealed.digest))
        self.implementation = cache(partial(manifests.implementation, subject, sealed.digest))


class Deriver:
    """The batches of one commit share most manifests, so pass them one after another."""

    def __init__(self) -> None:
        self._operations: dict[str, _Operation] = {}

    def derive(self, timings: TimingSet) -> Derived:
        plan = timings.plan
        builder = _Builder(timings)
        rows = []
        for row in timings.rows:
            if row.status == PASSED and row.facts:
                try:
                    operation = self._operation(row.entry, row.facts, _address(plan, row))
                    rows.append(builder.run(row, operation))
                    continue
                except ManifestError as error:
                    row = row._replace(entry=rejected(row.entry, str(error)))
            level, problem, status, reason, *_ = row.entry
            family = names.family(level, problem)
            rows.append(StoredRow(level, problem, status, reason, family, row.stale))
        planned = {field.name: getattr(plan, field.name) for field in fields(Plan)}
        batch = Batch(
            **planned,
            transform=transform.VERSION,
            counts=row_counts(rows),
            doubted=sum(bool(row.doubt) for row in rows),
            measurements=timings.measurements,
        )
        return Derived(batch, builder.manifests, rows, timings.warnings + builder.warnings())

    def _operation(self, entry: Entry, facts: Problem, uri: str) -> _Operation:
        known = self._operations.get(entry.path)
        if known is None or known.subject.facts is not facts or known.uri != uri:
            known = self._operations[entry.path] = _Operation(entry, facts, uri)
        return known


def _address(plan: Plan, row: Row) -> str:
    """An uncommitted module is at no commit's address."""
    path = f"KernelBench/{(row.module and row.module.nested) or row.path}"
    if not plan.repository or row.path in plan.uncommitted:
        return path
    folder = "/".join(filter(None, (plan.commit, plan.root)))
    return f"https://github.com/{plan.repository}/blob/{folder}/{path}"


class _Builder:
    """The runs of one batch."""

    def __init__(self, timings: TimingSet) -> None:
        self.manifests: dict[str, bytes] = {}
        self._plan = plan = timings.plan
        self._mode = plan.mode, modes.mode_title(plan.mode, plan.file)
        self._name = slug(f"{plan.host}-{plan.mode}")
        self._title = f" · {self._mode[1]} · {names.provider(plan.host)}"
        self._source = "kernelbench" if plan.origin == plan.repository else "kernelbench-local"
        self._unknown_scalars: list[str] = []
        self._project = manifests.project()
        self._protocol = cache(manifests.protocol)
        mixed = len({row.entry.hardware for row in timings.rows} - {None}) > 1
        self._environment = cache(
            partial(manifests.environment, plan.host, options=plan.options, mixed=mixed)
        )

    def warnings(self) -> list[str]:
        warning = f"scalars of unknown value are left out: {some(self._unknown_scalars, 2)}"
        return [warning] * bool(self._unknown_scalars)

    def run(self, row: Row, operation: _Operation) -> StoredRow:
        """Adds the run and all that it refers to."""
        plan, entry, subject = self._plan, row.entry, operation.subject
        workload = operation.workload(entry.precision)
        implementation = operation.implementation(self._mode)
        protocol, environment = self._protocol(entry.trials), self._environment(entry.hardware)
        metadata = names.metadata(f"{self._name}-{subject.slug}", subject.title + self._title)
        spec, metrics = manifests.run_figures(entry)
        spec |= {
            "implementationDigest": implementation.digest,
            "workloadDigest": workload.digest,
            "protocolDigest": protocol.digest,
            "environmentDigest": environment.digest,
            "sourceNative": {
                "source": self._source,
                "benchmark": f"{plan.host}/{plan.file}",
                "externalId": f"{plan.host}/{plan.mode}/{entry.level}/{entry.problem}",
                "metrics": metrics,
            },
            "observedAt": plan.observed_at,
        }
        run = manifests.run(metadata, spec)
        self.manifests.update(
            (self._project, protocol, environment, operation.sealed, workload, implementation, run)
        )
        if subject.facts.doubt:
            self._unknown_scalars.append(f"{entry.path} ({subject.facts.doubt})")
        latency = spec["timing"]["latencyNs"]
        low, high = latency.get("confidence95", (None, None))
        return StoredRow(
            level=entry.level,
            problem=entry.problem,
            status=PASSED,
            reason=None,
            family=subject.family,
            stale=row.stale,
            mean_ns=latency["mean"],
            min_ns=latency.get("minimum"),
            max_ns=latency.get("maximum"),
            median_ns=latency.get("median"),
            std_ns=spec["measurements"][0]["value"] if "measurements" in spec else None,
            ci_low_ns=low,
            ci_high_ns=high,
            samples=entry.trials,
            hardware=entry.hardware,
            precision=entry.precision,
            shapes=operation.shapes(entry.precision),
            run_name=metadata["name"],
            run_digest=run.digest,
            comparison_key=comparison_key(
                operation.sealed.digest, workload.digest, protocol.digest, environment.digest
            ),
            module_digest=subject.facts.sha256,
            environment_digest=environment.digest,
            protocol_digest=protocol.digest,
            doubt=row.doubt,
        )
