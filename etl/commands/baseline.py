"""Baseline: finds the stored timing file to divide by on a GPU, and writes it."""

import os
from pathlib import Path
from typing import BinaryIO

from etl.baselines.candidates import Candidate, stored_files
from etl.baselines.ranking import rank_stored
from etl.baselines.written import render_baseline
from etl.core import defaults
from etl.core.advice import Advised
from etl.core.batch import Batch
from etl.core.defaults import UNVERIFIED
from etl.core.files import output_file
from etl.core.models import AnyPath
from etl.core.modes import EAGER, modes_named, short_mode, usual_mode
from etl.core.text import count
from etl.errors import MismatchError, UnknownNameError
from etl.results import Baselines
from etl.store.notices import store_notices, table_notices
from etl.store.selection import Filters, select
from etl.store.store import Store
from etl.store.table import Table
from etl.transform.gpu_names import gpu_models, gpus_named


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
    stored = select(table.store.batches.values(), Filters())
    modes = modes_named(mode or EAGER, {EAGER, *(batch.mode for batch in stored)})
    mode = usual_mode(modes[0])
    files, unnamed = stored_files(table, [batch for batch in stored if batch.mode in modes])
    known = {name for file in files for name in file.gpus}
    fitting = sorted(known) if gpu is None else gpus_named(gpu, known)
    ranked = rank_stored(table, files, None if gpu is None else fitting)
    batches = [candidate.batch for candidate in ranked]
    warnings = table_notices(table, batches) if batches else store_notices(table.store, stored)
    warnings += _warn_of_unnamed(table.store, unnamed)
    if output is not None:
        best = _best_of_one_model(table.store, ranked, gpu_models(fitting), mode)
        _write(render_baseline(table, best), output)
        warnings += _warn_of_written(best)
    summaries = [candidate.summary() for candidate in ranked]
    result = Baselines(summaries, gpu, mode, gpu_models(fitting), gpu_models(known), warnings)
    return result.judged_against(table.todays.summaries(batches))


def _best_of_one_model(
    store: Store, ranked: list[Candidate], models: list[str], mode: str
) -> Candidate:
    serving = [candidate for candidate in ranked if candidate.serves]
    if not serving:
        raise MismatchError("No stored timing file serves as a baseline, so nothing was written.")
    best = serving[0]
    if len(models) > 1:
        mode_option = None if mode == EAGER else short_mode(mode)
        raise UnknownNameError(
            Advised(
                f"A baseline is for one GPU, and {len(models)} models fit: {', '.join(models)}. "
                "Nothing was written. Name one model in full, as in",
                store.advice.command(
                    "baseline", best.hardware or "", "-o", "baseline.json", mode=mode_option
                ),
            )
        )
    return best


def _write(data: bytes, output: AnyPath | BinaryIO) -> None:
    if isinstance(output, str | os.PathLike):
        with output_file(Path(output)) as file:
            file.write(data)
    else:
        output.write(data)


def _warn_of_written(best: Candidate) -> list[str]:
    warnings = []
    if best.assessment.verdict == UNVERIFIED:
        warnings.append(
            f"{best.batch.host} is unverified: nothing shows which problems were timed."
        )
    missing = len(best.today.versions) - best.current
    if missing > 0:
        warnings.append(
            f"The written file has no timing for {missing:,} of today's problems. "
            "KernelBench's scoring then divides by fewer problems."
        )
    return warnings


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
