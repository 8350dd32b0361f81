"""Rebuild: derives batches again from their stored inputs, offline."""

from etl import transform
from etl.core import defaults
from etl.core.advice import Advised, about
from etl.core.batch import Batch
from etl.core.binding import TreeKey
from etl.core.models import FILE, FOLDER, SAMPLE, AnyPath
from etl.core.rows import StoredRow
from etl.core.today import RecordedToday, Today
from etl.errors import InputError, StoreError
from etl.results import ChangedRun, Rebuilt
from etl.store import layout
from etl.store.notices import provenance_notices
from etl.store.store import Store
from etl.store.table import Table
from etl.store.writer import Writer
from etl.transform.rows import timing_set
from etl.transform.runs import Deriver


def rebuild(store: AnyPath = defaults.STORE) -> Rebuilt:
    """Mend what can be derived, and bring every batch up to the current transform and format."""
    with Writer(store) as writer:
        return _rebuild(writer)


def _rebuild(writer: Writer) -> Rebuilt:
    store = writer.store
    store.require_folder()
    if store.has_index or store.index_damage:
        writer.acquire()
    has_lost_index = store.index_damage is not None
    set_aside = writer.adopt_strays() if has_lost_index else []
    work = _Rebuild(writer)
    for batch in sorted(store.batches.values(), key=lambda batch: batch.age):
        work.derive_again(batch)
    for today in store.todays.values():
        work.mend_today(today)
    writer.commit()
    work.repaired += writer.drop_damaged_source_records()
    warnings = [notice for notice in writer.notices if notice not in set_aside]
    return Rebuilt(
        batches=len(store.batches),
        repaired=[layout.INDEX, *work.repaired] if has_lost_index else work.repaired,
        upgraded=work.upgraded,
        changed=work.changed,
        errors=set_aside + work.errors,
        warnings=warnings + provenance_notices(store),
    )


class _Rebuild:
    def __init__(self, writer: Writer) -> None:
        self.repaired: list[str] = []
        self.changed: list[ChangedRun] = []
        self.errors: list[str] = []
        self.upgraded = 0
        self._writer = writer
        self._store = writer.store
        self._deriver = Deriver()
        self._table = Table(writer.store)
        self._parsers = self._table.parsers
        self._lost: set[str] = set()

    def derive_again(self, old: Batch) -> None:
        store = self._store
        if old.transform > transform.VERSION:
            raise StoreError(f"{old.label} was stored by a newer kbetl. Upgrade kbetl.")
        damaged = store.damaged_files(old)
        lost = [name for name in damaged if layout.is_input(name)]
        if lost:
            self._report_lost(lost, _fetching_command(store, old), _caveat(old))
            return
        job = self._table.job(old)
        try:
            derived = self._deriver.derive(timing_set(job, self._parsers, for_runs=True))
        except InputError as error:
            self.errors.append(about(f"{old.label} stays as it was", error.message))
            return
        if layout.file_of(old, layout.ROWS) not in damaged:
            self.changed += _changed_runs(old, store.rows(old), derived.rows)
        if self._writer.stage(derived, job.inputs) != old:
            self.upgraded += 1
        self.repaired += damaged

    def mend_today(self, recorded: RecordedToday) -> None:
        store = self._store
        damaged = store.damage_in(recorded.files)
        lost = [name for name in damaged if layout.is_input(name)]
        if lost and not self._lost.issuperset(lost):
            batches = store.of_origin(*recorded.key)
            options = _source_options(recorded.key, batches[-1].tree.problems if batches else "")
            self._report_lost(lost, store.advice.command("ingest", **options, store=store.path))
        elif damaged and not lost:
            modules = store.todays_modules(recorded)
            today = Today.of_tree(recorded, self._parsers.versions(modules))
            self._writer.stage_today(today, modules)
            self.repaired += damaged

    def _report_lost(self, names: list[str], command: str, caveat: str = "") -> None:
        self._lost.update(names)
        files = " and ".join(str(self._store.path / name) for name in names)
        text = f"{files} must be fetched again.{caveat} Before you rebuild again, run"
        self.errors.append(Advised(text, command))


def _changed_runs(batch: Batch, old: list[StoredRow], new: list[StoredRow]) -> list[ChangedRun]:
    before = {row.path: row.run_digest for row in old}
    after = {row.path: row.run_digest for row in new}
    return [
        {
            "batch": batch.id,
            "external_id": f"{batch.host}/{batch.mode}/{path}",
            "old": before.get(path),
            "new": after.get(path),
        }
        for path in before | after
        if before.get(path) != after.get(path)
    ]


def _fetching_command(store: Store, batch: Batch) -> str:
    """Write the load that fetches this batch's inputs, and so restores them."""
    source = _source_options(batch.tree.key, batch.tree.problems)
    options = {**source, "store": str(store.path), **batch.timing_file.options}
    if batch.measured_commit and not batch.binding.coverage:
        # Its commit has its modules, but not its file.
        return store.advice.command("backfill", batch.host, **options)
    file = batch.file if batch.origin == FILE else None
    return store.advice.command(
        "ingest", host=batch.host, mode=batch.mode, file=file, ref=batch.commit, **options
    )


def _source_options(key: TreeKey, problems: str) -> dict[str, str]:
    source = FOLDER.upper() if key.origin == FOLDER else key.origin
    return {"source": source, "root": key.root, "problems": problems}


def _caveat(batch: Batch) -> str:
    """Say what the command lacks. A store keeps no path, so its bytes are the same anywhere."""
    if batch.origin in (FILE, FOLDER):
        return f" Put the path of your {batch.origin} into the command below."
    if batch.origin == SAMPLE:
        return ""
    return " If GitHub lacks that commit, pass your clone as --source."
