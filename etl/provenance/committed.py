"""Traces a committed timing file through its source's history."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from etl.core.binding import Options, Provenance, Timed
from etl.core.models import HISTORY, Finding
from etl.fetch.history import FileVersion
from etl.provenance.inference import Inference, Question, infer
from etl.provenance.kept import Kept, KeptEntry, as_evidence
from etl.provenance.lineage import Lineage
from etl.provenance.module_digests import all_have_digests, believe_digests
from etl.provenance.rebases import describe_rebase, settle, spans_generations, versions_meanwhile
from etl.provenance.references import ProblemsAtCommit
from etl.provenance.trace import Trace, trace_whole
from etl.transform import values
from etl.transform.findings import repetition
from etl.transform.rows import with_levels, with_stated


class CommittedFiles:
    """Traces the files of one history, and remembers what their earlier versions timed."""

    def __init__(self, lineage: Lineage, options: Options, lead: Lineage | None = None) -> None:
        self.lead = lead
        """Another history, whose files serve as references where this one's do not decide."""
        self.lineage = lineage
        self.options = options
        self._releases = lineage.releases
        self._earlier: dict[FileVersion, Trace] = {}

    def trace(self, version: FileVersion, *, always: bool = False) -> Trace:
        """Find what a file timed. With `always`, its nearest reference is found in any case."""
        original = self.lineage.original(version)
        self._trace_earlier_versions(original)
        kept = self._kept_entries(original)
        entries = self.lineage.entries(original)
        trace = self._trace_new_entries(original, kept, always and not all_have_digests(entries))
        trace = trace.corrected_for(kept, self.lineage.parsers)
        trace = trace._replace(original=original, repeats=self._repetition(version, original))
        own = ProblemsAtCommit(self.lineage, original.commit)
        return believe_digests(trace, entries, own, own.modules)

    def _trace_earlier_versions(self, original: FileVersion) -> None:
        """Trace the files that this one kept entries from, and so on back, oldest first."""
        needed: set[FileVersion] = set()
        pending = [original]
        while pending:
            earlier = {
                first.version for first in self.lineage.first_entries(pending.pop()).values()
            }
            untraced = {version for version in earlier - needed if version not in self._earlier}
            needed |= untraced
            pending += untraced
        for version in sorted(needed, reverse=True):
            self._earlier[version] = self._trace_new_entries(
                version, self._kept_entries(version), False
            )

    def _kept_entries(self, original: FileVersion) -> Kept:
        kept = {}
        for path, first in self.lineage.first_entries(original).items():
            earlier = self._earlier[first.version]
            timed = earlier.provenance.timed_of(first.path)
            kept[path] = KeptEntry(earlier.modules.get(first.path), timed)
        return kept

    def _trace_new_entries(self, original: FileVersion, kept: Kept, always: bool) -> Trace:
        """Trace a file as if it had timed all of its entries itself."""
        lineage, commit = self.lineage, original.commit
        snapshot = self._releases.snapshot(commit)
        own = ProblemsAtCommit(lineage, snapshot.commit)
        entries = as_evidence(lineage.entries(original), kept, own.modules, lineage.parsers)
        host, position = original.path.host, original.position
        has_history = self._came_after_modules(original)
        question = Question(
            host, entries, self.options, snapshot, own.modules, position, has_history
        )
        inference = infer(lineage, question, always=always or not has_history, lead=self.lead)
        is_overruled = inference.is_prompted and inference.fits not in (None, own)
        known = Provenance()
        if has_history and not is_overruled:
            known = Provenance(timed=Timed(commit.sha, HISTORY))
            # A load searches only on a sign of trouble, and `check` must come to the same answer.
            inference = Inference(inference.nearest, inference.unit)
        if commit.sha and not self._releases.source.is_shallow_boundary(commit):
            known = replace(known, measured_commit=commit.sha, measured_at=commit.date)
        trace = trace_whole(known, own, own.modules, inference)
        return self._correct_for_rebase(trace, question, kept)

    def _correct_for_rebase(self, trace: Trace, question: Question, kept: Kept) -> Trace:
        """Take the version from the entries whose problem was edited while the commit waited."""
        lineage, own = self.lineage, ProblemsAtCommit(self.lineage, question.assumed.commit)
        entries = [
            entry
            for entry in with_levels(question.entries, question.modules)
            if entry.path not in kept
        ]
        versions = versions_meanwhile(own, entries)
        if not versions:
            return trace
        generation = None
        if spans_generations(versions, own):
            without_history = question._replace(has_history=False)
            generation = infer(lineage, without_history, always=True, lead=self.lead).fits
        corrected = {
            entry.path: settle(
                with_stated(entry, self.options), versions[entry.path].values(), generation
            )
            for entry in entries
            if entry.path in versions
        }
        trace = trace.corrected_for(corrected, lineage.parsers)
        return trace._replace(notes=(describe_rebase(own.commit, corrected),))

    def _came_after_modules(self, version: FileVersion) -> bool:
        """Tell if modules were there before. Timings that came with the first ones were copied."""
        inherited = self.lineage.history.inherited_from(version.position)
        parents = map(self._releases.source.resolve, version.commit.parents)
        return any(self._releases.snapshot(each).modules for each in chain(inherited, parents))

    def _repetition(self, version: FileVersion, original: FileVersion) -> Finding | None:
        if original.path == version.path:
            repeated = next(self._files_containing(original), None)
        else:
            repeated = original
        if repeated is None:
            return None
        return repetition(self._releases.place(repeated.path, repeated.commit))

    def _files_containing(self, version: FileVersion) -> Iterator[FileVersion]:
        """Yield its commit's equal files that come first by name, then its host's larger ones."""
        lineage, history = self.lineage, self.lineage.history
        before = [each for each in history.written(version.position) if each.path < version.path]
        siblings = [
            version._replace(path=path, blob=blob)
            for path, blob in history.timings(version.commit).items()
            if path.host == version.path.host and path != version.path
        ]
        lineage.prefetch([*before, *siblings])
        yield from lineage.equal(version, before)
        own = lineage.entries(version)
        for sibling in siblings:
            theirs = lineage.entries(sibling)
            if len(theirs) > len(own) and values.timings_are_subset(own, theirs):
                yield sibling
