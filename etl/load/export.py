"""Writes batches in the four export formats."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import orjson

from etl.load.store import Store
from etl.models import PASSED, Batch, Json
from etl.text import count, some

FORMATS = ("jsonl", "submission", "csv", "parquet")


def record(manifests: dict[str, Json], run_digest: str) -> Json:
    run = manifests[run_digest]
    return {
        "run": run,
        "protocol": manifests[run["spec"]["protocolDigest"]],
        "environment": manifests[run["spec"]["environmentDigest"]],
    }


def export(
    store: Store, batches: Sequence[Batch], form: str, warn: Callable[[str], None]
) -> Iterator[bytes]:
    if form == "jsonl":
        for batch in batches:
            manifests = store.manifests(batch)
            records = (record(manifests, row["run_digest"]) for row in _passed(store, batch))
            yield b"".join(orjson.dumps(each) + b"\n" for each in records)
    elif form == "submission":
        yield orjson.dumps(_submission(store, batches, warn)) + b"\n"
    else:
        from etl.load.table import frame
        from etl.spreadsheet import to_csv

        if form == "csv":
            yield to_csv(frame(store, batches)).encode()
        else:
            frame(store, batches).write_parquet(parquet := io.BytesIO())
            yield parquet.getvalue()


def _passed(store: Store, batch: Batch) -> list[Json]:
    return [row for row in store.rows(batch) if row["status"] == PASSED]


def _submission(store: Store, batches: Sequence[Batch], warn: Callable[[str], None]) -> Json:
    kinds: dict[str, dict[str, Json]] = defaultdict(dict)
    runs: dict[str, Json] = {}
    hosts: dict[str, set[str]] = defaultdict(set)
    gpus: dict[str, str] = {}
    stale = 0
    for batch in batches:
        manifests = store.manifests(batch)
        for digest, manifest in manifests.items():
            kinds[manifest["kind"]].setdefault(digest, manifest)
        for row in _passed(store, batch):
            runs.setdefault(row["run_digest"], record(manifests, row["run_digest"]))
            hosts[row["environment_digest"]].add(batch.host)
            gpus[row["environment_digest"]] = row["hardware"]
            stale += bool(row["stale"])
    for environment, sharing in hosts.items():
        if len(sharing) > 1:
            warn(
                f"{some(sorted(sharing), 20)} share one environment ({gpus[environment]}), so "
                "KernelIndex would pool their runs of a commit and rank them against each other; "
                "export each with --host to keep them apart"
            )
    if stale:
        warn(f"the submission holds {count(stale, 'stale run')}, and manifests cannot say so")
    return {
        "projects": list(kinds["SoftwareProject"].values()),
        "operations": list(kinds["OperationSpec"].values()),
        "workloads": list(kinds["WorkloadCase"].values()),
        "implementations": [
            {"manifest": manifest, "projectSlug": "pytorch"}
            for manifest in kinds["ImplementationRevision"].values()
        ],
        "runs": list(runs.values()),
    }
