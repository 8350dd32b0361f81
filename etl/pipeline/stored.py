"""What the other stages need to know of a store."""

from collections import Counter
from collections.abc import Sequence

from etl import transform
from etl.fetch.release import Releases
from etl.load.selection import Filters, select
from etl.load.store import Store, StorePath
from etl.models import Batch
from etl.text import count
from etl.transform.modes import mode_key


def chosen(
    path: StorePath, *filters: Sequence[str], distinct: bool = False
) -> tuple[Store, list[Batch]]:
    """The filters are in the order of `Filters`."""
    store, wanted = Store.existing(path), Filters(*filters)
    wanted = wanted._replace(mode=[mode_key(mode) or mode for mode in wanted.mode])
    return store, select(store.batches.values(), wanted, distinct=distinct)


def outdated_notice(store: Store) -> str | None:
    old = sum(batch.transform < transform.VERSION for batch in store.batches.values())
    if not old:
        return None
    return (
        f"{count(old, 'batch', 'batches')} in {store.path} came from an older transform; "
        "`kbetl rebuild` brings the store up to date"
    )


def ingested_commits(batches: Sequence[Batch]) -> list[str]:
    """The commits that an ingest loaded, in the batches' order. A backfill of some hosts leaves
    neither all of a commit's files nor one that an older commit wrote."""
    files = Counter(commit for commit, _ in {(batch.commit, batch.path) for batch in batches})
    ingested = (
        batch.commit
        for batch in batches
        if batch.commit != batch.measured_commit or files[batch.commit] == batch.files_present
    )
    return list(dict.fromkeys(filter(None, ingested)))


def adopt_spelling(releases: Releases, store: Store) -> str:
    """GitHub ignores case in a repository's name, so one typed anew is still the stored one."""
    source = releases.source
    for batch in store.batches.values() if source.repository else ():
        if batch.repository and batch.repository.lower() == source.origin.lower():
            source.origin = source.repository = batch.repository
            break
    return source.origin
