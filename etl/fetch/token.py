"""The GitHub token in the environment."""

import os

from etl.errors import SourceError

_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")


class BadTokenError(SourceError):
    """GitHub refused the token. Sending it again would earn a lockout."""


def has_token() -> bool:
    """Tell whether a token is set."""
    return any(os.environ.get(variable, "").strip() for variable in _VARIABLES)


def read_token() -> tuple[str, str]:
    """Return the variable to name in messages, and its token, which is empty if none is set."""
    for variable in _VARIABLES:
        token = os.environ.get(variable, "").strip()
        if token:
            if not all("!" <= character <= "~" for character in token):
                raise SourceError(f"{variable} holds a space or a character that no token has.")
            return variable, token
    return _VARIABLES[0], ""
