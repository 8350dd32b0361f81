"""What an ingest or a backfill did, as those commands print it."""

from etl.cli.output import at_commit, say
from etl.core.models import INFERRED, SAMPLE
from etl.core.summaries import BatchSummary
from etl.core.text import count, problem_order
from etl.results import LoadReport

_LISTED = 12


def print_load(report: LoadReport) -> None:
    """Say what was loaded from where, and list the new batches and the stale problems."""
    say(_headline(report))
    if report.batches["new"]:
        _print_counts(report)
        _print_batches(report.loaded)
        _print_stale(report)
    if report.origin == SAMPLE:
        say("These are the sample's figures, which are made up.")


def _headline(report: LoadReport) -> str:
    new, existing = report.batches["new"], report.batches["existing"]
    source = report.origin + at_commit(_only_commit(report))
    already = f"the store already has {count(existing, 'batch', 'batches')}"
    if not new:
        if existing:
            return f"Nothing new from {source}: {already}."
        return f"Nothing loaded from {source}."
    verb = "Would load" if report.dry_run else "Loaded"
    loaded = f"{verb} {count(new, 'batch', 'batches')} from {source}"
    return f"{loaded}; {already}." if existing else f"{loaded}."


def _only_commit(report: LoadReport) -> str | None:
    """Find the commit that the load read, unless its batches come from several."""
    if not report.loaded:
        return report.commit
    commits = {batch["commit"] for batch in report.loaded}
    return commits.pop() if len(commits) == 1 else None


def _print_counts(report: LoadReport) -> None:
    parts = [f"{n:,} {name}" for name, n in report.counts.items()]
    if report.doubted:
        parts.append(f"{report.doubted:,} doubted")
    say(f"{', '.join(parts)}.")


def _print_batches(batches: list[BatchSummary]) -> None:
    if len(batches) > _LISTED:
        hosts = {batch["host"] for batch in batches}
        modes = {batch["mode"] for batch in batches}
        say(f"They cover {count(len(hosts), 'host')} and {count(len(modes), 'mode')}.")
        return
    for batch in batches:
        line = f"  {batch['batch'][:8]}  {batch['host']}/{batch['mode']}, measured {_when(batch)}"
        if batch["timed_by"] == INFERRED:
            timed = batch["timed_commit"][:7] if batch["timed_commit"] else "the folder"
            line += f", inferred to have timed {timed}"
        say(line)


def _when(batch: BatchSummary) -> str:
    if not batch["measured_at"]:
        return "at an unknown date"
    if batch["measured_commit"]:
        return f"by {batch['measured_at'][:10]} ({batch['measured_commit'][:7]})"
    return f"at {batch['measured_at']}"


def _print_stale(report: LoadReport) -> None:
    if not report.stale:
        return
    rows = count(report.counts["stale"], "row is", "rows are")
    say(f"{rows} stale: the problem was edited after it was timed,")
    say("so the timing describes code that is no longer there.")
    problems = sorted(report.stale, key=lambda path: problem_order(*path.split("/", 1)))
    for problem in problems[:_LISTED]:
        say(f"  {problem} on {', '.join(report.stale[problem])}")
    if len(problems) > _LISTED:
        say(f"  and {count(len(problems) - _LISTED, 'more problem')}")
    for line in report.advice:
        say(line)
