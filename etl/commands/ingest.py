"""Ingest: loads the timing files of one commit, or your own."""

from functools import partial
from pathlib import Path
from typing import Unpack

from etl.analysis.changes import find_changes
from etl.core.dates import When
from etl.core.models import AnyPath, Names
from etl.core.text import as_list
from etl.errors import LoadError
from etl.load.ingest import plan_ingest
from etl.load.ingest_files import plan_own_files, read_own_files
from etl.load.loader import LoadRequest, run_load
from etl.resolve.resolver import stated_options
from etl.resolve.session import Where, open_session
from etl.results import LoadReport
from etl.store.before import Before


def ingest(
    *,
    ref: str | None = None,
    hosts: Names = (),
    modes: Names = (),
    file: AnyPath | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    torch_version: str | None = None,
    cuda_version: str | None = None,
    observed_at: When | None = None,
    dry_run: bool = False,
    strict: bool = False,
    **where: Unpack[Where],
) -> LoadReport:
    """Load the timing files of one commit, or with `file` your own: a file or a host's folder."""
    versions = {"torch_version": torch_version, "cuda_version": cuda_version}
    options = stated_options(precision, observed_at, hardware=hardware, **versions)
    request = LoadRequest(ref, as_list(hosts), as_list(modes), options)
    with open_session([] if file is None else [file], **where) as session:
        if file is None:
            plan = partial(plan_ingest, session, request)
        else:
            own = read_own_files(session, Path(file).expanduser(), request)
            plan = partial(plan_own_files, session, own, request)
        before = Before(session.store_path)
        try:
            report = run_load(session, plan, dry_run=dry_run, strict=strict)
        except LoadError as error:
            error.report.changes = find_changes(before)
            raise
    report.changes = find_changes(before)
    return report
