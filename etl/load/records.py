"""What the store writes, field by field, and the checks that it passes when it is read.

Each format adds fields to the one before. A batch keeps the format that it was written in, so a new
field never stops an older store from opening.
"""

import base64
import re
from collections.abc import Iterable, Mapping
from types import UnionType

import orjson

from etl.core.canonical import sha256
from etl.core.models import HISTORY, PASSED, Batch, Blob, Json, StoredRow
from etl.errors import StoreError

FORMAT = 2

Fields = dict[str, type | UnionType]


def _each(names: str, kind: type | UnionType) -> Fields:
    return dict.fromkeys(names.split(), kind)


_BATCH_1: Fields = {
    **_each("id origin host mode file root observed_at timing_blob modules", str),
    **_each("repository commit committed_at measured_commit measured_at", str | None),
    **_each("sequence transform", int),
    **_each("files_present files_written", int | None),
    **_each("options counts files", dict),
    "stale": list | None,
}
_BATCH_2: Fields = {
    **_BATCH_1,
    **_each("timed_commit timed_by doubt", str | None),
    **_each("rerun doubted", int),
    **{"traced": bool, "uncommitted": list, "outdated": list, "measurements": dict},
}
_ROW_1: Fields = {
    **_each("level problem status", str),
    **{"reason": str | None, "family": str, "stale": bool | None},
}
_PASSED_ROW_1: Fields = {
    **_ROW_1,
    "mean_ns": int,
    **_each("min_ns max_ns median_ns std_ns ci_low_ns ci_high_ns samples", int | None),
    **{"hardware": str, "precision": str | None},
    **_each("shapes run_name run_digest comparison_key", str),
    **_each("module_digest environment_digest protocol_digest", str),
}
_DOUBTED_ROW_2: Fields = {**_PASSED_ROW_1, "doubt": str}


def index_line(batch: Batch) -> bytes:
    # Copied, since orjson's result keeps a buffer of 8 KiB and a writer keeps every line.
    return bytes(memoryview(orjson.dumps(_batch_record(batch), option=orjson.OPT_SORT_KEYS)))


def render_index(lines: Mapping[str, bytes]) -> bytes:
    body = b",\n".join(lines[batch] for batch in sorted(lines))
    return _index_head(FORMAT, body) + body + b"\n]}\n"


def was_an_index(data: bytes) -> bool:
    """Whether kbetl wrote these bytes, before they were cut, edited or merged."""
    marks = rb'^\{"format":\d+,"ch|"timing_blob":"'
    return not data.strip() or re.search(marks, data, re.MULTILINE) is not None


def parse_index(data: bytes, place: str) -> tuple[int, list[Batch], list[bytes]] | None:
    """The format, the batches and their lines, or None if the bytes are not as written."""
    document = _document(data, place)
    body = data.partition(b"\n")[2].removesuffix(b"\n]}\n")
    if document is None or data != _index_head(document["format"], body) + body + b"\n]}\n":
        return None
    batches = [_batch(record, place) for record in document["batches"]]
    return document["format"], batches, body.split(b",\n") if body else []


def render_description(batch: Batch) -> bytes:
    record, version = _batch_record(batch), 1 if batch.measurements is None else 2
    document = {"format": version, "checksum": sha256(index_line(batch)), "batch": record}
    options = orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(document, option=options)


def parse_description(data: bytes, place: str) -> Batch | None:
    document = _document(data, place) or {}
    line = orjson.dumps(document.get("batch"), option=orjson.OPT_SORT_KEYS)
    return _batch(document["batch"], place) if document.get("checksum") == sha256(line) else None


def render_rows(rows: Iterable[StoredRow]) -> bytes:
    return _json_lines(
        {name: getattr(row, name) for name in _row_fields(row.status, row.doubt)} for row in rows
    )


def parse_rows(data: bytes, place: str) -> list[StoredRow]:
    lines = map(orjson.loads, data.splitlines())
    return [
        StoredRow(**_checked(line, _row_fields(line.get("status"), line.get("doubt")), place))
        for line in lines
    ]


def render_manifests(manifests: Mapping[str, bytes]) -> bytes:
    # Canonical JSON starts with the kind and the name, so its bytes sort by those.
    lines = (b'{"manifest":%s,"digest":"%s"}\n' % (m, d.encode()) for d, m in manifests.items())
    return b"".join(sorted(lines))


def parse_manifests(data: bytes) -> dict[str, Json]:
    return {line["digest"]: line["manifest"] for line in map(orjson.loads, data.splitlines())}


def split_manifests(data: bytes) -> dict[str, bytes]:
    """Each one's canonical JSON, as it was written."""
    lines = (
        line.removeprefix(b'{"manifest":').rpartition(b',"digest":"') for line in data.splitlines()
    )
    return {digest.removesuffix(b'"}').decode(): manifest for manifest, _, digest in lines}


def render_modules(modules: Mapping[str, Blob]) -> bytes:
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
    modules = {}
    for line in map(orjson.loads, data.splitlines()):
        content = line["text"].encode() if "text" in line else None
        if "base64" in line:
            content = base64.b64decode(line["base64"])
        modules[line["path"]] = Blob(line["blob"], content, line.get("nested"))
    return modules


def _batch_record(batch: Batch) -> Json:
    fields = _BATCH_1 if batch.measurements is None else _BATCH_2
    return {name: getattr(batch, name) for name in fields}


def _batch(record: Json, place: str) -> Batch:
    if "measurements" in record:
        return Batch(**_checked(record, _BATCH_2, place))
    # Format 1 took the measured commit for the timed one.
    measured = _checked(record, _BATCH_1, place)["measured_commit"]
    timed_by = HISTORY if measured else None
    return Batch(**record, timed_commit=measured, timed_by=timed_by, traced=False)


def _row_fields(status: str, doubt: str | None) -> Fields:
    return _DOUBTED_ROW_2 if doubt else _PASSED_ROW_1 if status == PASSED else _ROW_1


def _checked(record: Json, fields: Fields, place: str) -> Json:
    if record.keys() == fields.keys() and all(
        map(isinstance, map(record.get, fields), fields.values())
    ):
        return record
    wrong = record.keys() ^ fields.keys() or {
        name for name, kind in fields.items() if not isinstance(record[name], kind)
    }
    raise StoreError(f"{place}: '{min(wrong)}' is not as the store's format has it")


def _json_lines(lines: Iterable[Json]) -> bytes:
    return b"".join([orjson.dumps(line) + b"\n" for line in lines])


def _index_head(version: int, body: bytes) -> bytes:
    return b'{"format":%d,"checksum":"%s","batches":[\n' % (version, sha256(body).encode())


def _document(data: bytes, place: str) -> Json | None:
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        return None
    if document["format"] > FORMAT:
        raise StoreError(
            f"{place} has store format {document['format']}, newer than this kbetl's {FORMAT}; "
            "upgrade kbetl"
        )
    return document
