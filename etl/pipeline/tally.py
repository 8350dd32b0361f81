"""Adds a derived batch to a load's report."""

from collections import defaultdict

from etl.models import COUNTS, FAILED, REJECTED, Batch, Derived, LoadReport
from etl.text import some

_REASONS_SHOWN = 10


def tally(report: LoadReport, batch: Batch, derived: Derived, place: str) -> None:
    report.batches["new"] += 1
    report.loaded.append(batch.summary())
    for name in COUNTS:
        report.counts[name] += batch.counts[name]
    by_reason = defaultdict(list)
    for row in derived.rows:
        path = f"{row['level']}/{row['problem']}"
        if row["status"] == REJECTED:
            by_reason[row["reason"]].append(path)
        if row["stale"] and batch.host not in report.stale.setdefault(path, []):
            report.stale[path].append(batch.host)
    reasons = list(by_reason.items())
    notes = [f"rejected {some(paths, 3)}: {reason}" for reason, paths in reasons[:_REASONS_SHOWN]]
    if unshown := sum(len(paths) for _, paths in reasons[_REASONS_SHOWN:]):
        notes.append(f"rejected {unshown:,} more; `kbetl export --format csv` gives each reason")
    if batch.counts[FAILED] * 2 > len(derived.rows):
        notes.append(f"{batch.counts[FAILED]:,} of {len(derived.rows):,} entries hold no timing")
    report.warnings += [f"{place}: {note}" for note in derived.warnings + notes]
