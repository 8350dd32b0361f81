"""Stored manifests as records, and as one submission."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import orjson

from etl.load.store import Store
from etl.models import Batch, Json
from etl.text import count, some


def record(manifests: dict[str, Json], run_digest: str) -> Json:
    run = manifests[run_digest]
    return {
        "run": run,
        "protocol": manifests[run["spec"]["protocolDigest"]],
        "environment": manifests[run["spec"]["environmentDigest"]],
    }


def record_lines(store: Store, batches: Sequence[Batch]) -> Iterator[bytes]:
    for batch in batches:
        manifests = store.manifests(batch)
        records = (record(manifests, row.run_digest) for row in store.rows(batch) if row.run_digest)
        yield b"".join(orjson.dumps(each) + b"\n" for each in records)


def submission(store: Store, batches: Sequence[Batch]) -> tuple[bytes, list[str]]:
    """The document, and warnings about it."""
    kinds: dict[str, dict[str, Json]] = defaultdict(dict)
    runs: dict[str, Json] = {}
    hosts: dict[tuple[str | None, str | None], set[str]] = defaultdict(set)
    stale = 0
    for batch in batches:
        manifests = store.manifests(batch)
        for digest, manifest in manifests.items():
            kinds[manifest["kind"]].setdefault(digest, manifest)
        for row in store.rows(batch):
            if row.run_digest:
                runs.setdefault(row.run_digest, record(manifests, row.run_digest))
                hosts[row.environment_digest, row.hardware].add(batch.host)
                stale += bool(row.stale)
    warnings = [
        f"{some(sorted(sharing), 20)} share one environment ({gpu}), so KernelIndex would pool "
        "their runs of a commit and rank them against each other; "
        "export each with --host to keep them apart"
        for (_, gpu), sharing in hosts.items()
        if len(sharing) > 1
    ]
    if stale:
        warnings.append(
            f"the submission holds {count(stale, 'stale run')}, and manifests cannot say so"
        )
    document = {
        "projects": list(kinds["SoftwareProject"].values()),
        "operations": list(kinds["OperationSpec"].values()),
        "workloads": list(kinds["WorkloadCase"].values()),
        "implementations": [
            {"manifest": manifest, "projectSlug": "pytorch"}
            for manifest in kinds["ImplementationRevision"].values()
        ],
        "runs": list(runs.values()),
    }
    return orjson.dumps(document) + b"\n", warnings
