"""A rebased commit hides what was timed: it has edits that came after its timings were written."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from etl.core.binding import Timed
from etl.core.models import INFERRED, Commit, Entry
from etl.core.problem_path import path_order
from etl.core.text import count, some
from etl.provenance.kept import Kept, KeptEntry
from etl.provenance.references import ProblemsAtCommit, count_impossible
from etl.transform import evidence
from etl.transform.rows import with_levels

# Commits that one rebase rewrote are committed within moments of each other.
_ONE_REBASE = timedelta(hours=1)

Versions = dict[str, dict[str, ProblemsAtCommit]]
"""By a problem's path: each version that it had meanwhile, with a commit that has that version."""


def versions_meanwhile(own: ProblemsAtCommit, entries: list[Entry]) -> Versions:
    """Find the timed problems that were edited between a commit's author date and the commit."""
    lineage, commit = own.lineage, own.commit
    edits = lineage.history.edits_since_authored(commit)
    if not edits:
        return {}
    source, parsers = lineage.releases.source, lineage.parsers
    timed = {entry.path for entry in with_levels(entries, own.snapshot.modules) if entry.mean}
    found: Versions = defaultdict(dict)
    for edit in edits:
        if _was_written_before(edit, commit):
            continue
        after = ProblemsAtCommit(lineage, edit)
        before = [ProblemsAtCommit(lineage, source.resolve(sha)) for sha in edit.parents]
        edited = timed.intersection(_edited_paths(after, before))
        for state in (after, *before) if edited else ():
            modules = state.modules
            for path in edited.intersection(modules):
                found[path].setdefault(parsers.version(modules[path]), state)
    return {path: versions for path, versions in found.items() if len(versions) > 1}


def spans_generations(versions: Versions, own: ProblemsAtCommit) -> bool:
    """Tell whether one of the edits resized most problems, which a file's figures can show."""
    states = {state for by_version in versions.values() for state in by_version.values()}
    return any(not evidence.same_generation(state.sizes, own.sizes) for state in states)


def settle(
    entry: Entry, states: Collection[ProblemsAtCommit], generation: ProblemsAtCommit | None
) -> KeptEntry:
    """Take the one version whose sizes fit the figures, or else say that none is known.

    `generation` has the sizes that the whole file timed, if its figures tell that.
    """
    fitting = list(states)
    if generation:
        fitting = [
            each for each in fitting if evidence.same_generation(each.sizes, generation.sizes)
        ]
        # Another generation's commit may have a problem of the same sizes.
        shapes = {_shapes(each, entry.path) for each in fitting}
        fitting = [each for each in states if _shapes(each, entry.path) in shapes]
    if len(fitting) > 1:
        fitting = [
            each
            for each in fitting
            if not count_impossible([entry], each.modules, each.lineage.parsers)
        ]
    if len(fitting) != 1:
        return KeptEntry(None, Timed())
    return KeptEntry(fitting[0].modules[entry.path], Timed(fitting[0].commit.sha, INFERRED))


def describe_rebase(commit: Commit, corrected: Kept) -> str:
    """Say what a rebase has hidden, and what was inferred in spite of it."""
    unknown = sorted((path for path in corrected if not corrected[path].module), key=path_order)
    sentences = [
        f"The file was written on {commit.authored[:10]}, and rebased on {commit.date[:10]} "
        f"onto edits of {count(len(corrected), 'problem')}."
    ]
    if unknown:
        sentences.append(f"kbetl cannot tell which version was timed of {some(unknown, 3)}.")
    if len(unknown) < len(corrected):
        settled = count(len(corrected) - len(unknown), "resized problem")
        sentences.append(f"For {settled}, the sizes are inferred from the times.")
    return " ".join(sentences)


def _was_written_before(edit: Commit, timings: Commit) -> bool:
    """Tell whether an edit is older than the timings, and was only rebased along with them."""
    gap = datetime.fromisoformat(timings.date) - datetime.fromisoformat(edit.date)
    return bool(edit.authored) and edit.authored <= timings.authored and gap < _ONE_REBASE


def _edited_paths(after: ProblemsAtCommit, parents: list[ProblemsAtCommit]) -> list[str]:
    """List the modules that a commit has in other bytes than each of its parents."""
    earlier = [parent.snapshot.modules for parent in parents]
    blobs = after.snapshot.modules.items()
    return [path for path, blob in blobs if all(each.get(path) != blob for each in earlier)]


def _shapes(state: ProblemsAtCommit, path: str) -> str | None:
    return state.lineage.parsers.shapes(state.modules[path])
