"""A researcher's checkout: a KernelBench tree whose files may differ from its commit."""

from pathlib import Path
from typing import NamedTuple


class Checkout(NamedTuple):
    top: Path
    root: str


def checkout_around(path: Path) -> Checkout | None:
    """The checkout that a timing file or a host's folder lies in."""
    for tree in path.resolve().parents:
        if any(tree.glob("KernelBench/level*")):
            for top in (tree, *tree.parents):
                if (top / ".git").exists():
                    return Checkout(top, "/".join(tree.relative_to(top).parts))
    return None
