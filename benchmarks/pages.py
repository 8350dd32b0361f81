"""Measures the site of the synced list: its time against a Parquet export, its size and memory."""

from measuring import KBETL, measure
from sources import Row, benchmark_rows

PARQUET = "Parquet export"


def benchmark_site(source_list, scratch, round_count):
    """Sync the list, and print what its site takes."""
    store, site = ["--store", scratch / "published"], scratch / "site"
    measure([KBETL, "sync", source_list, *store])
    rows = [
        Row(PARQUET, ["export", "--format", "parquet", "-o", scratch / "rows.parquet", *store]),
        Row("site, in at most 500 MiB", ["site", "-o", site, *store], PARQUET, 17, fresh=site),
    ]
    benchmark_rows(rows, round_count)
    print_size(site)


def print_size(site):
    """Print the bytes of all of a site's files, for each of its measurements."""
    sizes = [path.stat().st_size for path in site.rglob("*") if path.is_file()]
    measurements = len(list(site.glob("measurements/*/*.html")))
    megabytes, kilobytes_each = sum(sizes) / 1e6, sum(sizes) / measurements / 1e3
    print("\n| measurements | files | MB | KB a measurement | target |\n|--:|--:|--:|--:|--:|")
    print(f"| {measurements:,} | {len(sizes):,} | {megabytes:.0f} | {kilobytes_each:.1f} | 14 |")
