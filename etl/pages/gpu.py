"""A GPU's page: which baseline should I use?"""

import shlex

from etl.commands.candidates import Candidate, render_baseline
from etl.pages import addresses
from etl.pages.catalogue import Gpu
from etl.pages.publisher import Publisher
from etl.pages.timing_file import Checked


def publish_gpu(publisher: Publisher, gpu: Gpu, checked: Checked) -> None:
    """Write a GPU's page, and the file of each baseline that serves."""
    catalogue, best = publisher.catalogue, gpu.best
    serving = [candidate for candidate in gpu.candidates if candidate.serves]
    for candidate in serving:
        publisher.share(addresses.baseline(candidate), render_baseline(catalogue.table, candidate))
    publisher.page(
        "gpu.html",
        addresses.gpu(gpu.name),
        gpu=gpu,
        best=best,
        coverage=catalogue.coverage(best) if best else [],
        licence=publisher.licence(best.batch) if best else None,
        command=_score_command(best) if best else None,
        serving=serving,
        others=[candidate for candidate in gpu.candidates if not candidate.serves],
        checked=checked,
    )


def _score_command(baseline: Candidate) -> str:
    root = ["--root", baseline.label.root] if baseline.label.root else []
    return shlex.join(["kbetl", "score", "runs/my-run", "--baseline", baseline.label.text, *root])
