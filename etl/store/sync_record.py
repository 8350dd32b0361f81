"""What a store remembers of its last sync: the lead, and how far each source was read."""

from typing import NamedTuple

import orjson

from etl.core.binding import TreeKey
from etl.core.canonical import sha256


class SyncedSource(NamedTuple):
    """A source that was read to its end. While `state` holds, reading it again adds nothing."""

    state: str
    """A digest of its commits, its settings and its stored batches."""
    inherited: int
    error: str | None = None
    """What is wrong with its unreadable files, which reading them again would only repeat."""


class SyncRecord(NamedTuple):
    """The content of sync.json."""

    lead: TreeKey | None
    sources: dict[TreeKey, SyncedSource]


def render_sync_record(record: SyncRecord) -> bytes:
    """Write sync.json, with a checksum of what it says."""
    content = {
        "lead": record.lead._asdict() if record.lead else None,
        "sources": [_entry(key, record.sources[key]) for key in sorted(record.sources)],
    }
    document = {"checksum": sha256(orjson.dumps(content)), **content}
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _entry(key: TreeKey, source: SyncedSource) -> dict[str, object]:
    fields = key._asdict() | source._asdict()
    return {name: value for name, value in fields.items() if value is not None}


def parse_sync_record(data: bytes | None) -> SyncRecord | None:
    """Read sync.json, or return None if it is damaged. A store that was never synced has none."""
    if data is None:
        return SyncRecord(None, {})
    try:
        document = orjson.loads(data)
        sources = {
            TreeKey(each.pop("origin"), each.pop("root")): SyncedSource(**each)
            for each in document["sources"]
        }
        record = SyncRecord(TreeKey(**document["lead"]) if document["lead"] else None, sources)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return record if render_sync_record(record) == data else None
