"""A researcher's checkout: a KernelBench tree whose files may differ from its commit."""

from pathlib import Path
from typing import NamedTuple


class Checkout(NamedTuple):
    """The place of a KernelBench tree in a git work tree."""

    top: Path
    """The folder that holds `.git`."""
    root: str
    """The path from `top` to the KernelBench tree, as --root takes it."""
    problems: str = ""
    """The path from `top` to the folder that holds level1/, as --problems takes it."""


def find_checkout(path: Path, problems: str = "") -> Checkout | None:
    """Find the checkout that a timing file or a host's folder lies in, if there is one."""
    for tree in path.resolve().parents:
        if problems and (tree / ".git").exists() and any((tree / problems).glob("level*")):
            return Checkout(tree, "", problems)
        if any(tree.glob("KernelBench/level*")):
            for top in (tree, *tree.parents):
                if (top / ".git").exists():
                    return Checkout(top, "/".join(tree.relative_to(top).parts))
    return None
