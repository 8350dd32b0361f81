"""ingest, backfill and hosts."""

import textwrap
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from typing import Any

import click

import etl
from etl.cli.options import (
    Command,
    fail,
    failure,
    json_option,
    source_options,
    stated_options,
    store_option,
    together,
)
from etl.cli.output import print_json, print_table, say, warn
from etl.cli.progress import ShownProgress
from etl.core.models import Json
from etl.core.modes import short_mode
from etl.core.text import count, problem_order, shorten
from etl.errors import InputError, LoadError, TryLaterError
from etl.results import HostSummary, LoadReport

_LISTED = 12
_WIDTH = 100

_load_options = together(
    stated_options,
    click.option("--dry-run", is_flag=True, help="Do everything but write."),
    click.option("--strict", is_flag=True, help="On a rejected or doubted row, exit 3."),
    json_option,
    store_option,
    source_options,
)


@click.command(cls=Command)
@click.option("--ref", help="Load exactly this commit or branch.")
@click.option("--host", "hosts", multiple=True, help="Only this host; or the host of --file.")
@click.option("--mode", "modes", multiple=True, help="Only this mode; or the mode of --file.")
@click.option("--file", metavar="F", help="Your own timing file, or your host's folder.")
@click.option("--torch-version", metavar="V", help="The PyTorch that was timed.")
@click.option("--cuda-version", metavar="V", help="The CUDA toolkit that was timed.")
@click.option("--observed-at", metavar="DATE", help="When; by default the file's time.")
@_load_options
def ingest(as_json: bool, **options: Any) -> None:
    """Load the newest timings, one commit's, or your own.

    Without --ref it takes the newest commit that touched the timings or the problems, and loads
    nothing if the store has those same files and modules.
    """
    _load(etl.ingest, options, as_json)


@click.command(cls=Command)
@click.argument("hosts", metavar="[HOST]...", nargs=-1)
@click.option("--all", "all_hosts", is_flag=True, help="Every host that ever existed.")
@click.option("--ref", help="Only history that this commit or branch descends from.")
@click.option("--since", metavar="DATE", help="Only versions written from then on.")
@click.option("--until", metavar="DATE", help="Only versions written up to then.")
@_load_options
def backfill(as_json: bool, **options: Any) -> None:
    """Load a host's timings from all of history.

    Each version of each file is loaded with the problems that it timed. Batches are committed as
    it goes, so running it again resumes.
    """
    _load(etl.backfill, options, as_json)


@click.command(cls=Command)
@click.option("--ref", help="Only history that this commit or branch descends from.")
@together(json_option, store_option, source_options)
def hosts(as_json: bool, **options: Any) -> None:
    """List every host in the source's history."""
    found, warnings, errors = etl.hosts(progress=ShownProgress(), **options)
    warn(*warnings)
    if as_json:
        print_json(found)
    else:
        _print_hosts(found)
    if errors:
        fail(InputError("; ".join(errors)))


def _print_hosts(hosts: list[HostSummary]) -> None:
    header = "host", "GPUs", "modes", "first", "last", "upstream", "stored", "current"
    lines = list(map(_host_line, hosts))
    widths = [max(map(len, column)) + 2 for column in zip(header, *lines, strict=True)]
    room = max(_WIDTH - sum(widths) + widths[1], len(header[1]))
    print_table(header, ([name, shorten(gpus, room), *rest] for name, gpus, *rest in lines))
    by_modes = defaultdict(list)
    for host in hosts:
        by_modes[", ".join(map(short_mode, host["modes"]))].append(host["host"])
    for modes, names in by_modes.items():
        say()
        for text, indent in ((f"Modes of {', '.join(names)}:", ""), (modes, "  ")):
            for line in textwrap.wrap(
                text, _WIDTH - 2, break_on_hyphens=False, break_long_words=False
            ):
                say(indent + line)


def _host_line(host: HostSummary) -> tuple[str, ...]:
    gpus = [gpu.removeprefix("NVIDIA ") for gpu in host["gpus"]]
    return (
        host["host"],
        gpus[0] + f" +{len(gpus) - 1}" * (len(gpus) > 1) if gpus else "",
        str(len(host["modes"])),
        (host["first"] or "unknown")[:10],
        (host["last"] or "unknown")[:10],
        "yes" if host["upstream"] else "deleted",
        f"{host['versions_stored']} of {host['versions']}",
        f"{host['current']:,} of {host['timings']:,}",
    )


def _load(load: Callable[..., LoadReport], options: dict[str, Any], as_json: bool) -> None:
    progress = ShownProgress()
    try:
        with closing(progress):
            report = load(progress=progress, **options)
    except LoadError as error:
        _print_report(error.report, as_json, failure(str(error), error))
        fail(error)
    except TryLaterError as error:
        if not progress.batches:
            raise
        kept = count(progress.batches, "batch", "batches")
        raise type(error)(f"{error}; {kept} stored, and the same command resumes") from error
    _print_report(report, as_json, {})


def _print_report(report: LoadReport, as_json: bool, failed: Json) -> None:
    warn(*report.warnings)
    if as_json:
        print_json(report.to_dict() | failed)
        return
    new, existing = report.batches["new"], report.batches["existing"]
    commits = {batch["commit"] for batch in report.loaded} or {report.commit}
    commit = commits.pop() if len(commits) == 1 else None
    source = report.origin + (f" at {commit[:7]}" if commit else "")
    had = f"the store already has {count(existing, 'batch', 'batches')}"
    if not new:
        say(f"Nothing new from {source}: {had}." if existing else f"Nothing loaded from {source}.")
    else:
        verb = "Would load" if report.dry_run else "Loaded"
        say(f"{verb} {count(new, 'batch', 'batches')} from {source}{f'; {had}' * bool(existing)}.")
        counts = report.counts | ({"doubted": report.doubted} if report.doubted else {})
        say(", ".join(f"{n:,} {name}" for name, n in counts.items()) + ".")
        _print_batches(report)
        _print_stale(report)
    if report.origin == "sample":
        say("These are the sample's figures, which are made up.")


def _print_batches(report: LoadReport) -> None:
    if len(report.loaded) > _LISTED:
        hosts, modes = ({batch[key] for batch in report.loaded} for key in ("host", "mode"))
        say(f"They cover {count(len(hosts), 'host')} and {count(len(modes), 'mode')}.")
        return
    for batch in report.loaded:
        when = "at an unknown date"
        if batch["measured_commit"] and batch["measured_at"]:
            when = f"by {batch['measured_at'][:10]} ({batch['measured_commit'][:7]})"
        elif batch["measured_at"]:
            when = f"at {batch['measured_at']}"
        if batch["timed_by"] == "inferred":
            when += f", inferred to have timed {(batch['timed_commit'] or 'the folder')[:7]}"
        say(f"  {batch['batch'][:8]}  {batch['host']}/{batch['mode']}, measured {when}")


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
