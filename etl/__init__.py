"""KernelBench's timings as canonical KernelIndex manifests. docs/api.md shows how to use it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from etl.api import backfill, compare, diff, ingest, table
    from etl.errors import KbetlError, LoadError, StrictError, TryLaterError
    from etl.models import LoadReport

__all__ = [
    "KbetlError",
    "LoadError",
    "LoadReport",
    "StrictError",
    "TryLaterError",
    "backfill",
    "compare",
    "diff",
    "ingest",
    "table",
]


def __getattr__(name: str) -> Any:
    # Importing on first use keeps `kbetl --help` from loading the pipeline.
    if name not in __all__:
        raise AttributeError(f"module 'etl' has no attribute '{name}'")
    module = "errors" if name.endswith("Error") else "models" if name[0].isupper() else "api"
    return getattr(import_module(f"etl.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
