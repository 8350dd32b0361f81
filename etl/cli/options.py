"""Options that several commands share, and what every command does with an error."""

import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NoReturn, TypeVar

import click

from etl.cli.output import complain
from etl.core import defaults
from etl.errors import KbetlError, TryLaterError, UsageError
from etl.reports.report import to_json

F = TypeVar("F", bound=Callable[..., Any])
_WANTS_JSON = "kbetl.json"
_SOURCE, _NETWORK = "Where to read KernelBench", "Network"
_SECTIONS: dict[str | None, str] = {
    **dict.fromkeys(["source", "repo", "root", "problems"], _SOURCE),
    **dict.fromkeys(["api_url", "max_wait", "timeout"], _NETWORK),
}
_NEVER_EMPTY = ("ref", "old", "new", "since", "until", "commit", "store", "file", "output")


class Command(click.Command):
    """A command that turns any failure into one line and an exit code."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        debug = click.Option(["--debug"], is_flag=True, help="Show Python's traceback on an error.")
        self.params.append(debug)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the command's own options first, and those of the source and the network apart."""
        sections: dict[str, list[tuple[str, str]]] = {"Options": [], _SOURCE: [], _NETWORK: []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections[_SECTIONS.get(parameter.name, "Options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the arguments, and report a usage error as JSON too if JSON was asked for."""
        # Told from the bare arguments, since they may fail to parse.
        has_flag = "--json" in args or "--format=json" in args
        ctx.meta[_WANTS_JSON] = has_flag or ("--format", "json") in pairwise(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _print_failure(ctx, error.format_message(), UsageError())
            raise

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command and report its failure, with a traceback only under --debug."""
        debug = ctx.params.pop("debug")
        try:
            # An unset shell variable must not quietly mean the default.
            for name in _NEVER_EMPTY:
                if ctx.params.get(name) == "":
                    raise UsageError(f"the {name} that was given is empty")
            if "as_json" in ctx.params:
                ctx.params["form"] = _chosen_format(
                    ctx.params.get("form"), ctx.params.pop("as_json")
                )
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            complain("interrupted. What was already stored is kept.")
            ctx.exit(130)
        except Exception as error:
            if debug:
                traceback.print_exc()
            message = _explain(error)
            if not (ctx.params.get("quiet") and isinstance(error, TryLaterError)):
                complain(message)
            _print_failure(ctx, message, error)
            ctx.exit(_exit_code(error))


def fail(error: KbetlError) -> NoReturn:
    """Exit with an error after a result was printed, which under --json tells of the failure."""
    complain(error.message)
    sys.exit(error.exit_code)


def failure_json(message: str, error: Exception) -> dict[str, object]:
    """Describe an error with the keys that --json prints for it."""
    # An internal class is named as the public one that it is a kind of.
    public = (kind for kind in type(error).__mro__ if kind.__module__ == KbetlError.__module__)
    name = next(public, type(error)).__name__
    return {"error": message, "type": name, "exit_code": _exit_code(error)}


def _chosen_format(form: str | None, as_json: bool) -> str:
    """Settle --format and --json on one format, and refuse them if they disagree."""
    if not as_json:
        return form or "text"
    if form not in (None, "json"):
        raise UsageError(f"--json and --format {form} ask for different formats. Give only one.")
    return "json"


def _print_failure(ctx: click.Context, message: str, error: Exception) -> None:
    if ctx.meta[_WANTS_JSON]:
        # The failure may be that of stdout itself.
        with suppress(OSError):
            click.echo(to_json(failure_json(message, error)), nl=False)


def _exit_code(error: Exception) -> int:
    return error.exit_code if isinstance(error, KbetlError) else 1


def _explain(error: Exception) -> str:
    if isinstance(error, KbetlError):
        return error.message
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return f"unexpected {type(error).__name__}: {error} (--debug shows where)"


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Combine options into one decorator, which lists them in this order."""

    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _environment_option(name: str, metavar: str, default: object, text: str) -> Callable[[F], F]:
    """Make an option that a KBETL_ variable can also set."""
    return click.option(
        f"--{name}",
        metavar=metavar,
        default=default,
        envvar=f"KBETL_{name.upper().replace('-', '_')}",
        show_default=bool(default),
        show_envvar=True,
        help=text,
    )


store_option = _environment_option(
    "store", "DIR", defaults.STORE, "The folder in which kbetl keeps loaded timings."
)
network_options = together(
    _environment_option("api-url", "URL", defaults.API_URL, "The address of GitHub's API."),
    _environment_option(
        "max-wait",
        "SECONDS",
        defaults.MAX_WAIT,
        "How long to wait in all when GitHub is busy or limits requests.",
    ),
    _environment_option(
        "timeout",
        "SECONDS",
        defaults.TIMEOUT,
        "How long a request may stall before it is given up.",
    ),
)
source_options = together(
    _environment_option(
        "source",
        "SOURCE",
        None,
        "Where to read KernelBench: OWNER/REPO on GitHub, its URL, a local clone or folder, "
        "or 'sample' for made-up data that works offline. "
        f"Default: the checkout that your files lie in, else {defaults.UPSTREAM}.",
    ),
    _environment_option(
        "repo",
        "OWNER/REPO",
        None,
        "The GitHub repository that a local clone is a copy of, for names and links. "
        f"Default: the one that its remote names, else {defaults.UPSTREAM}.",
    ),
    _environment_option(
        "root",
        "PATH",
        "",
        "The subfolder that holds KernelBench/ and results/, if they are not at the top.",
    ),
    _environment_option(
        "problems",
        "PATH",
        "",
        "The folder that holds level1/, from the top of the repository. "
        "Default: KernelBench/ beside results/.",
    ),
    network_options,
)
hardware_option = together(
    click.option(
        "--hardware", metavar="GPU", help="The GPU's name, for timings whose file names none."
    )
)
stated_options = together(
    hardware_option,
    click.option(
        "--precision",
        metavar="P",
        help="fp16, bf16, fp32 or fp64, for timings whose file does not say.",
    ),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
output_option = together(
    click.option("-o", "--output", metavar="FILE", help="Write to this file instead of printing.")
)


def format_options(
    formats: Sequence[str] = ("text", "markdown", "html", "json"),
) -> Callable[[F], F]:
    """Make --format and --json, which reach the command as the one parameter `form`."""
    text = "How to write the result. Default: text."
    return together(
        click.option("--format", "form", type=click.Choice(formats), help=text),
        click.option("--json", "as_json", is_flag=True, help="The same as --format json."),
    )


filter_options = together(
    click.option(
        "--origin",
        "origins",
        metavar="ORIGIN",
        multiple=True,
        help="Only timings loaded from here: OWNER/REPO, 'file' (your own files), "
        "'folder' or 'sample'. Each of these filters may be repeated.",
    ),
    click.option(
        "--host",
        "hosts",
        metavar="HOST",
        multiple=True,
        help="Only this machine, such as H100_Modal.",
    ),
    click.option(
        "--mode",
        "modes",
        metavar="MODE",
        multiple=True,
        help="Only this way of running PyTorch, such as torch (eager) or inductor.",
    ),
    click.option(
        "--commit",
        "commits",
        metavar="SHA",
        multiple=True,
        help="Only timings stored with this commit's problems. Its first digits will do.",
    ),
    click.option(
        "--batch",
        "batches",
        metavar="ID",
        multiple=True,
        help="Only the stored timing file with this id, from kbetl status.",
    ),
    click.option(
        "--root",
        "roots",
        metavar="PATH",
        multiple=True,
        help="Only timings loaded with this --root. A dot means the top folder.",
    ),
)
