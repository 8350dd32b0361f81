"""A source's hosts, in words."""

from collections import defaultdict

from etl.core.advice import Advice, Advised
from etl.core.modes import short_mode
from etl.core.text import count, shorten, some
from etl.core.today import describe_today
from etl.reports.document import Document, Section, plain_table
from etl.reports.report import PlainReport, Report
from etl.reports.terminal import column_widths
from etl.results import Hosts, HostSummary
from etl.transform.gpu_names import short_gpu

_WIDTH = 98
_HEADER = ("host", "GPU", "current", "first", "last", "folder", "stored")
_GPU_COLUMN = _HEADER.index("GPU")
_LEGEND = (
    ("host", "A machine with a folder of timing files under results/timing/."),
    ("GPU", "+1 means that the host's files name one more GPU."),
    ("current", "Timings in its newest files that hold for today's problems."),
    ("first, last", "The dates of the host's oldest and newest timing files."),
    ("stored", "Versions of the host's timing files that are in your store."),
    ("mode", "How PyTorch ran: torch is eager, inductor is torch.compile."),
)


def hosts_report(result: Hosts) -> Report:
    """Say which hosts have timings for today's problems, and list all with their modes."""
    hosts = result.hosts
    sections = [
        _hosts_section(hosts),
        _modes_section(hosts),
        plain_table("Key", ("", ""), _LEGEND),
    ]
    closing = [describe_today(today) for today in result.todays]
    document = Document("Hosts", _answer(hosts), _other_sources(result), sections, closing)
    return PlainReport(document, hosts, result.warnings)


def _other_sources(result: Hosts) -> list[str]:
    if not result.other_origins:
        return []
    others = count(len(result.other_origins), "other repository", "other repositories")
    text = (
        f"This list is of one repository. The store also has timings from {others}: "
        f"{some(result.other_origins, 3)}. To list the stored baselines of every GPU, run"
    )
    return [Advised(text, Advice(result.store).command("baseline"))]


def _answer(hosts: list[HostSummary]) -> str:
    found = f"Found {count(len(hosts), 'host')}."
    current = [host for host in hosts if host["current"]]
    if not current:
        return f"{found} No host has a timing for today's problems."
    timings = sum(host["current"] for host in hosts)
    mostly = [host["host"] for host in current if host["current"] * 2 > host["timings"]]
    if not mostly:
        few = count(timings, "timing is", "timings are")
        return f"{found} Only {few} known to be for today's problems."
    have = count(len(mostly), "has", "have")
    return f"{found} {have} timings that are mostly for today's problems: {some(mostly)}."


def _hosts_section(hosts: list[HostSummary]) -> Section:
    rows = [_host_row(host) for host in hosts]
    # The GPUs get the width that the other columns, each with its gap, leave.
    widths = column_widths([_HEADER, *rows])
    del widths[_GPU_COLUMN]
    room = max(_WIDTH - sum(width + 2 for width in widths), len(_HEADER[_GPU_COLUMN]))
    for row in rows:
        row[_GPU_COLUMN] = shorten(row[_GPU_COLUMN], room)
    return plain_table("", _HEADER, rows)


def _host_row(host: HostSummary) -> list[str]:
    gpu, *others = host["gpus"] or [""]
    return [
        host["host"],
        f"{short_gpu(gpu)} +{len(others)}" if others else short_gpu(gpu),
        f"{host['current']:,} of {host['timings']:,}",
        (host["first"] or "unknown")[:10],
        (host["last"] or "unknown")[:10],
        "exists" if host["upstream"] else "deleted",
        f"{host['versions_stored']} of {host['versions']}",
    ]


def _modes_section(hosts: list[HostSummary]) -> Section:
    hosts_by_modes = defaultdict(list)
    for host in hosts:
        modes = ", ".join(map(short_mode, host["modes"]))
        hosts_by_modes[modes].append(host["host"])
    rows = [(", ".join(names), modes) for modes, names in hosts_by_modes.items()]
    return Section("Modes of each host", ("hosts", "modes"), rows, brief=len(rows), counted=False)
