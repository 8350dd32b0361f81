"""Backfill: every version of a host's files, each at the commit that wrote it."""

from collections import defaultdict
from collections.abc import Sequence

from etl.fetch.history import History, Step
from etl.models import Batch
from etl.pipeline.loader import Loader
from etl.pipeline.plans import Planner
from etl.pipeline.survey import open_history
from etl.text import match_name, some


def backfill_history(
    loader: Loader,
    hosts: Sequence[str] | None,
    ref: str | None,
    period: tuple[str, str],
    options: dict[str, str],
) -> None:
    """`hosts` is None for all of them."""
    releases = loader.releases
    history = open_history(releases, ref)
    commits = list(history.commits())
    loader.report.commit = commits[0].sha
    since, until = period
    positions = [at for at, commit in enumerate(commits) if since <= commit.date <= until][::-1]
    names = None
    if hosts is not None:
        writing = [{path.host for path in step.written} for step in history.steps()]
        names = {match_name("host", host, set().union(*writing)) for host in hosts}
        positions = [at for at in positions if names & writing[at]]

    measured: dict[str | None, list[Batch]] = defaultdict(list)
    for batch in loader.store.of_origin(releases.source.origin, releases.root):
        if batch.commit == batch.measured_commit and batch.options == options:
            measured[batch.commit].append(batch)

    loader.commit_each = True
    loader.progress.start(len(positions))
    skipped: set[str] = set()
    for at in positions:
        stored = measured.get(commits[at].sha, [])
        # A finished commit costs no request, so a resumed backfill spends its limit on the rest.
        finished = names is None and stored and stored[0].files_written == len(stored)
        if not (finished and loader.all_stored(stored)):
            step = history.step(at)
            skipped.update(step.snapshot.skipped)
            _load_step(loader, history, at, step, names, options)
        loader.progress.advance()
    loader.note_skipped(skipped)
    if not any(loader.report.batches.values()) and not loader.report.errors:
        loader.report.warn("no commit wrote such a timing file in that period")


def _load_step(
    loader: Loader,
    history: History,
    position: int,
    step: Step,
    hosts: set[str] | None,
    options: dict[str, str],
) -> None:
    paths = sorted(path for path in step.written if hosts is None or path.host in hosts)
    commit = step.snapshot.commit
    if paths and step.cut_off:
        loader.report.errors.append(
            f"the clone is shallow and ends at {commit.sha[:7]}, so who wrote "
            f"{some([str(path) for path in paths])} is unknown; run `git fetch --unshallow`"
        )
    elif paths:
        sequence = history.sequence(commit, position)
        planner = Planner(loader.releases, step.snapshot, options, sequence)
        plans = planner.committed(paths, dict.fromkeys(paths, step), len(step.written))
        loader.load(step.snapshot, plans)
