"""The commands that need only the store: export, verify and remove."""

from collections.abc import Callable, Iterable
from typing import BinaryIO

from etl import transform
from etl.errors import UnknownNameError, UsageError
from etl.fetch.sample import NOTICE
from etl.load import export as manifests
from etl.load.selection import KINDS, Filters, select
from etl.load.store import Store, StorePath
from etl.load.verify import verify as faults_of
from etl.load.writer import Writer
from etl.models import SAMPLE, Batch, Json
from etl.results import Exported, Verification
from etl.text import count


def outdated_notice(store: Store) -> list[str]:
    old = sum(batch.transform < transform.VERSION for batch in store.batches.values())
    notice = (
        f"{count(old, 'batch', 'batches')} in {store.path} came from an older transform; "
        "`kbetl rebuild` brings the store up to date"
    )
    return [notice] * bool(old)


def notices(store: Store, batches: Iterable[Batch]) -> list[str]:
    return outdated_notice(store) + [NOTICE] * any(batch.origin == SAMPLE for batch in batches)


def export(store: Store, batches: list[Batch], form: str, output: BinaryIO) -> Exported:
    warnings = notices(store, batches) + ["no batch fits, so the export is empty"] * (not batches)
    if form == "jsonl":
        output.writelines(manifests.record_lines(store, batches))
    elif form == "submission":
        document, cautions = manifests.submission(store, batches)
        output.write(document)
        warnings += cautions
    else:
        from etl.pipeline.frames import frame  # These load polars.
        from etl.spreadsheet import to_csv

        if form == "csv":
            output.write(to_csv(frame(store, batches)).encode())
        else:
            frame(store, batches).write_parquet(output)
    return Exported(len(batches), warnings)


def verify(path: StorePath) -> Verification:
    store = Store(path)
    store.require_folder()
    result = faults_of(store)
    left = count(len(result.uncommitted), "file or folder", "files or folders")
    unfinished = f"an unfinished run left {left} outside the index; the next load clears that"
    return result._replace(
        warnings=outdated_notice(store) + [unfinished] * bool(result.uncommitted)
    )


def remove(
    path: StorePath, filters: Filters, confirm: Callable[[list[Json]], bool] | None
) -> list[Json]:
    if not any(filters):
        raise UsageError(f"say what to remove, with --{' or --'.join(KINDS)}")
    batches = select(Store.existing(path).batches.values(), filters)
    if not batches:
        raise UnknownNameError("no batch fits all of those filters")
    summaries = [batch.summary() for batch in batches]
    if confirm and not confirm(summaries):
        return []
    with Writer(path) as writer:
        writer.store.require_index()
        writer.commit(remove=batches)
    return summaries
