"""Traces a committed timing file through its source's history."""

from collections import defaultdict
from collections.abc import Iterator

from etl.core.binding import Options, Timed
from etl.core.models import HISTORY, Finding
from etl.fetch.history import FileVersion
from etl.provenance.inference import Inference, Question, infer
from etl.provenance.kept import Kept, KeptEntry, as_evidence, correct_for_kept
from etl.provenance.lineage import Lineage
from etl.provenance.references import ProblemsAtCommit
from etl.provenance.trace import Trace, WholeFile
from etl.transform import values
from etl.transform.findings import repetition


class CommittedFiles:
    """Traces the files of one history, and remembers what their earlier versions timed."""

    def __init__(self, lineage: Lineage, options: Options, lead: Lineage | None = None) -> None:
        self.lead = lead
        """Another history, whose files serve as references where this one's do not decide."""
        self.lineage = lineage
        self.options = options
        self._releases = lineage.releases
        self._earlier: dict[FileVersion, WholeFile] = {}

    def trace(self, version: FileVersion, *, always: bool = False) -> Trace:
        """Find what a file timed. With `always`, its nearest reference is found in any case."""
        original = self.lineage.original(version)
        self._trace_earlier_versions(original)
        kept = self._kept_entries(original)
        whole = self._trace_whole(original, kept, always)
        commit = original.commit
        is_dated = commit.sha and not self._releases.source.is_shallow_boundary(commit)
        provenance = (
            whole.provenance(commit.sha, commit.date) if is_dated else whole.provenance(None, None)
        )
        modules = whole.timed_state.modules
        provenance, modules = correct_for_kept(provenance, modules, kept, self.lineage.parsers)
        repeats = self._repetition(version, original)
        return Trace(provenance, whole.bound, modules, whole.inference, original, repeats)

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
            self._earlier[version] = self._trace_whole(version, self._kept_entries(version), False)

    def _kept_entries(self, original: FileVersion) -> Kept:
        by_file: dict[FileVersion, dict[str, str]] = defaultdict(dict)
        for path, first in self.lineage.first_entries(original).items():
            by_file[first.version][path] = first.path
        kept = {}
        for version, old_paths in by_file.items():
            earlier = self._earlier[version]
            modules, provenance = earlier.timed_state.modules, earlier.provenance(None, None)
            for path, old_path in old_paths.items():
                kept[path] = KeptEntry(modules.get(old_path), provenance.timed_of(old_path))
        return kept

    def _trace_whole(self, original: FileVersion, kept: Kept, always: bool) -> WholeFile:
        assumed = self._releases.snapshot(original.commit)
        modules = self._releases.modules(assumed)
        entries = as_evidence(self.lineage.entries(original), kept, modules, self.lineage.parsers)
        host, position = original.path.host, original.position
        has_history = self._came_after_modules(original)
        question = Question(host, entries, self.options, assumed, modules, position, has_history)
        inference = infer(self.lineage, question, always=always or not has_history, lead=self.lead)
        own = ProblemsAtCommit(self.lineage, assumed.commit)
        is_overruled = inference.is_prompted and inference.fits not in (None, own)
        if is_overruled or not has_history:
            return WholeFile.by_figures(own, inference)
        # A load searches only on a sign of trouble, and `check` must come to the same answer.
        unheeded = Inference(inference.nearest, inference.unit)
        return WholeFile(assumed, own, Timed(assumed.commit.sha, HISTORY), unheeded)

    def _came_after_modules(self, version: FileVersion) -> bool:
        """Tell if modules were there before. Timings that came with the first ones were copied."""
        releases = self._releases
        if any(
            releases.snapshot(c).modules
            for c in self.lineage.history.inherited_from(version.position)
        ):
            return True
        parents = map(releases.source.resolve, version.commit.parents)
        return any(releases.snapshot(parent).modules for parent in parents)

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
