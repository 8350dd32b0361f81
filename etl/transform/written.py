"""The key with which a file from `baseline -o` says where it came from."""

from collections.abc import Iterable
from typing import Any

from etl.core.canonical import digest
from etl.core.models import Entry
from etl.core.summaries import Caution, Written
from etl.core.text import well_formed

KEY = "kbetl"


def timings_digest(entries: Iterable[Entry]) -> str:
    """Digest a file's timings, however they are ordered and saved."""
    return digest([(entry.path, *entry.values) for entry in sorted(entries, key=lambda e: e.path)])


def read_written(section: Any, entries: list[Entry]) -> Written | None:
    """Read the key's value, or return None unless it is whole and describes these timings."""
    try:
        fields = {name: dict(section)[name] for name in Written._fields}
        cautions = [
            Caution(kind=dict(c)["kind"], message=dict(c)["message"]) for c in fields["cautions"]
        ]
        written = Written(**fields)._replace(cautions=cautions, assumed=list(fields["assumed"]))
        is_unchanged = written.timings_digest == timings_digest(entries)
    except (KeyError, TypeError, ValueError):
        return None
    return written if is_unchanged and _is_all_text(written) else None


def _is_all_text(written: Written) -> bool:
    texts = [written.label, written.repository, written.host, written.mode, written.timing_blob]
    texts += [written.verdict, *written.assumed]
    texts += [each or "" for each in (written.commit, written.licence, written.problems_commit)]
    texts += [text for each in written.cautions for text in (each["kind"], each["message"])]
    return all(type(text) is str and text == well_formed(text) for text in texts)
