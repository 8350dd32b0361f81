"""The commands, grouped by what they are for."""

import click

from etl.cli import analyses, loads, store

_GROUPS = {
    "Follow upstream": (loads.ingest, loads.backfill, analyses.diff, loads.hosts),
    "Check and use your own timings": (analyses.check, analyses.score, analyses.compare),
    "Read the store": (store.status, store.show, store.export),
    "Look after the store": (store.verify, store.rebuild, store.remove),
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
    """KernelBench's PyTorch timings as canonical KernelIndex manifests.

    Try `kbetl ingest --source sample`, which works offline.
    """
