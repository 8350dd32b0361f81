"""Options that several commands share, and what every command does with an error."""

import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import click

from etl import defaults
from etl.cli.output import complain
from etl.errors import KbetlError, UsageError

F = TypeVar("F", bound=Callable[..., Any])


class Command(click.Command):
    """Turns any failure into one line and an exit code, unless --debug asks for the traceback."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        debug = click.Option(["--debug"], is_flag=True, help="Show a traceback on an error.")
        self.params.append(debug)

    def invoke(self, ctx: click.Context) -> Any:
        debug = ctx.params.pop("debug")
        try:
            # An unset shell variable must not quietly mean the default.
            for name in ("ref", "old", "new", "since", "until", "commit", "store"):
                if ctx.params.get(name) == "":
                    raise UsageError(f"the {name} that was given is empty")
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            complain("interrupted; what was committed is kept")
            ctx.exit(130)
        except Exception as error:
            if debug:
                traceback.print_exc()
            complain(_explain(error))
            ctx.exit(error.exit_code if isinstance(error, KbetlError) else 1)


def _explain(error: Exception) -> str:
    if isinstance(error, KbetlError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return f"unexpected {type(error).__name__}: {error} (--debug shows where)"


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _setting(name: str, metavar: str, default: object, text: str) -> Callable[[F], F]:
    return click.option(
        f"--{name}",
        metavar=metavar,
        default=default,
        envvar=f"KBETL_{name.upper().replace('-', '_')}",
        show_default=bool(default),
        show_envvar=True,
        help=text,
    )


store_option = together(_setting("store", "DIR", defaults.STORE, "The store's folder."))
source_options = together(
    _setting("source", "S", defaults.UPSTREAM, "owner/repo, its URL, a clone, a folder or sample."),
    _setting("repo", "OWNER/REPO", defaults.UPSTREAM, "What the manifests of a clone cite."),
    _setting("root", "PATH", "", "Where the tree lies below the source's top."),
    _setting("api-url", "URL", defaults.API_URL, "GitHub's API."),
    _setting("max-wait", "SECONDS", defaults.MAX_WAIT, "The longest total wait for GitHub."),
    _setting("timeout", "SECONDS", defaults.TIMEOUT, "When a request counts as stalled."),
)
json_option = together(click.option("--json", "as_json", is_flag=True, help="Print JSON."))
output_option = together(
    click.option("-o", "--output", metavar="FILE", help="Write here instead of to stdout.")
)
filter_options = together(
    click.option("--origin", "origins", multiple=True, help="owner/repo, file, folder or sample."),
    click.option(
        "--host", "hosts", multiple=True, help="Only this host. Each filter may be repeated."
    ),
    click.option("--mode", "modes", multiple=True, help="Only this mode."),
    click.option(
        "--commit", "commits", multiple=True, help="Only this commit, or the start of one."
    ),
    click.option(
        "--batch", "batches", multiple=True, help="Only this batch, or the start of its id."
    ),
    click.option("--root", "roots", multiple=True, help="Only this tree; . is the top."),
)
