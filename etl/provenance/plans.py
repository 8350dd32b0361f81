"""Plans batches from trees alone, gives them their ids, and fetches what a plan needs."""

from collections.abc import Iterable
from dataclasses import replace

import orjson

from etl.core.canonical import digest, sha256
from etl.core.dates import When, parse_instant
from etl.core.models import REJECTED, Entry, Inputs, Job, Plan, Snapshot, TimingPath
from etl.core.modes import file_mode
from etl.core.text import well_formed
from etl.errors import UsageError
from etl.fetch.release import Releases
from etl.transform.timings import PRECISIONS, precision_name

Options = dict[str, str]


def stated_options(precision: str | None, observed_at: When | None, **given: str | None) -> Options:
    """What the user states about the timings. It is part of a batch's identity."""
    options = {
        key: well_formed(text.strip()) for key, text in given.items() if text and text.strip()
    }
    if precision:
        if (name := precision_name(precision)) is None:
            raise UsageError(f"--precision is one of {', '.join(PRECISIONS)}, not '{precision}'")
        options["precision"] = name
    if observed_at:
        options["observed_at"] = parse_instant("--observed-at", observed_at)
    return options


def template(releases: Releases, snapshot: Snapshot, options: Options) -> Plan:
    """What all plans that are bound to this snapshot's modules share."""
    commit = snapshot.commit
    return Plan(
        origin=releases.source.origin,
        host="",
        mode="",
        file="",
        repository=releases.source.repository,
        root=releases.root,
        commit=commit.sha or None,
        committed_at=commit.date or None,
        observed_at=options.get("observed_at", commit.date),
        options=options,
        modules=modules_id(snapshot.placed_modules()),
    )


def named(plan: Plan, path: TimingPath, blob: str) -> Plan:
    return replace(
        plan, host=path.host, file=path.file, mode=file_mode(path.file), timing_blob=blob
    )


def in_snapshot(releases: Releases, snapshot: Snapshot, path: TimingPath, options: Options) -> Plan:
    blob = snapshot.timings[path]
    plan = named(template(releases, snapshot, options), path, blob)
    twins = (other for other, its in snapshot.timings.items() if its == blob and other < path)
    # Two files of one host, mode and content would otherwise share an id.
    is_twin = any((other.host, file_mode(other.file)) == (path.host, plan.mode) for other in twins)
    return identified(plan, f"{blob} {path.file}" if is_twin else blob)


def local(plan: Plan, origin: str, time: str, entries: Iterable[Entry]) -> Plan:
    """A file without history. Its id is the same for every way of saving the same values."""
    observed_at = plan.options.get("observed_at", time)
    plan = replace(plan, origin=origin, observed_at=observed_at, measured_at=observed_at)
    return identified(plan, content_digest(entries))


def content_digest(entries: Iterable[Entry]) -> str:
    """How we word a rejection is no part of a file's content."""
    return digest(
        [
            (e.level, e.problem, e.status, None if e.status == REJECTED else e.reason, *e.values)
            for e in entries
        ]
    )


def modules_id(blobs: dict[str, str]) -> str:
    # Names and ids are strings, so plain sorted JSON is canonical wherever they are ASCII.
    plain = orjson.dumps(blobs, option=orjson.OPT_SORT_KEYS)
    return sha256(plain)[7:23] if plain.isascii() else _short(blobs)


def identified(plan: Plan, content: str) -> Plan:
    """`content` stands for the timing file: its blob id, or a digest of its values."""
    names = ("origin", "repository", "root", "commit", "host", "mode", "modules", "options")
    return replace(
        plan, id=_short({name: getattr(plan, name) for name in names} | {"content": content})
    )


def fetched(releases: Releases, snapshot: Snapshot, plan: Plan) -> Job:
    timing = releases.timing(snapshot.commit, plan.path, plan.timing_blob)
    inputs = Inputs(timing, releases.modules(snapshot), releases.licence(snapshot))
    return Job(plan, inputs, releases.place(plan.path, snapshot.commit))


def _short(value: object) -> str:
    return digest(value).removeprefix("sha256:")[:16]
