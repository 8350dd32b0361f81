"""Ingest: every timing file at one commit."""

from collections import Counter
from collections.abc import Iterable, Sequence

from etl.errors import UsageError
from etl.fetch.history import History
from etl.models import FOLDER, Batch, Snapshot, TimingPath
from etl.pipeline.fit import better_fit
from etl.pipeline.gaps import note_passed_over
from etl.pipeline.loader import Loader
from etl.pipeline.plans import Planner
from etl.text import match_name, some
from etl.transform.modes import file_mode, mode_key


def ingest_release(
    loader: Loader,
    ref: str | None,
    hosts: Sequence[str],
    modes: Sequence[str],
    options: dict[str, str],
) -> None:
    releases, source = loader.releases, loader.releases.source
    if "observed_at" in options and source.repository:
        raise UsageError("--observed-at is for --file or a folder; a commit has its own date")
    pinned = source.resolve(ref) if ref else None
    history = History(releases, pinned.sha if pinned else None)
    commit = pinned or history.commit(0)
    if commit is None:
        raise releases.no_timings(source.resolve(None))
    loader.report.commit = commit.sha or None

    earlier = loader.store.of_origin(source.origin, releases.root)
    stored = [batch for batch in earlier if batch.options == options]
    here = {batch.path: batch for batch in stored if batch.commit == commit.sha}
    # A store that has all of the commit's files can stand in for its tree.
    whole = here and all(batch.files_present == len(here) for batch in here.values())
    if whole and loader.all_stored([here[path] for path in _choose(here, hosts, modes)]):
        return

    snapshot = releases.snapshot(commit)
    if not snapshot.timings:
        raise releases.no_timings(commit)
    if not snapshot.modules:
        raise releases.no_modules(commit)
    paths = _choose(snapshot.timings, hosts, modes)
    loader.note_skipped(snapshot.skipped)
    _note_shared_modes(loader, paths)
    if not commit.sha:
        loader.load(snapshot, _folder_plans(loader, snapshot, paths, options))
        return

    planner = Planner(releases, snapshot, options, history.sequence(commit))
    newest = {batch.path: batch for batch in stored}
    unchanged = [
        newest[path]
        for path in paths
        if path in newest
        and (newest[path].timing_blob, newest[path].modules)
        == (snapshot.timings[path], planner.modules)
    ]
    if pinned or len(unchanged) < len(paths) or not loader.all_stored(unchanged):
        loader.load(snapshot, _plans(loader, history, planner, snapshot, paths))
    if earlier and not pinned:
        note_passed_over(loader.report, history, earlier, paths if hosts or modes else None)
    for place, problems in loader.unmatched.items():
        if advice := better_fit(history, snapshot, problems):
            loader.report.warn(f"{place}: {advice}")


def _choose(
    available: Iterable[TimingPath], hosts: Sequence[str], modes: Sequence[str]
) -> list[TimingPath]:
    paths = sorted(available)
    if hosts:
        known = [path.host for path in paths]
        hint = " (`kbetl hosts` also lists deleted ones, which `kbetl backfill` loads)"
        names = {match_name("host", host, known, hint) for host in hosts}
        paths = [path for path in paths if path.host in names]
    if modes:
        known = [file_mode(path.file) for path in paths]
        names = {match_name("mode", mode_key(mode) or mode, known) for mode in modes}
        paths = [path for path in paths if file_mode(path.file) in names]
    return paths


def _plans(
    loader: Loader, history: History, planner: Planner, snapshot: Snapshot, paths: list[TimingPath]
) -> list[Batch]:
    writers = history.writers(snapshot, paths)
    if undated := [str(path) for path in paths if path not in writers]:
        loader.report.warn(
            f"the clone is shallow, so the date and staleness of {some(undated)} are unknown; "
            "run `git fetch --unshallow`, then `kbetl remove` these batches and ingest again"
        )
    latest = history.step(0)
    written = len(latest.written) if latest.snapshot.commit == snapshot.commit else 0
    return planner.committed(paths, writers, written)


def _folder_plans(
    loader: Loader, snapshot: Snapshot, paths: list[TimingPath], options: dict[str, str]
) -> list[Batch]:
    releases = loader.releases
    planner = Planner(releases, snapshot, options, 0)
    return [
        planner.without_history(
            FOLDER,
            path,
            snapshot.timings[path],
            releases.source.modified_at(releases.timing_path(path)),
        )
        for path in paths
    ]


def _note_shared_modes(loader: Loader, paths: list[TimingPath]) -> None:
    for (host, mode), files in Counter((p.host, file_mode(p.file)) for p in paths).items():
        if files > 1:
            loader.report.warn(f"{host} has {files} files of mode {mode}; each is its own batch")
