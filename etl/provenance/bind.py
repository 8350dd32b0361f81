"""Joins a traced timing file to a tree, and so decides which of its rows are stale or doubted."""

from dataclasses import replace
from typing import NamedTuple

from etl.core.binding import (
    Binding,
    Coverage,
    Inputs,
    Job,
    Modules,
    Provenance,
    TimingFile,
    Tree,
)
from etl.core.models import INFERRED, OTHER_SIZES, STATED, UNIT, Snapshot
from etl.fetch.release import Releases
from etl.provenance import identity
from etl.provenance.trace import Trace
from etl.transform.parsers import Parsers
from etl.transform.rows import with_levels

_NO_TREE = Tree(repository=None, root="", commit=None, committed_at=None, sequence=0, modules_id="")


class ReadFile(NamedTuple):
    """A timing file with its bytes."""

    timing_file: TimingFile
    data: bytes
    content: str
    """What stands for it in a batch's id."""
    place: str
    """How messages name it."""


class ReadTree(NamedTuple):
    """A tree with the bytes of its modules and its licence."""

    tree: Tree
    modules: Modules | None
    licence: bytes | None


def tree_of(releases: Releases, snapshot: Snapshot, edits: Modules | None = None) -> Tree:
    """Describe a commit's modules, with a checkout's edits in place of the committed ones."""
    commit = snapshot.commit
    edited = {path: module.id for path, module in (edits or {}).items()}
    return Tree(
        repository=releases.source.repository,
        root=releases.root,
        problems=releases.problems,
        commit=commit.sha or None,
        committed_at=commit.date or None,
        sequence=releases.sequence(commit),
        modules_id=identity.modules_id(snapshot.placed_modules() | edited),
        uncommitted=sorted(edited),
    )


def read_tree(releases: Releases, snapshot: Snapshot, edits: Modules | None = None) -> ReadTree:
    """Fetch what `tree_of` describes."""
    modules = releases.modules(snapshot)
    if edits:
        modules = {**modules, **edits}
    return ReadTree(tree_of(releases, snapshot, edits), modules, releases.licence(snapshot))


def bind(
    file: ReadFile, tree: ReadTree, trace: Trace, parsers: Parsers, coverage: Coverage | None = None
) -> Job:
    """Join a file to a tree. An entry that timed another module than the tree's is stale."""
    job = bind_again(untraced(file, tree), trace.provenance, trace.modules, parsers)
    binding = replace(job.binding, doubt=_doubt(trace, tree.tree), coverage=coverage)
    findings = tuple(finding for finding in (trace.inference.unit, trace.repeats) if finding)
    return job._replace(binding=binding, findings=findings, notes=trace.notes)


def bind_again(job: Job, provenance: Provenance, timed: Modules, parsers: Parsers) -> Job:
    """Join a file to its tree once more, now that more is known of what it timed."""
    modules = job.inputs.modules or {}
    entries = with_levels(parsers.timings(job.inputs.timing, job.place).entries, modules)
    paths = {entry.path for entry in entries}
    stale = {path for path in paths if not parsers.same(timed.get(path), modules.get(path))}
    # A problem that the tree has lost stays stale, even if the timed module is not at hand.
    stale |= (paths - modules.keys()).intersection(job.binding.stale)
    timed_modules = {path: timed[path] for path in stale if path in timed}
    binding = replace(
        job.binding,
        provenance=provenance,
        stale=sorted(stale),
        timed_modules_id=_timed_modules_id(timed_modules),
    )
    return job._replace(binding=binding, inputs=job.inputs._replace(timed_modules=timed_modules))


def untraced(file: ReadFile, tree: ReadTree | None = None) -> Job:
    """Put a file beside a tree, or beside none, without asking what it timed."""
    tree = tree or ReadTree(_NO_TREE, None, None)
    binding = Binding(
        id=identity.batch_id(file.timing_file, tree.tree, file.content),
        timing_file=file.timing_file,
        tree=tree.tree,
        provenance=Provenance(),
        stale=[],
    )
    return Job(binding, Inputs(file.data, tree.modules, {}, tree.licence), file.place)


def _timed_modules_id(modules: Modules) -> str | None:
    """Name the modules that stale entries timed, as a tree of just these would be named."""
    placed = {
        path: f"{module.id} {module.nested}" if module.nested else module.id
        for path, module in modules.items()
    }
    return identity.modules_id(placed) if placed else None


def _doubt(trace: Trace, tree: Tree) -> str | None:
    timed = trace.provenance.timed
    is_bound_against_figures = timed.by == STATED or (
        timed.by == INFERRED and timed.commit != tree.commit
    )
    if trace.inference.other_sizes and is_bound_against_figures:
        return OTHER_SIZES
    return UNIT if trace.inference.unit else None
