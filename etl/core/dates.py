"""Instants, kept as UTC text of one width so that they sort as they read."""

import calendar
import re
from datetime import UTC, date, datetime, time

from etl.errors import UsageError

When = str | date

_YEAR_OR_MONTH = r"(?P<year>\d{4})(?:-(?P<month>\d\d))?"


def instant(moment: datetime) -> str:
    """Write a moment as `2025-01-31T14:30:00.000Z`. A moment without a zone is taken as UTC."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_epoch(seconds: float) -> str:
    """Write a Unix time as an instant."""
    return instant(datetime.fromtimestamp(seconds, UTC))


def parse_instant(option: str, when: When, *, end: bool = False) -> str:
    """Read an ISO 8601 date or time. A day means its start, or with `end` its last instant."""
    text = str(when).strip().upper()
    try:
        return instant(_parse_moment(text, end=end))
    except (ValueError, OverflowError):
        raise UsageError(
            f"{option}: '{when}' is ambiguous or no date. "
            "Write the date year first, as 2025-01-31 or 2025-01-31T14:30:00Z."
        ) from None


def parse_bound(option: str, when: When, *, end: bool = False) -> str:
    """Read one end of a range of dates: what `parse_instant` reads, or a whole month or year."""
    period = re.fullmatch(_YEAR_OR_MONTH, str(when).strip())
    if period:
        year = int(period["year"])
        month = int(period["month"] or (12 if end else 1))
        if year >= 1 and 1 <= month <= 12:
            _, last_day = calendar.monthrange(year, month)
            when = date(year, month, last_day if end else 1)
    return parse_instant(option, when, end=end)


def _parse_moment(text: str, *, end: bool) -> datetime:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    return datetime.combine(day, time.max if end else time.min)
