"""The commands on a store as a whole: status, verify and remove."""

from collections.abc import Callable, Iterable

from etl import transform
from etl.core.models import SAMPLE, Batch
from etl.core.summaries import BatchSummary
from etl.core.text import count
from etl.errors import UnknownNameError, UsageError
from etl.fetch.sample import NOTICE
from etl.load.selection import KINDS, Filters, select
from etl.load.store import Store, StorePath
from etl.load.table import Part, Table
from etl.load.verify import faults
from etl.load.writer import Writer
from etl.results import Removed, Status, Verification


def outdated_notice(store: Store) -> list[str]:
    old = sum(batch.transform < transform.VERSION for batch in store.batches.values())
    notice = (
        f"{count(old, 'batch', 'batches')} in {store.path} came from an older transform; "
        f"{store.command('rebuild')} brings the store up to date"
    )
    return [notice] * bool(old)


def notices(store: Store, batches: Iterable[Batch]) -> list[str]:
    made_up = [NOTICE] * any(batch.origin == SAMPLE for batch in batches)
    return outdated_notice(store) + _strays_notice(store) + made_up


def status(store: Store, filters: Filters) -> Status:
    everything = filters.origins or {batch.origin for batch in store.batches.values()}
    batches = select(store.batches.values(), filters._replace(origins=everything))
    table = Table(store)
    summaries = [batch.summary() for batch in batches]
    for batch, summary in zip(batches, summaries, strict=True):
        if batch.measurements is None:
            summary["doubted"] = sum(bool(row.doubt) for row in table.stored(Part(batch)))
    return Status(store.format, summaries, notices(store, batches))


def verify(path: StorePath) -> Verification:
    store = Store(path)
    store.require_folder()
    problems, rows = faults(store)
    if store.index_damage:
        return Verification(0, 0, problems, [], [])
    strays = store.stray_batches()
    left = store.unfinished() + ([] if strays else store.stray_shared_files())
    files = count(len(left), "file or folder", "files or folders")
    unfinished = f"an unfinished run left {files} outside the index; the next load clears that"
    warnings = notices(store, ()) + [unfinished] * bool(left)
    return Verification(len(store.batches), rows, problems, sorted(left + strays), warnings)


def remove(
    path: StorePath, filters: Filters, confirm: Callable[[list[BatchSummary]], bool] | None
) -> Removed:
    if not any(filters):
        raise UsageError(f"say what to remove, with --{' or --'.join(KINDS)}")
    batches = select(Store.existing(path).batches.values(), filters)
    if not batches:
        raise UnknownNameError("no batch fits all of those filters")
    summaries = [batch.summary() for batch in batches]
    if confirm and not confirm(summaries):
        return Removed([], [])
    with Writer(path) as writer:
        writer.store.require_index()
        writer.commit(remove=batches)
    return Removed(summaries, writer.notices)


def _strays_notice(store: Store) -> list[str]:
    strays = count(len(found := store.stray_batches()), "batch is", "batches are")
    notice = (
        f"{strays} outside the index, which an unfinished run left or is older; "
        f"{store.command('rebuild')} or the next load adopts those that are complete"
    )
    return [notice] * bool(found)
