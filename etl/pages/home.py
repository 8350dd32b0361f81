"""The home page: is there a baseline for my GPU?"""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from etl.core.batch import Batch
from etl.core.licence import licence_name
from etl.core.models import FILE, PASSED
from etl.core.problem_path import level_of
from etl.pages import addresses, words
from etl.pages.catalogue import date_of
from etl.pages.publisher import Publisher
from etl.pages.timing_file import Checked

_RECENT_CHANGES = 8


class _Credit(NamedTuple):
    origin: str
    files: int
    licences: list[tuple[str, str] | None]


class _Arrival(NamedTuple):
    """The timing files that one host got on one day."""

    date: str
    batches: list[Batch]


def publish_home(publisher: Publisher, checked: Checked) -> None:
    """Write the home page."""
    catalogue = publisher.catalogue
    gpus = catalogue.gpus
    statuses = Counter(row.stored.status for rows in catalogue.rows.values() for row in rows)
    by_level = groupby(catalogue.problems, key=lambda problem: level_of(problem.path))
    publisher.page(
        "home.html",
        addresses.HOME,
        served=[(gpu, gpu.best, catalogue.coverage(gpu.best)) for gpu in gpus if gpu.best],
        unserved=[gpu for gpu in gpus if not gpu.best],
        levels=[(level, list(problems)) for level, problems in by_level],
        changes=_recent_changes(catalogue.files),
        sources=_sources(publisher),
        checked=checked,
        rows=statuses.total(),
        repeats=statuses[PASSED] - len(catalogue.measurements),
        untimed=statuses.total() - statuses[PASSED],
    )


def _recent_changes(files: list[Batch]) -> list[_Arrival]:
    def event(batch: Batch) -> tuple[str, str, str]:
        return date_of(batch), batch.origin, batch.host

    eager_first = sorted(files, key=lambda batch: words.mode_order(batch.mode))
    newest_first = sorted(eager_first, key=event, reverse=True)
    changes = [_Arrival(key[0], list(batches)) for key, batches in groupby(newest_first, event)]
    return changes[:_RECENT_CHANGES]


def _sources(publisher: Publisher) -> list[_Credit]:
    """List whose timings the site shows, and whose problems."""
    catalogue = publisher.catalogue
    leads = {today.key.origin for today in catalogue.todays}
    origins = leads | {batch.origin for batch in catalogue.batches}
    origins |= {batch.tree.key.origin for batch in catalogue.batches}
    sources = []
    for origin in sorted(origins, key=lambda name: (name not in leads, name.casefold(), name)):
        files = sum(batch.origin == origin for batch in catalogue.files)
        sources.append(_Credit(origin, files, _licences(publisher, origin)))
    return sources


def _licences(publisher: Publisher, origin: str) -> list[tuple[str, str] | None]:
    """Publish an origin's notices. They are stored with each batch that has its problems."""
    if origin == FILE:
        return [None]
    store = publisher.catalogue.table.store
    batches = [batch for batch in store.batches.values() if batch.tree.key.origin == origin]
    notices = map(store.licence, sorted(batches, key=lambda batch: (batch.age, batch.id)))
    # A notice changes with the year of its copyright, so the newest of each name stands.
    by_name = {licence_name(notice): notice for notice in notices}
    return [publisher.notice(notice) for notice in by_name.values()]
