"""Finds one run by external id, name or digest prefix."""

import re
from typing import NamedTuple

from etl.errors import UnknownNameError
from etl.load.export import record
from etl.load.rows import RowReader
from etl.load.selection import Filters, select
from etl.load.store import Store
from etl.models import PASSED, Batch, Json
from etl.text import some


class Run(NamedTuple):
    batch: Batch
    row: Json
    record: Json
    workload: Json
    operation: Json
    implementation: Json
    others: list[Json]
    superseded: str | None
    """Says so if a newer batch has no run for this entry."""


def find_run(store: Store, wanted: str, commit: str | None, origin: str | None) -> Run:
    batches = list(store.batches.values())
    if commit or origin:
        batches = select(
            batches, Filters([origin] if origin else (), commit=[commit] if commit else ())
        )
    found = _matches(store, batches, wanted)
    if not found:
        raise UnknownNameError(
            f"the store has no run '{wanted}'; give HOST/MODE/LEVEL/PROBLEM, "
            "a run's name or the start of its digest"
        )
    found.sort(key=lambda pair: pair[0].age, reverse=True)
    passed = [pair for pair in found if pair[1]["status"] == PASSED]
    if not passed:
        raise UnknownNameError(f"'{wanted}' has no run: {_without_run(*found[0])}")
    batch, row = passed[0]
    newer = next(pair for pair in found if pair[0].origin == batch.origin)
    superseded = _without_run(*newer) if newer[0].age[:2] > batch.age[:2] else None
    manifests = store.manifests(batch)
    spec = manifests[row["run_digest"]]["spec"]
    workload = manifests[spec["workloadDigest"]]
    return Run(
        batch,
        next(r for r in RowReader(store).rows(batch) if r["run_digest"] == row["run_digest"]),
        record(manifests, row["run_digest"]),
        workload,
        manifests[workload["spec"]["operationSpecDigest"]],
        manifests[spec["implementationDigest"]],
        [other.summary() | {"run_digest": its["run_digest"]} for other, its in passed[1:]],
        superseded,
    )


def _without_run(batch: Batch, row: Json) -> str:
    return f"in {batch.label} from {batch.origin} it is {row['status']} ({row['reason']})"


def _matches(store: Store, batches: list[Batch], wanted: str) -> list[tuple[Batch, Json]]:
    host, slash, rest = wanted.partition("/")
    if slash:
        own = [batch for batch in batches if batch.host == host]
        own = own or [batch for batch in batches if batch.host.casefold() == host.casefold()]
        if len(hosts := sorted({batch.host for batch in own})) > 1:
            raise UnknownNameError(f"host '{host}' is ambiguous: write {' or '.join(hosts)}")
        return [
            (batch, row)
            for batch in own
            for row in store.rows(batch)
            if f"{batch.mode}/{row['level']}/{row['problem']}" in (rest, f"{rest}.py")
        ]
    prefix = "sha256:" + wanted.lower().removeprefix("sha256:")
    by_digest = re.fullmatch(r"sha256:[0-9a-f]+", prefix) is not None
    found = [
        (batch, row)
        for batch in batches
        for row in store.rows(batch)
        if row["status"] == PASSED
        and (row["run_digest"].startswith(prefix) if by_digest else row["run_name"] == wanted)
    ]
    digests = sorted({row["run_digest"][7:19] for _, row in found})
    if by_digest and len(digests) > 1:
        raise UnknownNameError(f"digest '{wanted}' is ambiguous: {some(digests)}")
    return found
