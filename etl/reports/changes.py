"""What a load changed, in words."""

from collections import defaultdict

from etl.core.modes import short_mode
from etl.core.summaries import Change


def describe_changes_of_load(changes: list[Change]) -> list[str]:
    """Give a line for each change. Changes of one kind and one message share a line."""
    labels = defaultdict(list)
    for change in changes:
        labels[change["kind"], change["message"]].append(change["label"])
    lines = []
    for (kind, message), listed in labels.items():
        subjects = listed if kind in ("edited", "baseline") else _hosts_with_modes(listed)
        lines.append(f"{kind}: {', '.join(subjects)}. {message}")
    return lines


def _hosts_with_modes(labels: list[str]) -> list[str]:
    modes = defaultdict(list)
    for label in labels:
        host, _, mode = label.rpartition("/")
        modes[host].append(short_mode(mode))
    return [f"{host} ({', '.join(its)})" for host, its in modes.items()]
