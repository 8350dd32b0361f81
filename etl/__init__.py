"""KernelBench's timings as canonical KernelIndex manifests. docs/api.md shows how to use it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from etl.api import *  # noqa: F403
    from etl.core.progress import Progress as Progress
    from etl.errors import *  # noqa: F403
    from etl.reports.report import Report as Report
    from etl.results import *  # noqa: F403

_NAMES_BY_MODULE = {
    "api": (
        "backfill baseline check compare diff export hosts ingest rebuild remove score show "
        "site status sync table verify"
    ),
    "errors": (
        "InputError KbetlError LoadError MismatchError NetworkError RateLimitError SourceError "
        "StoreChangedError StoreError StoreLockedError StrictError TryLaterError "
        "UnknownNameError UnknownRefError UsageError"
    ),
    "core.progress": "Progress",
    "reports.report": "Report",
    "results": (
        "Baselines Exported Hosts LoadReport ProblemHistory Rebuilt Removed Run "
        "Site Status SyncReport Verification"
    ),
}
_MODULE_BY_NAME = {
    name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()
}

if not TYPE_CHECKING:  # A type checker cannot evaluate it, and would take it for empty.
    __all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that `kbetl --help` does not load the commands."""
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'etl' has no attribute '{name}'")
    module = import_module(f"etl.{_MODULE_BY_NAME[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_BY_NAME})
