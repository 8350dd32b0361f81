"""The commands, grouped by what they are for."""

import click

from etl.cli import analyses, loads, measure, store

_GROUPS = {
    "Load and follow KernelBench's timings": (
        loads.sync,
        loads.ingest,
        loads.backfill,
        analyses.diff,
        loads.hosts,
    ),
    "Make, check and use your own timings": (
        measure.measure,
        analyses.check,
        analyses.score,
        analyses.compare,
    ),
    "Read what you have loaded": (
        store.baseline,
        store.status,
        store.show,
        store.export,
        store.site,
    ),
    "Look after the store (the folder of loaded timings)": (
        store.verify,
        store.rebuild,
        store.remove,
    ),
}


class _CommandsByPurpose(click.Group):
    """A group whose help lists the commands under headings."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in _GROUPS.items():
            with formatter.section(title):
                lines = []
                for command in commands:
                    summary = command.get_short_help_str(formatter.width)
                    lines.append((f"{command.name:{width}}", summary))
                formatter.write_dl(lines)


@click.group(
    cls=_CommandsByPurpose,
    commands=[command for commands in _GROUPS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kernelbench-etl")
def kbetl() -> None:
    """Load, check and compare KernelBench's PyTorch baseline timings.

    KernelBench's problems change, and a timing file does not say which version was timed. kbetl
    works that out, so that a speedup is measured against the right baseline. The example needs no
    network. Each command has its own --help.

    \b
    Example:
      kbetl ingest --source sample
    """
