"""A GPU's page: which baseline should I use?"""

import json
from operator import attrgetter

from etl.baselines.judgement import Judgement
from etl.baselines.written import render_baseline
from etl.core import defaults
from etl.core.advice import Advice, Advised, use_with_upstream
from etl.core.modes import COMPILED, EAGER
from etl.pages import addresses
from etl.pages.gpus import Gpu
from etl.pages.publisher import Publisher
from etl.pages.timing_file import Checked


def publish_gpu(publisher: Publisher, gpu: Gpu, checked: Checked) -> None:
    """Write a GPU's page, and the file of each baseline that serves."""
    catalogue, best = publisher.catalogue, gpu.best
    _publish_baselines(publisher, gpu)
    compiled, its_eager = _compiled_and_its_eager(best, gpu) if best else (None, None)
    for address in dict.fromkeys(map(addresses.gpu, gpu.names)):
        publisher.page(
            "gpu.html",
            address,
            gpu=gpu,
            best=best,
            coverage=catalogue.coverage(best) if best else [],
            licence=publisher.licence(best.batch) if best else None,
            with_score=_advise_score(best) if best else None,
            with_upstream=use_with_upstream("baseline_time_torch.json"),
            serving=[candidate for candidate in gpu.candidates if candidate.serves],
            others=[candidate for candidate in gpu.candidates if not candidate.serves],
            checked=checked,
            problems=[problem for problem in catalogue.problems if problem.todays],
            eager_rows=catalogue.usable_rows(best) if best else {},
            compiled=compiled,
            its_eager=its_eager,
            its_eager_rows=catalogue.usable_rows(its_eager) if its_eager else {},
            compiled_rows=catalogue.usable_rows(compiled) if compiled else {},
        )


def _publish_baselines(publisher: Publisher, gpu: Gpu) -> None:
    # No page offers a shard or a copy, but a link from elsewhere may lead to its file.
    for candidate in filter(attrgetter("serves"), gpu.judged):
        data = render_baseline(publisher.catalogue.table, candidate)
        _publish_download(publisher, addresses.baseline(candidate), data)
        _publish_download(publisher, addresses.baseline_of_batch(candidate), data)
        if candidate is gpu.best_by_mode.get(candidate.file.mode):
            for name in gpu.names:
                address = addresses.best_baseline(name, candidate.file.mode)
                _publish_download(publisher, address, data)


def _publish_download(publisher: Publisher, address: str, data: bytes) -> None:
    """Write a file, and the script that saves it when the site is opened from disk."""
    name = address.rpartition("/")[2]
    publisher.share(address, data)
    script = f"saveFile({json.dumps(name)}, {json.dumps(data.decode())});\n"
    publisher.share(f"{address}.js", script.encode())


def _compiled_and_its_eager(best: Judgement, gpu: Gpu) -> tuple[Judgement | None, Judgement | None]:
    """Find a compiled file, and the eager file of its machine, which alone gives a true ratio."""
    alike = [each for each in gpu.candidates if each.serves and each.conditions == best.conditions]
    compiled = [each for each in alike if each.file.mode == COMPILED]
    for eager in (each for each in alike if each.file.mode == EAGER):
        for each in compiled:
            if (each.file.owner, each.file.host) == (eager.file.owner, eager.file.host):
                return each, eager
    return next(iter(compiled), None), None


def _advise_score(baseline: Judgement) -> Advised:
    label, advice = baseline.file.label, Advice(defaults.STORE)
    return Advised(
        "To score a run against this baseline with kbetl, from a store that holds it",
        advice.command("score", "runs/my-run", baseline=str(label), root=label.root),
    )
