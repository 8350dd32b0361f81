"""Instants, kept as UTC text of one width so that they sort as they read."""

import calendar
import re
from datetime import UTC, date, datetime, time

from etl.errors import UsageError

When = str | date

_YEAR_OR_MONTH = r"(\d{4})(?:-(\d\d))?"


def instant(moment: datetime) -> str:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return aware.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_epoch(seconds: float) -> str:
    return instant(datetime.fromtimestamp(seconds, UTC))


def parse_instant(option: str, when: When, *, end: bool = False) -> str:
    """Read an ISO 8601 date or time. A day means its start, or with `end` its last instant."""
    text = str(when).strip().upper()
    try:
        try:
            moment = datetime.combine(date.fromisoformat(text), time.max if end else time.min)
        except ValueError:
            moment = datetime.fromisoformat(text.removesuffix(" UTC"))
        return instant(moment)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{option}: '{when}' is ambiguous or no date; "
            "write it year first, as 2025-01-31 or 2025-01-31T14:30:00Z"
        ) from None


def parse_bound(option: str, when: When, *, end: bool = False) -> str:
    """As `parse_instant`, but a bound may also be a whole month or year."""
    if period := re.fullmatch(_YEAR_OR_MONTH, str(when).strip()):
        year, month = int(period[1]), int(period[2] or (12 if end else 1))
        if year and 1 <= month <= 12:
            when = date(year, month, calendar.monthrange(year, month)[1] if end else 1)
    return parse_instant(option, when, end=end)
