"""What verify, rebuild, remove and export did, in words."""

from collections.abc import Sequence

from etl.core.advice import Advice, Advised
from etl.core.summaries import BatchSummary
from etl.core.text import count
from etl.reports.document import Document, Section, plain_table
from etl.reports.status import batch_sections, describe_batches
from etl.reports.stored import count_batches, short_digest
from etl.results import ChangedRun, Exported, Rebuilt, Site, Verification

_LISTED = 20


def verify_document(result: Verification, store: str) -> Document:
    """Say whether the store is intact, or list its faults."""
    if result.problems:
        faults = plain_table("", ("",), [(fault,) for fault in result.problems])
        answer = f"The store {store} has {count(len(result.problems), 'fault')}."
        return _document(answer, [faults])
    entries = count(result.rows, "entry", "entries")
    return _document(
        f"The store {store} is intact. Checked {entries} in {count_batches(result.batches)}."
    )


def repair_advice(store: str) -> Advised:
    """Word the error with which a failed verification ends."""
    return Advised("The store is damaged. To repair it, run", Advice(store).command("rebuild"))


def rebuild_document(result: Rebuilt) -> Document:
    """Say what a rebuild repaired and updated, and which runs have another digest now."""
    sentences = []
    if result.errors:
        sentences.append("The store could not be fully rebuilt. The errors say why.")
    if result.repaired:
        sentences.append(f"Repaired {count(len(result.repaired), 'file')}.")
    if result.upgraded:
        sentences.append(f"Updated {count_batches(result.upgraded)} for this version of kbetl.")
    if result.changed:
        sentences.append(f"The digest of {count(len(result.changed), 'timing')} changed.")
    else:
        sentences.append(f"Went through {count_batches(result.batches)}.")
        sentences.append("No timing's record changed.")
    repaired = plain_table("Repaired files", ("",), [(path,) for path in result.repaired])
    return _document(" ".join(sentences), [repaired, _changed_section(result.changed)])


def removal_document(batches: list[BatchSummary]) -> Document:
    """List what is about to be removed."""
    return _document(f"About to remove {describe_batches(batches)}.", batch_sections(batches))


def removed_document(batches: list[BatchSummary]) -> Document:
    """Confirm a removal."""
    return _document(f"Removed {count_batches(len(batches))}.")


def export_document(result: Exported, folder: str) -> Document:
    """Say how many parts an export for KernelIndex wrote."""
    return _document(f"Wrote {count(len(result.files), 'part')} for KernelIndex to {folder}.")


def site_document(result: Site) -> Document:
    """Say how large a site is, and which file to open."""
    pages, timings = count(result.pages, "page"), count(result.measurements, "timing")
    return _document(f"Built {pages} for {timings}. Open {result.home} in a browser.")


def _changed_section(changed: list[ChangedRun]) -> Section:
    rows = [
        (run["external_id"], short_digest(run["old"]), short_digest(run["new"]))
        for run in changed[:_LISTED]
    ]
    if len(changed) > _LISTED:
        rows.append((f"and {len(changed) - _LISTED:,} more", "", ""))
    note = "A digest identifies a timing's record, so earlier exports have the old one."
    return plain_table("Changed digests", ("timing", "old", "new"), rows, note)


def _document(answer: str, sections: Sequence[Section] = ()) -> Document:
    return Document("kbetl", answer, [], sections, is_titled=False)
