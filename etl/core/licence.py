"""What a source's licence notice is called, and whether it is the MIT licence."""

import re

from etl.core.text import shorten

_LONGEST_NAME = 60
_MIT_TITLE = re.compile(r"(the )?MIT( licen[cs]e)?( \(MIT\))?", re.IGNORECASE)
_MIT_GRANT = b"Permission is hereby granted, free of charge, to any person obtaining a copy"


def licence_name(notice: bytes | None) -> str | None:
    """Give a notice's first line, such as "MIT License", or None if there is no notice."""
    lines = (notice or b"").decode("utf-8-sig", "replace").strip().splitlines()
    return shorten(" ".join(lines[0].split()), _LONGEST_NAME) if lines else None


def is_mit(notice: bytes | None) -> bool:
    """Tell whether a notice is titled MIT, or has no title and makes MIT's grant.

    Under any other title the grant may be that of a part, such as a library that is included.
    """
    name = licence_name(notice)
    if notice is None or name is None:
        return False
    if name.startswith("Copyright"):
        return _MIT_GRANT in b" ".join(notice.split())
    return bool(_MIT_TITLE.fullmatch(name.strip("# ")))
