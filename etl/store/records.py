"""The bytes of each of the store's files, and how they are read back."""

import base64
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import orjson

from etl.core.batch import Batch
from etl.core.binding import Modules, TreeKey
from etl.core.canonical import sha256
from etl.core.models import Blob, Json
from etl.core.rows import StoredRow
from etl.core.setup import Setup
from etl.core.today import Head, RecordedToday, Today
from etl.errors import StoreError
from etl.store import fields, layout
from etl.store.batch_records import format_of, from_record, to_record
from etl.store.fields import FORMAT

# The index has a line for each batch and each today, so that it diffs and merges well.
_BETWEEN_LINES = b",\n"
_BEFORE_TODAYS = b'\n],"todays":[\n'
_BEFORE_RECORDS = b'\n],"records":[\n'
_INDEX_END = b"\n]}\n"
_INDENTED = orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE


class Index(NamedTuple):
    """All that a store has committed."""

    format: int
    batches: dict[str, Batch]
    lines: dict[str, bytes]
    """Each batch's line, by its id, kept so that a commit need not write them all anew."""
    todays: dict[TreeKey, RecordedToday]
    records: frozenset[str] = frozenset()
    """Those of sync.json and withdrawn.json that must be there."""


def index_line(batch: Batch) -> bytes:
    """Write a batch's line of the index."""
    line = orjson.dumps(to_record(batch), option=orjson.OPT_SORT_KEYS)
    # Copied, since orjson's result keeps a buffer of 8 KiB and a writer keeps every line.
    return bytes(memoryview(line))


def render_index(index: Index) -> bytes:
    """Write index.json, in the current format."""
    batches = [index.lines[batch_id] for batch_id in sorted(index.lines)]
    recorded = [index.todays[key] for key in sorted(index.todays)]
    todays = [orjson.dumps(_today_record(today, today.files)) for today in recorded]
    body = _BETWEEN_LINES.join(batches) + _BEFORE_TODAYS + _BETWEEN_LINES.join(todays)
    body += _BEFORE_RECORDS + _BETWEEN_LINES.join(map(orjson.dumps, sorted(index.records)))
    return _index_head(FORMAT, body) + body + _INDEX_END


def parse_index(data: bytes, place: str) -> Index | None:
    """Read index.json, or return None if its bytes are not as they were written."""
    document = _versioned_document(data, place)
    body = data.partition(b"\n")[2].removesuffix(_INDEX_END)
    if document is None or data != _index_head(document["format"], body) + body + _INDEX_END:
        return None
    batches = [from_record(record, place) for record in document["batches"]]
    batch_lines = body.partition(_BEFORE_TODAYS)[0].split(_BETWEEN_LINES) if batches else []
    todays = [_recorded_today(record, place) for record in document.get("todays", ())]
    return Index(
        document["format"],
        {batch.id: batch for batch in batches},
        {batch.id: line for batch, line in zip(batches, batch_lines, strict=True)},
        {today.key: today for today in todays},
        frozenset(document.get("records", ())),
    )


def was_an_index(data: bytes) -> bool:
    """Tell whether kbetl wrote these bytes, before they were cut, edited or merged."""
    marks = rb'^\{"format":\d+,"ch|"timing_blob":"'
    return not data.strip() or re.search(marks, data, re.MULTILINE) is not None


def render_description(batch: Batch) -> bytes:
    """Write batch.json, from which a lost index is made again."""
    checksum = sha256(index_line(batch))
    document = {"format": format_of(batch), "checksum": checksum, "batch": to_record(batch)}
    return orjson.dumps(document, option=_INDENTED)


def parse_description(data: bytes, place: str) -> Batch | None:
    """Read batch.json, or return None if it is damaged."""
    document = _versioned_document(data, place) or {}
    line = orjson.dumps(document.get("batch"), option=orjson.OPT_SORT_KEYS)
    if document.get("checksum") != sha256(line):
        return None
    return from_record(document["batch"], place)


def render_today(today: Today, modules_digest: str) -> bytes:
    """Write a today's file: its line of the index once more, and each problem's version."""
    record = _today_record(today, {layout.modules_file(today.modules_id): modules_digest})
    document = {"format": FORMAT, "today": record, "versions": today.versions}
    return orjson.dumps(document, option=_INDENTED)


def parse_today(data: bytes, place: str) -> tuple[RecordedToday, dict[str, str]]:
    """Read a whole today's file, as the index would name it, and the versions in it."""
    document = _versioned_document(data, place) or {}
    record = document["today"]
    record["files"][layout.today_file(data)] = sha256(data)
    return _recorded_today(record, place), document["versions"]


