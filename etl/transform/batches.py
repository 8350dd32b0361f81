"""Joins a timing file to its modules: one row for every entry, and a run for every good one."""

from collections import Counter
from collections.abc import Mapping
from functools import cache, partial

from etl.canonical import comparison_key
from etl.models import PASSED, REJECTED, Batch, Blob, Derived, Entry, Json, Problem
from etl.text import count, slug, some
from etl.transform import hardware, manifests, modes, names
from etl.transform.manifests import ManifestError, Sealed, Subject
from etl.transform.problems import ProblemReader
from etl.transform.timings import TimingFile


class Transformer:
    """Derives batches. Those of one commit share their operations, so pass them in a row."""

    def __init__(self, reader: ProblemReader) -> None:
        self._reader = reader
        self._catalogue: _Catalogue | None = None

    def derive(self, batch: Batch, timings: TimingFile, modules: Mapping[str, Blob]) -> Derived:
        prefix = "KernelBench"
        if batch.repository:
            folder = "/".join(filter(None, (batch.commit, batch.root, prefix)))
            prefix = f"https://github.com/{batch.repository}/blob/{folder}"
        if self._catalogue is None or self._catalogue.key != (prefix, batch.modules):
            self._catalogue = _Catalogue(prefix, batch.modules)
        builder = _Builder(batch, timings.entries, self._catalogue)
        rows = [builder.row(entry, self._facts(batch, entry, modules)) for entry in timings.entries]
        return Derived(builder.manifests, rows, timings.warnings + builder.warnings())

    def _facts(self, batch: Batch, entry: Entry, modules: Mapping[str, Blob]) -> Problem | str:
        module = modules.get(entry.path)
        if module is None:
            at = f" at {batch.commit[:7]}" if batch.commit else ""
            return f"no such module{at}: pass the --source and --ref that were timed"
        return self._reader.read(module)


class _Catalogue:
    """The manifests that depend on one commit's modules and not on a host."""

    def __init__(self, prefix: str, modules: str) -> None:
        self.key = prefix, modules
        self._prefix = prefix
        self._operations: dict[str, tuple[Subject, Sealed]] = {}
        self._workloads: dict[tuple[str, str | None], Sealed] = {}
        self._implementations: dict[tuple[str, str, str], Sealed] = {}

    def manifests(
        self, entry: Entry, facts: Problem, precision: str | None, mode: str, title: str
    ) -> tuple[Subject, Sealed, Sealed, Sealed]:
        path = entry.path
        if path not in self._operations:
            subject = manifests.subject(entry.level, entry.problem, facts)
            self._operations[path] = subject, manifests.operation(subject, f"{self._prefix}/{path}")
        subject, operation = self._operations[path]
        case, revision = (path, precision), (path, mode, title)
        if case not in self._workloads:
            self._workloads[case] = manifests.workload(subject, operation.digest, precision)
        if revision not in self._implementations:
            built = manifests.implementation(subject, operation.digest, mode, title)
            self._implementations[revision] = built
        return subject, operation, self._workloads[case], self._implementations[revision]


class _Builder:
    def __init__(self, batch: Batch, entries: list[Entry], catalogue: _Catalogue) -> None:
        self.manifests: dict[str, bytes] = {}
        self._batch = batch
        self._catalogue = catalogue
        self._stale = set(batch.stale or ())
        self._host_slug = slug(batch.host)
        self._provider = names.provider(batch.host)
        self._mode_title = modes.mode_title(batch.mode, batch.file)
        self._source = "kernelbench" if batch.origin == batch.repository else "kernelbench-local"
        self._gpus = Counter(
            gpu for entry in entries if entry.status == PASSED and (gpu := self._gpu(entry))
        )
        self._project = manifests.project()
        self._protocol = cache(manifests.protocol)
        self._environment = cache(
            partial(
                manifests.environment, batch.host, options=batch.options, mixed=len(self._gpus) > 1
            )
        )

    def row(self, entry: Entry, facts: Problem | str) -> Json:
        row: Json = {
            "level": entry.level,
            "problem": entry.problem,
            "status": entry.status,
            "reason": entry.reason,
            "family": names.family(entry.level, entry.problem),
            "stale": None if self._batch.stale is None else entry.path in self._stale,
        }
        if entry.status != PASSED:
            return row
        if isinstance(facts, str):
            return row | {"status": REJECTED, "reason": facts}
        if (gpu := self._gpu(entry)) is None:
            return row | {"status": REJECTED, "reason": "no hardware: pass --hardware"}
        try:
            return row | self._run(entry, facts, gpu)
        except ManifestError as error:
            return row | {"status": REJECTED, "reason": str(error)}

    def warnings(self) -> list[str]:
        found = [
            f"'{gpu}' is not a GPU that kbetl knows, so its architecture is 'unknown'"
            for gpu in self._gpus
            if hardware.profile(gpu)["architecture"] == hardware.UNKNOWN
        ]
        if len(self._gpus) > 1:
            shares = [f"{gpu} ({count(n, 'entry', 'entries')})" for gpu, n in self._gpus.items()]
            found.append(f"mixed GPUs in one file, kept as separate environments: {some(shares)}")
        return found

    def _gpu(self, entry: Entry) -> str | None:
        return entry.hardware or self._batch.options.get("hardware")

    def _run(self, entry: Entry, facts: Problem, gpu: str) -> Json:
        batch = self._batch
        precision = entry.precision or batch.options.get("precision")
        subject, operation, workload, implementation = self._catalogue.manifests(
            entry, facts, precision, batch.mode, self._mode_title
        )
        protocol, environment = self._protocol(entry.trials), self._environment(gpu)
        metadata = names.metadata(
            (self._host_slug, batch.mode, subject.slug),
            f"{subject.title} · {self._mode_title} · {self._provider}",
        )
        spec: Json = manifests.timing(entry) | {
            "status": "passed",
            "implementationDigest": implementation.digest,
            "workloadDigest": workload.digest,
            "protocolDigest": protocol.digest,
            "environmentDigest": environment.digest,
            "sourceNative": {
                "source": self._source,
                "benchmark": f"{batch.host}/{batch.file}",
                "externalId": f"{batch.host}/{batch.mode}/{entry.path}",
                "metrics": manifests.metrics(entry),
            },
            "observedAt": batch.observed_at,
        }
        run = manifests.run(metadata, spec)
        self.manifests.update(
            (self._project, protocol, environment, operation, workload, implementation, run)
        )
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
            "shapes": facts.shapes(precision),
            "run_name": metadata["name"],
            "run_digest": run.digest,
            "comparison_key": comparison_key(
                operation.digest, workload.digest, protocol.digest, environment.digest
            ),
            "module_digest": facts.sha256,
            "environment_digest": environment.digest,
            "protocol_digest": protocol.digest,
        }
