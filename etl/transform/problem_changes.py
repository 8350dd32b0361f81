"""Which problems came, went or changed between two releases, and how."""

from collections.abc import Mapping

from etl.core.models import Blob, Json
from etl.core.text import problem_order, renames
from etl.transform.parsers import Parsers
from etl.transform.syntax import changed_lines, changed_parts


def problem_changes(
    old: Mapping[str, Blob], new: Mapping[str, Blob], parsers: Parsers
) -> dict[str, list[Json]]:
    shapes = parsers.shapes
    problems: dict[str, list[Json]] = {"added": [], "removed": [], "changed": [], "reformatted": []}
    for path in sorted(old.keys() | new.keys(), key=lambda path: problem_order(*path.split("/"))):
        was, now = old.get(path), new.get(path)
        if was and now and was.id == now.id:
            continue
        about: Json = {"problem": path, "old_shapes": shapes(was), "new_shapes": shapes(now)}
        if not (was and now):
            problems["added" if now else "removed"].append(about)
        else:
            problems["reformatted" if parsers.same(was, now) else "changed"].append(about)
    gone, came = ([each["problem"] for each in problems[kind]] for kind in ("removed", "added"))
    problems["renamed"] = [
        {"old": a, "new": b, "old_shapes": shapes(old[a]), "new_shapes": shapes(new[b])}
        for a, b in renames(gone, came).items()
    ]
    return problems


def how_changed(old: Mapping[str, Blob], new: Mapping[str, Blob], path: str) -> Json:
    sources = old[path].data or b"", new[path].data or b""
    return {"parts": changed_parts(*sources), "lines": changed_lines(*sources)}
