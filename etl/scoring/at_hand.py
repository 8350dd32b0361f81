"""Lists the timing files that a run might be scored against, and tells which are its author's."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from etl.baselines.files import BaselineFile
from etl.baselines.pool import Pool
from etl.core.models import SAMPLE
from etl.core.modes import COMPILED, EAGER, file_mode, usual_mode
from etl.core.text import commonest
from etl.core.today import Today
from etl.errors import InputError
from etl.fetch.checkout import Checkout
from etl.resolve.checkouts import uncommitted_files
from etl.resolve.own_files import read_own_file
from etl.resolve.resolver import ResolveOptions, resolve_files
from etl.resolve.session import Session
from etl.transform import values
from etl.transform.gpu_names import is_same_chip

_MODES = EAGER, COMPILED


def files_at_hand(
    session: Session,
    pool: Pool,
    gpu: str,
    checkout: Checkout | None,
    options: ResolveOptions,
    today: Today,
) -> list[BaselineFile]:
    """List a GPU's eager and compiled files: the pool's, and those in the run's `checkout`."""
    files = {}
    for mode in _MODES:
        for file in pool.of_gpu(gpu, mode):
            # A stored sample is no baseline of a real run.
            if file.resolved or file.batch.origin != SAMPLE:
                files[file.measurement] = file

    def read(paths: Iterable[Path]) -> Iterator[BaselineFile]:
        for path in paths:
            if usual_mode(file_mode(path.name)) in _MODES:
                own = read_own_file(session, path)
                if is_same_chip(gpu, commonest(entry.hardware for entry in own.entries)):
                    (resolved,) = resolve_files(session, [own], options)
                    yield pool.named(resolved, resolved.timings(session), today)

    uncommitted, committed = _files_in(session, checkout) if checkout else ([], [])
    for file in read(uncommitted):
        files.setdefault(file.measurement, file)
    # Only a synced store can show that nobody else has a committed file.
    for file in read(_unlisted(session, committed, pool) if pool.owners.is_synced else ()):
        own = files.get(file.measurement, file)
        if not own.original:
            files[file.measurement] = replace(own, is_own=True, is_withdrawn=False)
    if session.has_local_source and not _is_source(session, checkout):
        for file in read(uncommitted_files(session, session.tip.commit)):
            files.setdefault(file.measurement, replace(file, is_own=False))
    return list(files.values())


def _files_in(session: Session, checkout: Checkout) -> tuple[list[Path], list[Path]]:
    """List a checkout's uncommitted timing files, and its committed ones."""
    location = session.location._replace(source=checkout.top, root=checkout.root)
    with Session(location, session.store_path, session.progress, session.parsers) as clone:
        uncommitted = uncommitted_files(clone, clone.tip.commit)
        paths = [checkout.top / clone.releases.timing_path(path) for path in clone.tip.timings]
    return uncommitted, [path for path in paths if path not in uncommitted and path.is_file()]


def _unlisted(session: Session, paths: list[Path], pool: Pool) -> Iterator[Path]:
    """Yield the files that no listed source has, and that `baseline -o` did not write."""
    for path in paths:
        with suppress(InputError):  # An unreadable file of another host is none of the run's.
            own = read_own_file(session, path)
            measurement = frozenset(values.measurements(own.entries).values())
            if not (own.written or pool.owners.histories.first_listed(measurement)):
                yield path


def _is_source(session: Session, checkout: Checkout | None) -> bool:
    work_tree = session.releases.source.work_tree
    return bool(checkout and work_tree and work_tree.resolve() == checkout.top)
