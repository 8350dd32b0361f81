"""Changes: verdicts on two sets of timings, and the reports on them. Pure, with no I/O."""

VERDICTS = (
    "added",
    "removed",
    "newly_failing",
    "recovered",
    "stale",
    "redefined",
    "unchanged",
    "setup_changed",
    "slower",
    "faster",
    "within_noise",
)
FORMATS = ("text", "json", "csv", "markdown", "html")
