"""KernelBench's timings as canonical KernelIndex manifests. docs/api.md shows how to use it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from etl.api import *  # noqa: F403
    from etl.core.progress import Progress as Progress
    from etl.errors import *  # noqa: F403
    from etl.reports.report import Report as Report
    from etl.results import *  # noqa: F403

_HOMES = {
    "api": (
        "backfill check compare diff export hosts ingest rebuild remove score show status table "
        "verify"
    ),
    "errors": (
        "InputError KbetlError LoadError MismatchError NetworkError RateLimitError SourceError "
        "StoreChangedError StoreError StoreLockedError StrictError TryLaterError "
        "UnknownNameError UnknownRefError UsageError"
    ),
    "core.progress": "Progress",
    "reports.report": "Report",
    "results": "Exported Hosts LoadReport ProblemHistory Rebuilt Removed Run Status Verification",
}
_HOME = {name: module for module, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:  # A type checker cannot evaluate it, and would take it for empty.
    __all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    # Importing on first use keeps `kbetl --help` from loading the pipeline.
    if name not in _HOME:
        raise AttributeError(f"module 'etl' has no attribute '{name}'")
    return getattr(import_module(f"etl.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOME})
