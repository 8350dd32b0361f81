"""What the commands that read a store must say about the store itself."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from etl import transform
from etl.core.advice import Advised
from etl.core.batch import Batch
from etl.core.binding import RULES, Job
from etl.core.defaults import UPSTREAM
from etl.core.messages import OF_THE_STORE, of_kind
from etl.core.models import FOLDER, SAMPLE, SAMPLE_NOTICE
from etl.core.text import count
from etl.core.today import Today
from etl.store.completion import is_traced
from etl.store.store import Store
from etl.store.table import Table


def table_notices(table: Table, batches: Sequence[Batch]) -> list[str]:
    """Give the store's notices, and those on the todays that judge these batches."""
    todays = table.todays.judging(batches)
    return store_notices(table.store, batches) + guess_notices(table.store, todays)


def store_notices(store: Store, batches: Iterable[Batch]) -> list[str]:
    """Warn of what is wrong with the store, and of made-up figures among these batches."""
    notices = transform_notices(store) + _stray_notices(store)
    if any(batch.origin == SAMPLE for batch in batches):
        notices.append(SAMPLE_NOTICE)
    return notices


def restated_notices(table: Table, batches: Iterable[Batch]) -> list[str]:
    """Warn of each timing file that is stored twice, with other options."""
    by_values: dict[object, list[Batch]] = defaultdict(list)
    for batch in batches:
        by_values[batch.origin, batch.timing_file.blob].append(batch)
    notices: list[str] = []
    for best, *others in (sorted(same, key=table.binding_order) for same in by_values.values()):
        differing = [b for b in others if b.timing_file.options != best.timing_file.options]
        if differing:
            text = (
                f"{best.label} is stored twice, with other options, so its pages may disagree. "
                f"The site takes the batch {best.id[:8]}. To take out the other, run"
            )
            command = table.store.advice.command("remove", batch=differing[0].id)
            notices.append(Advised(text, command))
    return notices


def _stray_notices(store: Store) -> list[str]:
    strays = store.stray_batches()
    removed = store.removed_batches() if strays else []
    adoptable = set(strays).difference(removed)
    texts = []
    if removed:
        texts.append(
            f"A removal did not finish. {count(len(removed), 'batch is', 'batches are')} "
            "removed, but still on the disk. The next load deletes the files."
        )
    if adoptable:
        texts.append(
            f"{count(len(adoptable), 'batch is', 'batches are')} outside the index. A run did not "
            "finish, or the index is an older copy. The next load adopts every complete batch."
        )
    rebuild = store.advice.command("rebuild")
    return [Advised(f"{text} To do that now, run", rebuild) for text in texts]


def transform_notices(store: Store) -> list[str]:
    """Warn of batches that an older transform made."""
    old = sum(batch.transform < transform.VERSION for batch in store.batches.values())
    if not old:
        return []
    text = (
        f"{count(old, 'batch', 'batches')} in {store.path} came from an older kbetl. "
        "To bring the store up to date, run"
    )
    return [of_kind(OF_THE_STORE, Advised(text, store.advice.command("rebuild")))]


def guess_notices(store: Store, todays: Iterable[Today]) -> list[str]:
    """Warn of each today that is only a guess, and name the command that records it."""
    notices: list[str] = []
    for today in todays:
        if not today.is_guess:
            continue
        origin, root = today.key
        source = {UPSTREAM: None, FOLDER: "YOUR_FOLDER"}.get(origin, origin)
        newest = f"commit, {today.commit[:7]}," if today.commit else "state"
        text = (
            f"The store has no record of today's problems in {origin}. The newest stored "
            f"{newest} stands in, which is a guess. To record today's problems, run"
        )
        notices.append(Advised(text, store.advice.command("ingest", source=source, root=root)))
    return notices


def provenance_notices(store: Store) -> list[str]:
    """Name what only a source can complete. A file or a folder has no history but the store."""
    warnings = []
    rules = [b.provenance.rules for b in store.batches.values() if b.measured_commit]
    from_paths = sum(not is_traced(batch) for batch in store.batches.values())
    if from_paths:
        warnings.append(
            f"{count(from_paths, 'batch keeps', 'batches keep')} an earlier kbetl's guess "
            "at which commit was timed. Only the source can correct that guess. "
            "Backfill again, or remove each such batch and load its timing file again."
        )
    from_store = sum(1 < version < RULES for version in rules)
    if from_store:
        warnings.append(
            f"{count(from_store, 'batch knows', 'batches know')} only as much of what was timed "
            "as the store shows. To add what the source knows, repeat the ingest or backfill "
            "that loaded each batch."
        )
    return warnings


def misbound_notices(store: Store, batches: Iterable[Batch], job: Job) -> list[str]:
    """Point out a job's file as format 1 bound it: to whichever commit wrote it."""
    file, provenance = job.binding.timing_file, job.binding.provenance
    timed_commit = provenance.timed.commit or provenance.measured_commit
    return [
        Advised(
            f"{job.place} is also stored with problems that it did not time. "
            "To take that copy out, run",
            store.advice.command("remove", batch=batch.id),
        )
        for batch in batches
        if not is_traced(batch)
        and (batch.path, batch.timing_file.blob) == (file.path, file.blob)
        and batch.timed_commit != timed_commit
    ]
