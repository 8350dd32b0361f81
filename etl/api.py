"""The Python API: a function for each command, and the types that they return and raise.

Each name is imported on first use, so that no command loads what only another needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from etl.commands.backfill import backfill as backfill
    from etl.commands.baseline import baseline as baseline
    from etl.commands.check import check as check
    from etl.commands.compare import compare as compare
    from etl.commands.diff import diff as diff
    from etl.commands.export import export as export
    from etl.commands.export import table as table
    from etl.commands.hosts import hosts as hosts
    from etl.commands.ingest import ingest as ingest
    from etl.commands.measure import measure as measure
    from etl.commands.rebuild import rebuild as rebuild
    from etl.commands.remove import remove as remove
    from etl.commands.score import score as score
    from etl.commands.show import show as show
    from etl.commands.site import site as site
    from etl.commands.status import status as status
    from etl.commands.sync import sync as sync
    from etl.commands.verify import verify as verify
    from etl.core.progress import Progress as Progress
    from etl.errors import *  # noqa: F403
    from etl.reports.report import Report as Report
    from etl.results import *  # noqa: F403

_COMMANDS = (
    "backfill baseline check compare diff export hosts ingest measure rebuild remove score show "
    "site status sync verify"
)
_ERRORS = (
    "InputError KbetlError LoadError MismatchError NetworkError RateLimitError SourceError "
    "StoreChangedError StoreError StoreLockedError StrictError TryLaterError "
    "UnknownNameError UnknownRefError UsageError"
)
_RESULTS = (
    "Baselines Exported Hosts LoadReport ProblemHistory Rebuilt Removed Run "
    "Site Status SyncReport Verification"
)
MODULE_BY_NAME = {
    **{name: f"etl.commands.{name}" for name in _COMMANDS.split()},
    **dict.fromkeys(_ERRORS.split(), "etl.errors"),
    **dict.fromkeys(_RESULTS.split(), "etl.results"),
    "table": "etl.commands.export",
    "Progress": "etl.core.progress",
    "Report": "etl.reports.report",
}


def __getattr__(name: str) -> Any:
    if name not in MODULE_BY_NAME:
        raise AttributeError(f"module 'etl' has no attribute '{name}'")
    return getattr(import_module(MODULE_BY_NAME[name]), name)
