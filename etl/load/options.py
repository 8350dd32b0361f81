"""What a user asks of a load, and states about the timings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from etl.core.binding import Options
from etl.core.dates import When, parse_instant
from etl.core.text import well_formed
from etl.errors import UsageError
from etl.fetch.history import FileVersion
from etl.transform.timings import PRECISIONS, precision_name


class LoadRequest(NamedTuple):
    """Which files to load, and what is stated about them."""

    ref: str | None
    hosts: Sequence[str]
    modes: Sequence[str]
    options: Options
    is_inherited: Callable[[FileVersion], bool] | None = None
    """Tells the files that a backfill leaves to a source earlier in a sync."""

    @property
    def is_filtered(self) -> bool:
        """Whether only some of a commit's files are wanted."""
        return bool(self.hosts or self.modes)


def stated_options(precision: str | None, observed_at: When | None, **given: str | None) -> Options:
    """Check and tidy what the user states. It becomes part of a batch's identity."""
    options = {}
    for name, text in given.items():
        if text and text.strip():
            options[name] = well_formed(text.strip())
    if precision:
        known = precision_name(precision)
        if known is None:
            raise UsageError(f"--precision is one of {', '.join(PRECISIONS)}, not '{precision}'.")
        options["precision"] = known
    if observed_at:
        options["observed_at"] = parse_instant("--observed-at", observed_at)
    return options
