"""A source's hosts as `hosts` prints them."""

import textwrap
from collections import defaultdict

from etl.cli.output import print_table, say
from etl.core.modes import short_mode
from etl.core.text import shorten
from etl.reports.table import column_widths
from etl.results import HostSummary

_WIDTH = 100
_HEADER = ("host", "GPUs", "modes", "first", "last", "upstream", "stored", "current")
_GPU_COLUMN = _HEADER.index("GPUs")


def print_hosts(hosts: list[HostSummary]) -> None:
    """Print a table of the hosts, then the names of their modes."""
    rows = [_host_row(host) for host in hosts]
    room = _room_for_gpus(rows)
    for row in rows:
        row[_GPU_COLUMN] = shorten(row[_GPU_COLUMN], room)
    print_table(_HEADER, rows)
    _print_modes(hosts)


def _host_row(host: HostSummary) -> list[str]:
    return [
        host["host"],
        _describe_gpus(host["gpus"]),
        str(len(host["modes"])),
        (host["first"] or "unknown")[:10],
        (host["last"] or "unknown")[:10],
        "yes" if host["upstream"] else "deleted",
        f"{host['versions_stored']} of {host['versions']}",
        f"{host['current']:,} of {host['timings']:,}",
    ]


def _describe_gpus(gpus: list[str]) -> str:
    if not gpus:
        return ""
    first = gpus[0].removeprefix("NVIDIA ")
    return f"{first} +{len(gpus) - 1}" if len(gpus) > 1 else first


def _room_for_gpus(rows: list[list[str]]) -> int:
    """Work out the width that the other columns, each with its gap, leave."""
    widths = column_widths([_HEADER, *rows])
    del widths[_GPU_COLUMN]
    taken = sum(width + 2 for width in widths)
    return max(_WIDTH - taken, len(_HEADER[_GPU_COLUMN]))


def _print_modes(hosts: list[HostSummary]) -> None:
    hosts_by_modes = defaultdict(list)
    for host in hosts:
        modes = ", ".join(map(short_mode, host["modes"]))
        hosts_by_modes[modes].append(host["host"])
    for modes, names in hosts_by_modes.items():
        say()
        _print_wrapped(f"Modes of {', '.join(names)}:")
        _print_wrapped(modes, indent="  ")


def _print_wrapped(text: str, indent: str = "") -> None:
    for line in textwrap.wrap(text, _WIDTH - 2, break_on_hyphens=False, break_long_words=False):
        say(indent + line)
