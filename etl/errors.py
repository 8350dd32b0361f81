"""Every error that kbetl raises on purpose, with the exit code that the command gives it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from etl.results import LoadReport


class KbetlError(Exception):
    """The base of kbetl's errors. Unless it is a `TryLaterError`, a retry will not help."""

    exit_code = 1

    @property
    def message(self) -> str:
        """The message as it was given, with any advice still marked as such."""
        return self.args[0] if self.args and isinstance(self.args[0], str) else str(self)


class UsageError(KbetlError):
    """Options that are malformed or contradict each other."""

    exit_code = 2


class SourceError(KbetlError):
    """A repository or folder that cannot be read."""


class UnknownRefError(SourceError):
    """A branch or commit that the source does not have."""


class UnknownNameError(KbetlError):
    """A name of a host, mode, origin, batch or run that is absent or ambiguous."""


class InputError(KbetlError):
    """An input file that cannot be read as a whole."""


class StoreError(KbetlError):
    """A store that is damaged or too new, or a file that cannot be written."""


class LoadError(KbetlError):
    """A load that did not do all that was asked. `report` holds what the load did."""

    def __init__(self, message: str, report: LoadReport) -> None:
        super().__init__(message)
        self.report = report

    def __reduce__(self) -> tuple[type[LoadError], tuple[str, LoadReport]]:
        # Orchestrators pickle exceptions to pass them between processes.
        return type(self), (str(self), self.report)


class StrictError(LoadError):
    """A strict load that met rejected or doubted rows, and wrote nothing."""

    exit_code = 3


class MismatchError(KbetlError):
    """Results that were set against a baseline of another GPU or of other sizes."""

    exit_code = 3


class TryLaterError(KbetlError):
    """A passing failure. The same call may succeed later."""

    exit_code = 75


class NetworkError(TryLaterError):
    """A failure to reach GitHub, or an answer that arrived damaged."""


class RateLimitError(TryLaterError):
    """A request from GitHub to wait longer than the caller allows."""


class StoreLockedError(TryLaterError):
    """A store that another process is writing."""


class StoreChangedError(TryLaterError):
    """A batch that another process removed or replaced while it was being read."""
