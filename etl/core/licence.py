"""What a source's licence notice is called."""

from etl.core.text import shorten

_LONGEST_NAME = 60


def licence_name(notice: bytes | None) -> str | None:
    """Give a notice's first line, such as "MIT License", or None if there is no notice."""
    lines = (notice or b"").decode("utf-8-sig", "replace").strip().splitlines()
    return shorten(" ".join(lines[0].split()), _LONGEST_NAME) if lines else None
