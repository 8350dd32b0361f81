"""Builds the whole site from the chosen parts of a store."""

import shlex
from pathlib import Path

from etl.core.files import writing
from etl.core.models import SAMPLE
from etl.core.packaged import packaged
from etl.core.progress import Progress
from etl.errors import UsageError
from etl.exports import frames
from etl.exports.row_table import RowTable
from etl.pages import addresses
from etl.pages.catalogue import Catalogue
from etl.pages.comparison import publish_comparison
from etl.pages.folder import SiteFolder, replacing_site
from etl.pages.gpu import publish_gpu
from etl.pages.home import publish_home
from etl.pages.measurement import MeasurementPages
from etl.pages.problem import publish_problem
from etl.pages.publisher import Publisher
from etl.pages.search import publish_search
from etl.pages.timing_file import publish_timing_file, publish_timing_files
from etl.results import Site
from etl.store.notices import restated_notices, table_notices
from etl.store.table import Part

_ASSETS = "icon.svg", "search.js", "site.js", "style.css"


def build_site(
    rows: RowTable, parts: list[Part], path: Path, progress: Progress, kbetl_url: str | None
) -> Site:
    """Write the site to `path`, in place of an earlier one."""
    table, batches = rows.table, [part.batch for part in parts]
    if len({batch.origin == SAMPLE for batch in batches}) > 1:
        raise UsageError("The sample's made-up timings cannot share a site with real ones.")
    with replacing_site(path) as folder:
        catalogue = Catalogue(rows, parts)
        publisher = Publisher(catalogue, folder)
        _publish_pages(publisher, progress)
        clone = shlex.join(["git", "clone", kbetl_url or "REPOSITORY", "kbetl"])
        publisher.page("about.html", addresses.ABOUT, kbetl_url=kbetl_url, clone_command=clone)
        _publish_tables(catalogue, folder, path)
        for name in _ASSETS:
            folder.write(f"assets/{name}", packaged(f"pages/assets/{name}").read_bytes())
        folder.write(addresses.SCRIPT, packaged(f"measuring/{addresses.SCRIPT}").read_bytes())
        progress.advance()
    return Site(
        home=str(path / addresses.HOME),
        pages=publisher.pages,
        files=folder.files,
        measurements=len(catalogue.measurements),
        warnings=table_notices(table, batches) + restated_notices(table, batches),
    )


def _publish_pages(publisher: Publisher, progress: Progress) -> None:
    catalogue = publisher.catalogue
    # The last step is that of the downloads.
    progress.building(len(catalogue.batches) + len(catalogue.problems) + 1)
    measurements = MeasurementPages(publisher)
    checked = {}
    for batch in catalogue.batches:
        checked[batch.id] = publish_timing_file(publisher, batch)
        measurements.publish(batch, checked[batch.id])
        progress.advance()
    for problem in catalogue.problems:
        publish_problem(publisher, problem)
        progress.advance()
    for gpu in catalogue.gpus:
        publish_gpu(publisher, gpu, checked)
    publish_timing_files(publisher, checked)
    publish_comparison(publisher)
    publish_home(publisher, checked)
    publish_search(publisher, checked)


def _publish_tables(catalogue: Catalogue, folder: SiteFolder, site: Path) -> None:
    """Write the row table as `export` does, whole and with --distinct."""
    rows = [row for of_batch in catalogue.rows.values() for row in of_batch]
    parts = {part.batch.id: part for part in catalogue.distinct}
    is_distinct = [row.batch.id in parts and parts[row.batch.id].has(row.stored) for row in rows]
    whole = frames.typed_rows(rows)
    tables = {addresses.TABLE: whole, addresses.DISTINCT_TABLE: whole.filter(is_distinct)}
    for name, table in tables.items():
        with writing(site / f"{name}.parquet"):
            folder.write(f"{name}.parquet", frames.to_parquet(table))
        with writing(site / f"{name}.csv"):
            folder.write(f"{name}.csv", frames.csv_pieces(table))