def render_rows(rows: Iterable[StoredRow]) -> bytes:
    """Write rows.jsonl. A row leaves out the fields that its status does not have."""
    lines = []
    for row in rows:
        setup = row.setup._replace(precision=None).known()
        values = {"format": FORMAT, **row._asdict(), "precision": row.precision, "setup": setup}
        names = fields.row_fields(FORMAT, row.status, row.doubt)
        lines.append({name: values[name] for name in names})
    return _json_lines(lines)


def parse_rows(data: bytes, version: int, place: str) -> list[StoredRow]:
    """Read rows.jsonl of a batch's format. Fields that came later take their defaults."""
    rows = []
    for line in map(orjson.loads, data.splitlines()):
        expected = fields.row_fields(version, line.get("status"), line.get("doubt"))
        fields.check(line, expected, place)
        line.pop("format", None)
        setup = _setup(line.pop("precision", None), **line.pop("setup", {}))
        rows.append(StoredRow(**line, setup=setup))
    return rows


_setup = cache(Setup)
"""All rows of one setup share an object, which saves memory."""


def render_manifests(manifests: Mapping[str, bytes]) -> bytes:
    """Write manifests.jsonl, from each manifest's canonical JSON by its digest."""
    lines = [
        b'{"manifest":%s,"digest":"%s"}\n' % (manifest, digest.encode())
        for digest, manifest in manifests.items()
    ]
    # Canonical JSON starts with the kind and the name, so its bytes sort by those.
    return b"".join(sorted(lines))


def parse_manifests(data: bytes) -> dict[str, Json]:
    """Read manifests.jsonl, by digest."""
    return {line["digest"]: line["manifest"] for line in map(orjson.loads, data.splitlines())}


def split_manifests(data: bytes) -> dict[str, bytes]:
    """Cut manifests.jsonl into each one's canonical JSON, as it was written, by digest."""
    manifests = {}
    for line in data.splitlines():
        inside = line.removeprefix(b'{"manifest":').removesuffix(b'"}')
        manifest, _, digest = inside.rpartition(b',"digest":"')
        manifests[digest.decode()] = manifest
    return manifests


def render_modules(modules: Modules) -> bytes:
    """Write a file of modules: each as text, or in base64 if it is not UTF-8."""
    lines = []
    for path, module in sorted(modules.items()):
        line = {"path": path, "blob": module.id}
        if module.nested:
            line["nested"] = module.nested
        if module.data is not None:
            try:
                line["text"] = module.data.decode()
            except UnicodeDecodeError:
                line["base64"] = base64.b64encode(module.data).decode()
        lines.append(line)
    return _json_lines(lines)


def parse_modules(data: bytes) -> dict[str, Blob]:
    """Read a file of modules, by path."""
    modules = {}
    for line in map(orjson.loads, data.splitlines()):
        content = None
        if "text" in line:
            content = line["text"].encode()
        elif "base64" in line:
            content = base64.b64decode(line["base64"])
        modules[line["path"]] = Blob(line["blob"], content, line.get("nested"))
    return modules


def _today_record(today: Head, files: Mapping[str, str]) -> Json:
    return {
        "origin": today.key.origin,
        "root": today.key.root,
        "commit": today.commit,
        "committed_at": today.committed_at,
        "modules": today.modules_id,
        "files": dict(sorted(files.items())),
    }


def _recorded_today(record: Json, place: str) -> RecordedToday:
    fields.check(record, fields.TODAY, place)
    return RecordedToday(
        key=TreeKey(record["origin"], record["root"]),
        commit=record["commit"],
        committed_at=record["committed_at"],
        modules_id=record["modules"],
        files=record["files"],
    )


def _json_lines(lines: Iterable[Json]) -> bytes:
    return b"".join([orjson.dumps(line) + b"\n" for line in lines])


def _index_head(version: int, body: bytes) -> bytes:
    return b'{"format":%d,"checksum":"%s","batches":[\n' % (version, sha256(body).encode())


def _versioned_document(data: bytes, place: str) -> Json | None:
    """Parse a file that states its format, or return None if it is no such file."""
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        return None
    if document["format"] > FORMAT:
        raise StoreError(
            f"{place} has store format {document['format']}, newer than this kbetl's {FORMAT}. "
            "Upgrade kbetl."
        )
    return document
