"""Which problems came, went or changed between two releases, and how."""

from collections.abc import Mapping

from etl.core.models import Blob
from etl.core.summaries import CodeChange, ProblemChange, ProblemChanges, ProblemRename
from etl.core.text import problem_order, renames
from etl.transform.parsers import Parsers
from etl.transform.syntax import changed_lines, changed_parts


def problem_changes(
    old: Mapping[str, Blob], new: Mapping[str, Blob], parsers: Parsers
) -> ProblemChanges:
    """Sort the problems whose modules differ by the kind of change, in the problems' order."""
    changes = ProblemChanges(added=[], removed=[], changed=[], reformatted=[], renamed=[])
    paths = sorted(old.keys() | new.keys(), key=lambda path: problem_order(*path.split("/")))
    for path in paths:
        before, after = old.get(path), new.get(path)
        if before and after and before.id == after.id:
            continue
        change = ProblemChange(
            problem=path, old_shapes=parsers.shapes(before), new_shapes=parsers.shapes(after)
        )
        if before is None:
            changes["added"].append(change)
        elif after is None:
            changes["removed"].append(change)
        elif parsers.same(before, after):
            changes["reformatted"].append(change)
        else:
            changes["changed"].append(change)
    changes["renamed"] = _pair_renames(changes["removed"], changes["added"])
    return changes


def how_changed(old: Mapping[str, Blob], new: Mapping[str, Blob], path: str) -> CodeChange:
    """Find the parts and lines that differ in a module that both releases have."""
    before = old[path].data or b""
    after = new[path].data or b""
    return {"parts": changed_parts(before, after), "lines": changed_lines(before, after)}


def _pair_renames(removed: list[ProblemChange], added: list[ProblemChange]) -> list[ProblemRename]:
    old_shapes = {change["problem"]: change["old_shapes"] for change in removed}
    new_shapes = {change["problem"]: change["new_shapes"] for change in added}
    return [
        {"old": old, "new": new, "old_shapes": old_shapes[old], "new_shapes": new_shapes[new]}
        for old, new in renames(old_shapes, new_shapes).items()
    ]
