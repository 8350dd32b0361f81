"""The account that a load gives of itself."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from etl.core.advice import Advice
from etl.core.batch import Derived
from etl.core.binding import Job
from etl.core.models import COUNTS, REJECTED
from etl.core.rows import TimingSet
from etl.core.text import count, some
from etl.errors import LoadError, StrictError
from etl.results import LoadReport, PassedOverVersion
from etl.transform.cautions import cautions
from etl.transform.findings import alarms

_REASONS_SHOWN = 10
_FILES_SHOWN = 3


class Note(NamedTuple):
    """What a step has to report, where it has nothing to load."""

    existing: int = 0
    warnings: Sequence[str] = ()
    errors: Sequence[str] = ()
    passed_over: Sequence[PassedOverVersion] = ()
    advice: Sequence[str] = ()


class Account:
    """Fills in a load's report as the load goes."""

    def __init__(self, report: LoadReport, advice: Advice) -> None:
        self.report = report
        self._advice = advice
        self._warned: set[str] = set()

    def warn(self, *warnings: str) -> None:
        """Add those of these warnings that have not been given yet."""
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.report.warnings.append(warning)

    def add_note(self, note: Note) -> None:
        """Add what a step reported."""
        self.report.batches["existing"] += note.existing
        self.warn(*note.warnings)
        self.report.errors += note.errors
        self.report.advice += note.advice
        self.report.passed_over += note.passed_over

    def add_batch(self, job: Job, timings: TimingSet, derived: Derived) -> None:
        """Count a new batch, and warn of what speaks against it."""
        report, batch = self.report, derived.batch
        report.batches["new"] += 1
        report.loaded.append(batch.summary())
        report.doubted += batch.doubted
        for name in COUNTS:
            report.counts[name] += batch.counts[name]
        for row in derived.rows:
            if row.stale and batch.host not in report.stale.setdefault(row.path, []):
                report.stale[row.path].append(batch.host)
        found = [finding.message for finding in alarms(timings)]
        rejections = self._describe_rejections(derived)
        for message in (*derived.warnings, *cautions(timings), *found, *rejections, *job.notes):
            self.warn(f"{job.place}: {message}")

    def refuse_flaws(self) -> None:
        """Raise if --strict forbids writing what has been derived."""
        report = self.report
        flaws = {"rejected row": report.counts[REJECTED], "doubted row": report.doubted}
        causes = [count(rows, kind) for kind, rows in flaws.items() if rows]
        if causes or report.errors:
            report.dry_run = True
            failure = StrictError if causes else LoadError
            raise failure(f"--strict wrote nothing: {'; '.join(causes + report.errors)}", report)

    def _describe_rejections(self, derived: Derived) -> list[str]:
        paths_by_reason = defaultdict(list)
        for row in derived.rows:
            if row.status == REJECTED:
                paths_by_reason[row.reason].append(row.path)
        groups = list(paths_by_reason.items())
        shown, rest = groups[:_REASONS_SHOWN], groups[_REASONS_SHOWN:]
        messages = [f"rejected {some(paths, 3)}: {reason}" for reason, paths in shown]
        if rest:
            more = sum(len(paths) for _, paths in rest)
            export = self._advice.command("export", "--format", "csv")
            messages.append(f"rejected {more:,} more; {export} gives each reason")
        return messages


def warn_of_skipped(paths: Collection[str]) -> list[str]:
    """Word the warning for JSON files that lie among the timings and are not loaded."""
    if not paths:
        return []
    names = set(paths)
    if len(names) > _FILES_SHOWN:
        names = {path.rpartition("/")[0] + "/" for path in paths}
    return [
        f"skipped {count(len(paths), 'file')} belonging to no host, "
        f"or not named baseline_time*.json: {some(sorted(names))}"
    ]
