"""A GPU's page: which baseline should I use?"""

import json
import shlex

from etl.baselines.candidates import Candidate
from etl.baselines.written import render_baseline
from etl.pages import addresses
from etl.pages.catalogue import Gpu
from etl.pages.publisher import Publisher
from etl.pages.timing_file import Checked


def publish_gpu(publisher: Publisher, gpu: Gpu, checked: Checked) -> None:
    """Write a GPU's page, and the file of each baseline that serves."""
    catalogue, best = publisher.catalogue, gpu.best
    serving = [candidate for candidate in gpu.candidates if candidate.serves]
    for candidate in serving:
        _publish_baseline(publisher, candidate)
    for address in dict.fromkeys(map(addresses.gpu, gpu.names)):
        publisher.page(
            "gpu.html",
            address,
            gpu=gpu,
            best=best,
            coverage=catalogue.coverage(best) if best else [],
            licence=publisher.licence(best.batch) if best else None,
            command=_score_command(best) if best else None,
            serving=serving,
            others=[candidate for candidate in gpu.candidates if not candidate.serves],
            checked=checked,
        )


def _publish_baseline(publisher: Publisher, candidate: Candidate) -> None:
    """Write a baseline's file, and the script that saves it when the site is opened from disk."""
    address = addresses.baseline(candidate)
    data = render_baseline(publisher.catalogue.table, candidate)
    name = address.rpartition("/")[2]
    publisher.share(address, data)
    script = f"saveFile({json.dumps(name)}, {json.dumps(data.decode())});\n"
    publisher.share(f"{address}.js", script.encode())


def _score_command(baseline: Candidate) -> str:
    root = ["--root", baseline.file.label.root] if baseline.file.label.root else []
    return shlex.join(
        ["kbetl", "score", "runs/my-run", "--baseline", str(baseline.file.label), *root]
    )
