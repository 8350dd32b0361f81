"""What verify, rebuild, remove and export did, in words."""

from etl.core.advice import Advice, Advised
from etl.core.summaries import BatchSummary
from etl.core.text import count
from etl.reports.document import Document, Section, plain_table
from etl.reports.report import PlainReport, Report
from etl.reports.status import batch_sections, describe_batches
from etl.reports.stored import count_batches, short_digest
from etl.results import ChangedRun, Exported, Rebuilt, Site, Verification

_LISTED = 20


def verify_report(result: Verification, store: str) -> Report:
    """Say whether the store is intact, or list its faults."""
    if result.problems:
        faults = plain_table("", ("",), [(fault,) for fault in result.problems])
        answer = f"The store {store} has {count(len(result.problems), 'fault')}."
        return _report(answer, [faults], result)
    entries = count(result.rows, "entry", "entries")
    return _report(
        f"The store {store} is intact. Checked {entries} in {count_batches(result.batches)}.",
        [],
        result,
    )


def repair_advice(store: str) -> Advised:
    """Word the error with which a failed verification ends."""
    return Advised("The store is damaged. To repair it, run", Advice(store).command("rebuild"))


def rebuild_report(result: Rebuilt) -> Report:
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
    return _report(" ".join(sentences), [repaired, _changed_section(result.changed)], result)


def removal_report(batches: list[BatchSummary]) -> Report:
    """List what is about to be removed."""
    return _report(f"About to remove {describe_batches(batches)}.", batch_sections(batches))


def removed_report(batches: list[BatchSummary]) -> Report:
    """Confirm a removal."""
    return _report(f"Removed {count_batches(len(batches))}.", [])


def export_report(result: Exported, folder: str) -> Report:
    """Say how many parts an export for KernelIndex wrote."""
    return _report(
        f"Wrote {count(len(result.files), 'part')} for KernelIndex to {folder}.", [], result
    )


def site_report(result: Site) -> Report:
    """Say how large a site is, and which file to open."""
    pages, timings = count(result.pages, "page"), count(result.measurements, "timing")
    return _report(f"Built {pages} for {timings}. Open {result.home} in a browser.", [], result)


def _changed_section(changed: list[ChangedRun]) -> Section:
    rows = [
        (run["external_id"], short_digest(run["old"]), short_digest(run["new"]))
        for run in changed[:_LISTED]
    ]
    if len(changed) > _LISTED:
        rows.append((f"and {len(changed) - _LISTED:,} more", "", ""))
    note = "A digest identifies a timing's record, so earlier exports have the old one."
    return plain_table("Changed digests", ("timing", "old", "new"), rows, note)


def _report(
    answer: str,
    sections: list[Section],
    result: Exported | Rebuilt | Site | Verification | None = None,
) -> Report:
    document = Document("kbetl", answer, [], sections)
    if result is None:
        return PlainReport(document, None, [])
    return PlainReport(document, result._asdict(), result.warnings)
