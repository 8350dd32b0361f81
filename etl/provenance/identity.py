"""The ids of batches and of trees. Stores hold them, so what they digest never changes."""

from collections.abc import Iterable, Mapping

import orjson

from etl.core.binding import TimingFile, Tree
from etl.core.canonical import digest, sha256
from etl.core.models import REJECTED, Entry, Snapshot, TimingPath
from etl.core.modes import file_mode

_DIGITS = 16


def batch_id(file: TimingFile, tree: Tree, content: str) -> str:
    """Digest what makes a batch. `content` is from `committed_content` or `local_content`."""
    identity = {
        "origin": file.origin,
        "host": file.host,
        "mode": file.mode,
        "options": dict(file.options),
        "repository": tree.repository,
        "root": tree.root,
        "commit": tree.commit,
        "modules": tree.modules_id,
        "content": content,
    }
    if tree.problems:
        identity["problems"] = tree.problems
    return _shortened(digest(identity))


def committed_content(snapshot: Snapshot, path: TimingPath) -> str:
    """Identify a commit's file by its blob id, and by its name too if it has a twin before it."""
    blob, mode = snapshot.timings[path], file_mode(path.file)
    for other, other_blob in snapshot.timings.items():
        is_twin = other_blob == blob and other.host == path.host and file_mode(other.file) == mode
        if is_twin and other < path:
            return f"{blob} {path.file}"
    return blob


def local_content(entries: Iterable[Entry]) -> str:
    """Identify a file without history by its values, however they were saved."""
    said = []
    for entry in entries:
        # How we word a rejection is no part of the file.
        reason = None if entry.status == REJECTED else entry.reason
        said.append((entry.level, entry.problem, entry.status, reason, *entry.values))
    return digest(said)


def modules_id(blobs: Mapping[str, str]) -> str:
    """Digest the blob ids of some modules, by their paths."""
    # Names and ids are strings, so plain sorted JSON is canonical wherever they are ASCII.
    plain = orjson.dumps(blobs, option=orjson.OPT_SORT_KEYS)
    return _shortened(sha256(plain) if plain.isascii() else digest(blobs))


def _shortened(full_digest: str) -> str:
    return full_digest.removeprefix("sha256:")[:_DIGITS]
