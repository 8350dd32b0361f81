"""The table of today's problems by GPU: which GPU is faster, and at what?"""

from etl.pages import addresses
from etl.pages.publisher import Publisher


def publish_comparison(publisher: Publisher) -> None:
    """Write the table, with each GPU's best eager baseline as a column."""
    catalogue = publisher.catalogue
    columns = [
        (gpu, gpu.best, catalogue.usable_rows(gpu.best)) for gpu in catalogue.gpus if gpu.best
    ]
    timed = {path for _, _, rows in columns for path in rows}
    problems = [problem for problem in catalogue.problems if problem.path in timed]
    publisher.page("comparison.html", addresses.COMPARISON, columns=columns, problems=problems)
