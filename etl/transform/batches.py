"""Joins a timing file to its modules: one row for every entry, and a run for every good one."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TypeVar

from etl.canonical import comparison_key
from etl.models import PASSED, REJECTED, Batch, Blob, Derived, Entry, Json, Problem
from etl.text import count, slug, some
from etl.transform import hardware, manifests, modes, names
from etl.transform.manifests import ManifestError, Sealed, Subject
from etl.transform.problems import ProblemReader
from etl.transform.timings import TimingFile

T = TypeVar("T")


class Transformer:
    """Derives batches. Neighbouring commits share most manifests, so pass them in order."""

    def __init__(self, reader: ProblemReader) -> None:
        self._reader = reader
        self._operations: dict[str, _Operation] = {}

    def derive(self, batch: Batch, timings: TimingFile, modules: Mapping[str, Blob]) -> Derived:
        prefix = "KernelBench"
        if batch.repository:
            folder = "/".join(filter(None, (batch.commit, batch.root, prefix)))
            prefix = f"https://github.com/{batch.repository}/blob/{folder}"
        builder = _Builder(batch, timings.entries)
        stale = set(batch.stale or ())
        rows = []
        for entry in timings.entries:
            path = entry.path
            row: Json = {
                "level": entry.level,
                "problem": entry.problem,
                "status": entry.status,
                "reason": entry.reason,
                "family": names.family(entry.level, entry.problem),
                "stale": None if batch.stale is None else path in stale,
            }
            if entry.status == PASSED:
                try:
                    facts = self._facts(batch, modules.get(path))
                    row |= builder.run(entry, self._operation(entry, facts, f"{prefix}/{path}"))
                except ManifestError as error:
                    row |= {"status": REJECTED, "reason": str(error)}
            rows.append(row)
        return Derived(builder.manifests, rows, timings.warnings + builder.warnings())

    def _operation(self, entry: Entry, facts: Problem, uri: str) -> "_Operation":
        known = self._operations.get(entry.path)
        if known is None or known.subject.facts is not facts or len(known.uri) != len(uri):
            known = self._operations[entry.path] = _Operation(entry, facts, uri)
        elif known.uri != uri:
            known.move(uri)
        return known

    def _facts(self, batch: Batch, module: Blob | None) -> Problem:
        if module is None:
            at = f" at {batch.commit[:7]}" if batch.commit else ""
            raise ManifestError(f"no such module{at}: pass the --source and --ref that were timed")
        facts = self._reader.read(module)
        if isinstance(facts, str):
            raise ManifestError(facts)
        return facts


class _Operation:
    """One version of a problem, with the manifests that do not depend on a host."""

    def __init__(self, entry: Entry, facts: Problem, uri: str) -> None:
        self.uri = uri
        self.subject = manifests.subject(entry.level, entry.problem, facts)
        self.sealed = manifests.operation(self.subject, uri)
        self.shapes = facts.shapes()
        # Each with the digest of the operation that it points to.
        self._built: dict[object, tuple[Sealed, str]] = {}

    def move(self, uri: str) -> None:
        self.sealed, self.uri = manifests.repointed(self.sealed, "uri", self.uri, uri), uri

    def workload(self, precision: str | None) -> Sealed:
        return self._dependent(manifests.workload, "operationSpecDigest", precision)

    def implementation(self, mode: tuple[str, str]) -> Sealed:
        return self._dependent(manifests.implementation, "specDigest", mode)

    def _dependent(
        self, build: Callable[[Subject, str, T], Sealed], key: str, variant: T
    ) -> Sealed:
        digest = self.sealed.digest
        sealed, target = self._built.get(variant) or (build(self.subject, digest, variant), digest)
        if target != digest:
            sealed = manifests.repointed(sealed, key, target, digest)
        self._built[variant] = sealed, digest
        return sealed


class _Builder:
    """The runs of one batch."""

    def __init__(self, batch: Batch, entries: list[Entry]) -> None:
        self.manifests: dict[str, bytes] = {}
        self._batch = batch
        self._stated_gpu = batch.options.get("hardware")
        self._stated_precision = batch.options.get("precision")
        self._mode = batch.mode, modes.mode_title(batch.mode, batch.file)
        self._name = slug(f"{batch.host}-{batch.mode}")
        self._title = f" · {self._mode[1]} · {names.provider(batch.host)}"
        self._source = "kernelbench" if batch.origin == batch.repository else "kernelbench-local"
        gpus = (entry.hardware or self._stated_gpu for entry in entries if entry.status == PASSED)
        self._gpus = Counter(filter(None, gpus))
        self._doubts: list[str] = []
        self._project = manifests.project()
        self._protocol = cache(manifests.protocol)
        mixed = len(self._gpus) > 1
        self._environment = cache(
            partial(manifests.environment, batch.host, options=batch.options, mixed=mixed)
        )

    def warnings(self) -> list[str]:
        unknown = [g for g in self._gpus if hardware.profile(g)["architecture"] == hardware.UNKNOWN]
        found = []
        if unknown:
            found.append(f"unknown GPU, imported with architecture 'unknown': {some(unknown)}")
        if len(self._gpus) > 1:
            shares = [f"{gpu} ({count(n, 'entry', 'entries')})" for gpu, n in self._gpus.items()]
            found.append(f"mixed GPUs in one file, kept as separate environments: {some(shares)}")
        if self._doubts:
            found.append(f"scalars of unknown value are left out: {some(self._doubts, 2)}")
        return found

    def run(self, entry: Entry, operation: _Operation) -> Json:
        """Adds the run and all that it refers to, and gives the columns of its row."""
        batch, subject = self._batch, operation.subject
        gpu = entry.hardware or self._stated_gpu
        if gpu is None:
            raise ManifestError("no hardware: pass --hardware")
        precision = entry.precision or self._stated_precision
        workload = operation.workload(precision)
        implementation = operation.implementation(self._mode)
        protocol, environment = self._protocol(entry.trials), self._environment(gpu)
        metadata = names.metadata(f"{self._name}-{subject.slug}", subject.title + self._title)
        spec, metrics = manifests.run_figures(entry)
        spec |= {
            "implementationDigest": implementation.digest,
            "workloadDigest": workload.digest,
            "protocolDigest": protocol.digest,
            "environmentDigest": environment.digest,
            "sourceNative": {
                "source": self._source,
                "benchmark": f"{batch.host}/{batch.file}",
                "externalId": f"{batch.host}/{batch.mode}/{entry.level}/{entry.problem}",
                "metrics": metrics,
            },
            "observedAt": batch.observed_at,
        }
        run = manifests.run(metadata, spec)
        self.manifests.update(
            (self._project, protocol, environment, operation.sealed, workload, implementation, run)
        )
        if subject.facts.doubt:
            self._doubts.append(f"{entry.path} ({subject.facts.doubt})")
        latency = spec["timing"]["latencyNs"]
        low, high = latency.get("confidence95", (None, None))
        return {
            "mean_ns": latency["mean"],
            "min_ns": latency.get("minimum"),
            "max_ns": latency.get("maximum"),
            "median_ns": latency.get("median"),
            "std_ns": spec["measurements"][0]["value"] if "measurements" in spec else None,
            "ci_low_ns": low,
            "ci_high_ns": high,
            "samples": entry.trials,
            "hardware": gpu,
            "precision": precision,
            "shapes": subject.facts.shapes(precision) if precision else operation.shapes,
            "run_name": metadata["name"],
            "run_digest": run.digest,
            "comparison_key": comparison_key(
                operation.sealed.digest, workload.digest, protocol.digest, environment.digest
            ),
            "module_digest": subject.facts.sha256,
            "environment_digest": environment.digest,
            "protocol_digest": protocol.digest,
        }
