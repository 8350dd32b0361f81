"""Made-up runs of generated kernels, on the problems of `support.world`."""

import json
from pathlib import Path

from support.world import H100, LARGE, NAMES, timed


def result(runtime, gpu=H100, **fields):
    """One sample as upstream writes it. Without a runtime it is incorrect."""
    return {
        "sample_id": 0,
        "compiled": True,
        "correctness": bool(runtime),
        "runtime": runtime or -1.0,
        "runtime_stats": {"std": runtime / 100} if runtime else {},
        "metadata": {"hardware": gpu},
        **fields,
    }


def means(sizes=LARGE, gpu=H100):
    entries = json.loads(timed(sizes, gpu))["level1"]
    return {number: entries[NAMES[number]]["mean"] for number in sizes}


def sped_up(speedup, sizes=LARGE, gpu=H100):
    """A correct result for every problem."""
    return {number: [result(mean / speedup, gpu)] for number, mean in means(sizes, gpu).items()}


def with_fields(results, **fields):
    return {number: [each | fields for each in samples] for number, samples in results.items()}


def with_metadata(results, **metadata):
    return with_fields(results, metadata={"hardware": H100, **metadata})


def write_run(folder, results, config="level: 1\n"):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "eval_results.json").write_text(json.dumps(results))
    if config is not None:
        (folder / "generation_config.yaml").write_text(config)
    return str(folder)
