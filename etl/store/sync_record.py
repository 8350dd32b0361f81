"""What a store remembers of its sources: the last sync, and the timings that they withdrew."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson

from etl.core.batch import Batch
from etl.core.binding import Options, TreeKey
from etl.core.canonical import digest, sha256
from etl.core.models import Json, TimingPath
from etl.core.modes import EAGER, without_suffix

Withdrawn = dict[TreeKey, set[str]]
"""The content of withdrawn.json: the stored measurements that each default branch lacks.

One that the branch has only under another kind of mode stands there as `with_kind_of_mode` has it.
"""


def with_kind_of_mode(keys: Iterable[str], mode: str) -> set[str]:
    """Mark the keys of a file as eager or compiled. A renamed file may have changed sides."""
    kind = "eager" if without_suffix(mode) == EAGER else "compiled"
    return {f"{key} {kind}" for key in keys}


def file_key(path: TimingPath, blob: str) -> str:
    """Name a version of a timing file, alike in every repository that has it."""
    return digest([str(path), blob]).removeprefix("sha256:")[:16]


class SyncedSource(NamedTuple):
    """A source that was read to its end. While `state` holds, reading it again adds nothing."""

    state: str
    """A digest of its commits, its settings, its stored batches and what it inherits."""
    inherited: int
    error: str | None = None
    """What is wrong with its unreadable files, which reading them again would only repeat."""
    history: Sequence[str] = ()
    """The key of every measurement in its history, the inherited ones too."""
    files: Sequence[str] | None = None
    """The key of every version of a timing file in its history, by path and bytes."""
    unread: Sequence[str] = ()
    """Those of the files that are broken or skipped."""
    warned: Sequence[str] = ()
    """Those of the broken files that have had their one warning."""
    commits: Sequence[str] | None = None
    """The commits of its history that wrote a timing file."""
    skipped: Sequence[str] | None = None
    """Those of the files that the list leaves out."""
    options: dict[str, Options] | None = None
    """What the list states of each host. The entry of a host is empty once that is taken back."""

    @property
    def keys(self) -> list[str]:
        """The keys of its measurements and of its files."""
        return [*self.history, *(self.files or ())]

    def answers_for(self, stored: set[str]) -> set[str]:
        """Narrow the keys of its stored batches to those that its history still has."""
        # Format 3 has no record of the files.
        if self.files is None:
            return stored
        return stored.intersection(self.keys).union(self.unread)


class Caveat(NamedTuple):
    """What the list says against a source's timings, or against one host's."""

    origin: str
    root: str
    host: str | None
    text: str


class SyncRecord(NamedTuple):
    """The content of sync.json."""

    lead: TreeKey | None
    sources: dict[TreeKey, SyncedSource]
    listed: Sequence[TreeKey] = ()
    """The sources of the last list, in its order."""
    caveats: Sequence[Caveat] = ()

    def caveats_of(self, source: TreeKey, host: str) -> list[str]:
        """List what is said against a host's timings, the source's own caveat first."""
        return [
            caveat.text
            for caveat in self.caveats
            if (caveat.origin, caveat.root) == source
            and (caveat.host or host).casefold() == host.casefold()
        ]


class Histories:
    """What each listed source's history had when it was last read."""

    def __init__(self, record: SyncRecord) -> None:
        self._sources = {key: record.sources[key] for key in record.listed if key in record.sources}
        self._keys = {key: frozenset(source.history) for key, source in self._sources.items()}
        self._skipped: set[str] = set()
        earlier_files: set[str] = set()
        for source in self._sources.values():
            self._skipped |= set(source.skipped or ()) - earlier_files
            earlier_files.update(source.files or ())

    def first_listed(self, measurement: frozenset[str]) -> TreeKey | None:
        """Find the first listed source whose history still has a measurement."""
        owning = (key for key, history in self._keys.items() if measurement <= history)
        return next(owning, None) if measurement else None

    def is_ruled_out(self, batch: Batch) -> bool:
        """Tell whether the list has come to skip a batch's file, or to restate its host."""
        source, file = self._sources.get(batch.source), batch.timing_file
        if source is None:
            return False
        if (source.options or {}).get(file.host, file.options) != file.options:
            return True
        return bool(self._skipped) and file_key(batch.path, file.blob) in self._skipped

    def is_superseded(self, batch: Batch) -> bool:
        """Tell whether a batch is ruled out or force-pushed away, or an earlier source has it."""
        source = self._sources.get(batch.source)
        if source is None or source.commits is None:
            return False
        if self.is_ruled_out(batch):
            return True
        owner = self.first_listed(frozenset(batch.measurements.values()))
        return batch.measured_commit not in source.commits or owner not in (None, batch.source)


def render_sync_record(record: SyncRecord) -> bytes:
    """Write sync.json."""
    content = {
        "lead": record.lead._asdict() if record.lead else None,
        "sources": [_entry(key, record.sources[key]) for key in sorted(record.sources)],
        "listed": [key._asdict() for key in record.listed],
        "caveats": [caveat._asdict() for caveat in record.caveats],
    }
    return _with_checksum(content)


def parse_sync_record(data: bytes | None) -> SyncRecord | None:
    """Read sync.json, or return None if it is damaged. A store that was never synced has none."""
    if data is None:
        return SyncRecord(None, {})
    content = _checked_content(data)
    if content is None:
        return None
    sources = {
        TreeKey(each.pop("origin"), each.pop("root")): SyncedSource(**each)
        for each in content["sources"]
    }
    return SyncRecord(
        lead=TreeKey(**content["lead"]) if content["lead"] else None,
        sources=sources,
        listed=[TreeKey(**key) for key in content.get("listed", ())],
        caveats=[Caveat(**caveat) for caveat in content.get("caveats", ())],
    )


def render_withdrawn(withdrawn: Withdrawn) -> bytes:
    """Write withdrawn.json."""
    sources = [
        key._asdict() | {"measurements": sorted(withdrawn[key])} for key in sorted(withdrawn)
    ]
    return _with_checksum({"sources": sources})


def parse_withdrawn(data: bytes | None) -> Withdrawn | None:
    """Read withdrawn.json, or return None if it is damaged. Without it, nothing is withdrawn."""
    content = {"sources": []} if data is None else _checked_content(data)
    if content is None:
        return None
    return {
        TreeKey(each["origin"], each["root"]): set(each["measurements"])
        for each in content["sources"]
    }


def _entry(key: TreeKey, source: SyncedSource) -> Json:
    fields = key._asdict() | source._asdict()
    return {name: value for name, value in fields.items() if value is not None}


def _with_checksum(content: Json) -> bytes:
    document = {"checksum": sha256(orjson.dumps(content)), **content}
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _checked_content(data: bytes) -> Json | None:
    """Read a file of `_with_checksum`, or return None unless it is as it was written."""
    try:
        content: Json = orjson.loads(data)
        del content["checksum"]
    except (ValueError, LookupError, TypeError):
        return None
    return content if _with_checksum(content) == data else None
