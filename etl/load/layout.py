"""The store's files: their names, and their bytes in both directions."""

import base64
import re
from collections.abc import Iterable, Mapping
from operator import itemgetter

import orjson

from etl.canonical import blob_id, sha256
from etl.errors import StoreError
from etl.models import Batch, Blob, Derived, Json
from etl.text import slug

FORMAT = 1

INDEX, LOCK, PENDING = "index.json", "store.lock", "pending.tmp"
BATCHES, UPSTREAM, LOST = "batches", "upstream", "lost+found"
DESCRIPTION, TIMING, MANIFESTS, ROWS = "batch.json", "timing.json", "manifests.jsonl", "rows.jsonl"

_OURS = (
    rf"{BATCHES}/[a-z0-9_-]*_[0-9a-f]{{16}}_t\d+"
    rf"|{UPSTREAM}/(modules-[0-9a-f]{{16}}\.jsonl|LICENSE-[0-9a-f]{{16}}\.txt)"
)


def folder(batch: Batch) -> str:
    """Slugs keep any name inside the store, and the id keeps apart names that differ in case.

    The transform's version is part of it, so a rebuild never overwrites what the index names.
    """
    parts = slug(batch.host)[:40], slug(batch.mode)[:50], (batch.commit or "local")[:7], batch.id
    return f"{BATCHES}/{'_'.join(parts)}_t{batch.transform}"


def file_of(batch: Batch, name: str) -> str:
    return f"{folder(batch)}/{name}"


def modules_file(batch: Batch) -> str:
    return f"{UPSTREAM}/modules-{batch.modules}.jsonl"


def licence_file(licence: bytes) -> str:
    return f"{UPSTREAM}/LICENSE-{blob_id(licence)[:16]}.txt"


def located(batch: Batch) -> dict[str, str]:
    """The digest of each of the batch's files, by its path in the store."""
    own = folder(batch)
    return {name if "/" in name else f"{own}/{name}": d for name, d in batch.files.items()}


def is_input(path: str) -> bool:
    return path.startswith(f"{UPSTREAM}/") or path.endswith(f"/{TIMING}")


def is_ours(path: str) -> bool:
    return re.fullmatch(_OURS, path) is not None


def index_line(batch: Batch) -> bytes:
    # Copied, since orjson's result keeps a buffer of 8 KiB and a writer keeps every line.
    return bytes(memoryview(orjson.dumps(batch._asdict(), option=orjson.OPT_SORT_KEYS)))


def render_index(lines: Mapping[str, bytes]) -> bytes:
    body = b",\n".join(lines[batch] for batch in sorted(lines))
    return _index_head(body) + body + b"\n]}\n"


def parse_index(data: bytes, place: str) -> tuple[list[Batch], list[bytes]] | None:
    """The batches with their lines, or None if the bytes are not as they were written."""
    document = _document(data, place)
    body = data.partition(b"\n")[2].removesuffix(b"\n]}\n")
    if document is None or data != _index_head(body) + body + b"\n]}\n":
        return None
    batches = map(Batch._make, map(itemgetter(*Batch._fields), document["batches"]))
    return list(batches), body.split(b",\n") if body else []


def render_description(batch: Batch) -> bytes:
    document = {"format": FORMAT, "checksum": sha256(index_line(batch)), "batch": batch._asdict()}
    options = orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(document, option=options)


def parse_description(data: bytes, place: str) -> Batch | None:
    document = _document(data, place) or {}
    try:
        batch = Batch(**document["batch"])
    except (KeyError, TypeError):
        return None
    return batch if document.get("checksum") == sha256(index_line(batch)) else None


def render_modules(modules: Mapping[str, Blob]) -> bytes:
    lines = []
    for path, module in sorted(modules.items()):
        line = {"path": path, "blob": module.id}
        if module.data is not None:
            try:
                line["text"] = module.data.decode()
            except UnicodeDecodeError:
                line["base64"] = base64.b64encode(module.data).decode()
        lines.append(line)
    return _json_lines(lines)


def parse_modules(data: bytes) -> dict[str, Blob]:
    modules = {}
    for line in parse_lines(data):
        content = line["text"].encode() if "text" in line else None
        if "base64" in line:
            content = base64.b64decode(line["base64"])
        modules[line["path"]] = Blob(line["blob"], content)
    return modules


def render_derived(derived: Derived) -> dict[str, bytes]:
    # Canonical JSON starts with the kind and the name, so its bytes sort by those.
    lines = [
        b'{"manifest":%s,"digest":"%s"}\n' % (m, d.encode()) for d, m in derived.manifests.items()
    ]
    return {MANIFESTS: b"".join(sorted(lines)), ROWS: _json_lines(derived.rows)}


def parse_lines(data: bytes) -> list[Json]:
    return [orjson.loads(line) for line in data.splitlines()]


def _json_lines(lines: Iterable[Json]) -> bytes:
    return b"".join([orjson.dumps(line) + b"\n" for line in lines])


def _index_head(body: bytes) -> bytes:
    return b'{"format":%d,"checksum":"%s","batches":[\n' % (FORMAT, sha256(body).encode())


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
