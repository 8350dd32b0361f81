"""Defaults and choices that the command and the Python API share."""

UPSTREAM = "ScalingIntelligence/KernelBench"
API_URL = "https://api.github.com"
STORE = "output"
SOURCES = "sources.toml"
MAX_WAIT = 120.0
TIMEOUT = 15.0
THRESHOLD = 0.10
SIGMA = 2.0
FAST_P = (0.0, 0.5, 0.8, 1.0, 1.5, 2.0)

REPORT_FORMATS = ("text", "json", "csv", "markdown", "html")
SCORE_FORMATS = (*REPORT_FORMATS, "latex")
DENOMINATORS = ("all", "attempted")
IN_RUN = "in-run"
EXPORT_FORMATS = ("jsonl", "submission", "kernelindex", "csv", "parquet", "baseline")
VERDICTS = (
    *("added", "removed", "newly_failing", "recovered", "stale", "redefined", "unchanged"),
    *("setup_changed", "slower", "faster", "within_noise", "doubted"),
)
USABLE, UNVERIFIED, OUTDATED, UNRELIABLE = "usable", "unverified", "outdated", "unreliable"
FILE_VERDICTS = (USABLE, UNVERIFIED, OUTDATED, UNRELIABLE)
"""What `check` can say of a file, best first."""
CHANGES = ("added", "retimed", "shifted", "withdrawn", "edited", "baseline")
"""What a load can change."""
