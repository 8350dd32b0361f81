"""Baseline: finds the stored timing file to divide by on a GPU, and writes it."""

from collections.abc import Iterable
from typing import BinaryIO

from etl.baselines.judgement import Judgement
from etl.baselines.pool import Pool
from etl.baselines.ranking import best_first
from etl.baselines.summary import summarize_baseline
from etl.baselines.written import render_baseline, warn_of_written
from etl.core import defaults
from etl.core.advice import Advised
from etl.core.batch import Batch
from etl.core.files import output_file
from etl.core.models import AnyPath
from etl.core.modes import EAGER, modes_named, short_mode, usual_mode
from etl.core.text import count
from etl.errors import MismatchError, UnknownNameError
from etl.results import Baselines, GpuSummary
from etl.store.notices import store_notices, table_notices
from etl.store.selection import Filters, select
from etl.store.store import Store
from etl.store.table import Table
from etl.transform.gpu_names import chip_key, gpu_models, gpus_named, with_twins
from etl.transform.hardware import describe_card


def baseline(
    gpu: str | None = None,
    *,
    mode: str | None = None,
    output: AnyPath | BinaryIO | None = None,
    store: AnyPath = defaults.STORE,
) -> Baselines:
    """Rank the stored baselines of a GPU, or of every GPU. The mode is eager unless named.

    `output` gets the best one's current timings. With none to write, `MismatchError` is raised.
    """
    table = Table(Store.existing(store))
    table.remember_all_rows()
    stored = select(table.store.batches.values(), Filters())
    modes = modes_named(mode or EAGER, {EAGER, *(batch.mode for batch in stored)})
    mode = usual_mode(modes[0])
    pool = Pool(table)
    known = {name for file in pool.stored(mode) for name in file.gpus}
    by_model = _rank_models(pool, mode, known, gpu)
    candidates = [candidate for of_model in by_model.values() for candidate in of_model]
    if gpu is None:
        candidates += [pool.judge(file) for file in pool.stored(mode) if not file.gpus]
    # Each file stands once, as the GPU that it suits best.
    ranked = best_first(candidates)

    batches = [candidate.batch for candidate in ranked]
    warnings = table_notices(table, batches) if batches else store_notices(table.store, stored)
    warnings += _warn_of_unnamed(table.store, pool.unnamed(mode))
    if output is not None:
        best = _best_of_one_model(table.store, ranked, list(by_model), mode)
        data = render_baseline(table, best)
        with output_file(output) as file:
            file.write(data)
        warnings += warn_of_written(best)
    return Baselines(
        baselines=[summarize_baseline(candidate) for candidate in ranked],
        gpu=gpu,
        mode=mode,
        models=list(by_model),
        stored_models=gpu_models(known),
        gpus=[_summarize_gpu(model, candidates) for model, candidates in by_model.items()],
        todays=table.todays.summaries(batches),
        warnings=warnings,
    )


def _rank_models(
    pool: Pool, mode: str, known: set[str], gpu: str | None
) -> dict[str, list[Judgement]]:
    """Rank the files of each model that a name fits. It may also fit a stored GPU's twin."""

    def rank(names: Iterable[str]) -> dict[str, list[Judgement]]:
        return {model: pool.rank(model, mode) for model in gpu_models(names)}

    if gpu is None:
        return rank(known)
    by_model = rank(gpus_named(gpu, known))
    if any(candidate.serves for ranked in by_model.values() for candidate in ranked):
        return by_model
    return rank(gpus_named(gpu, with_twins(known)))


def _summarize_gpu(model: str, ranked: list[Judgement]) -> GpuSummary:
    best = summarize_baseline(ranked[0]) if ranked and ranked[0].serves else None
    return {"gpu": model, "description": describe_card(model), "best": best}


def _best_of_one_model(
    store: Store, ranked: list[Judgement], models: list[str], mode: str
) -> Judgement:
    serving = [candidate for candidate in ranked if candidate.serves]
    if not serving:
        raise MismatchError("No stored timing file serves as a baseline, so nothing was written.")
    best = serving[0]
    if len(set(map(chip_key, models))) > 1:
        mode_option = None if mode == EAGER else short_mode(mode)
        raise UnknownNameError(
            Advised(
                f"A baseline is for one GPU, and {len(models)} models fit: {', '.join(models)}. "
                "Nothing was written. Name one model in full, as in",
                store.advice.command(
                    "baseline", best.hardware or "", output="baseline.json", mode=mode_option
                ),
            )
        )
    return best


def _warn_of_unnamed(store: Store, unnamed: list[Batch]) -> list[str]:
    if not unnamed:
        return []
    return [
        Advised(
            f"Left out {count(len(unnamed), 'timing file')} that a later file of the same host "
            "and commit has replaced. To list such files, run",
            store.advice.command("status", host=unnamed[0].host),
        )
    ]
