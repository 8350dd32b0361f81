"""Every error that kbetl raises on purpose, with the exit code that the command gives it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from etl.results import LoadReport


class KbetlError(Exception):
    """Something failed, and running it again unchanged will not help."""

    exit_code = 1


class UsageError(KbetlError):
    """The options are malformed or contradict each other."""

    exit_code = 2


class SourceError(KbetlError):
    """A repository or folder cannot be read."""


class UnknownRefError(SourceError):
    """The source has no such branch or commit."""


class UnknownNameError(KbetlError):
    """A host, mode, origin, batch or run was asked for that is absent or ambiguous."""


class InputError(KbetlError):
    """A timing file cannot be read as a whole."""


class StoreError(KbetlError):
    """The store is damaged, too new, or cannot be written."""


class LoadError(KbetlError):
    """A load did not do all that was asked. `report` holds what it did."""

    def __init__(self, message: str, report: LoadReport) -> None:
        super().__init__(message)
        self.report = report

    def __reduce__(self) -> tuple[type[LoadError], tuple[str, LoadReport]]:
        # Orchestrators pickle exceptions to pass them between processes.
        return type(self), (str(self), self.report)


class StrictError(LoadError):
    """A strict load met rejected or doubted rows, and wrote nothing."""

    exit_code = 3


class MismatchError(KbetlError):
    """Results were set against a baseline of another GPU or of other sizes."""

    exit_code = 3


class TryLaterError(KbetlError):
    """The same call may well succeed later."""

    exit_code = 75


class NetworkError(TryLaterError):
    """GitHub could not be reached, or its answers arrived damaged."""


class RateLimitError(TryLaterError):
    """GitHub asks for a longer wait than the caller allows."""


class StoreLockedError(TryLaterError):
    """Another process is writing the store."""


class StoreChangedError(TryLaterError):
    """Another process removed or replaced a batch while it was being read."""
