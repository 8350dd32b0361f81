"""Which stored baseline to use, in words."""

from etl.core.advice import Advice, Advised
from etl.core.defaults import OUTDATED, UNRELIABLE, UNVERIFIED, USABLE
from etl.core.models import SAMPLE
from etl.core.modes import EAGER, short_mode
from etl.core.text import count, some
from etl.core.today import describe_today, name_origin
from etl.reports.document import Document, Section, plain_table
from etl.reports.report import PlainReport, Report
from etl.results import Baselines, BaselineSummary
from etl.transform.findings import KINDS
from etl.transform.gpu_names import short_gpu

_MEANINGS = {
    USABLE: "Most timings are known to be for today's problems.",
    UNVERIFIED: "Nothing shows which versions of the problems were timed.",
    OUTDATED: "Most timings are for other versions of the problems than today's.",
    UNRELIABLE: "The figures look wrong, or most are missing.",
}
_TIME_ONE = (
    "To time a baseline, run scripts/generate_baseline_time.py in a checkout of KernelBench "
    "on your GPU. Then check the file that the script wrote, as in"
)


def baseline_report(result: Baselines, store: str, written: str | None = None) -> Report:
    """Name the baseline to use and the commands that use it, and then list every candidate."""
    advice, best = Advice(store), result.best
    if best is None:
        answer, notes = _no_baseline(result), _ways_to_get_one(result, advice)
    elif result.gpu is None and len(result.models) > 1:
        answer = _overview(result)
        command = advice.command("baseline", best["hardware"] or "", mode=_mode_option(result))
        notes = [Advised("For one GPU's baseline and the commands to use it, run", command)]
    else:
        answer, notes = _recommendation(result, best), _ways_to_use(result, best, advice, written)
    if any(baseline["origin"] == SAMPLE for baseline in result.baselines):
        answer += " The sample's timings are made up."
    closing = [describe_today(today) for today in result.todays]
    document = Document("Baselines", answer, notes, _sections(result), closing, is_titled=False)
    return PlainReport(document, result.to_dict(), result.warnings)


def _recommendation(result: Baselines, best: BaselineSummary) -> str:
    timings = count(best["current"], "timing")
    sentences = [
        f"For the {best['hardware']}{_in_mode(result)}, use {best['host']} "
        f"from {name_origin(best['origin'])}."
    ]
    if best["verdict"] == UNVERIFIED:
        sentences.append(
            f"The file is unverified, with {timings} only assumed to be for today's problems."
        )
    else:
        sentences.append(f"The file is usable, with {timings} for today's problems.")
        if best["assumed"]:
            sentences.append(f"For {best['assumed']:,} of them, that is only assumed.")
    if best["precision"]:
        sentences.append(f"It holds only for kernels that run in {best['precision']}.")
    if len(result.models) > 1:
        sentences.append(
            f"The name '{result.gpu}' fits {len(result.models)} models: {some(result.models, 10)}. "
            "A baseline holds only for its own model."
        )
    return " ".join(sentences)


def _overview(result: Baselines) -> str:
    gpus = {_short_gpu(baseline) for baseline in result.baselines if baseline["serves"]}
    return (
        f"The store has a baseline of today's problems{_in_mode(result)} for "
        f"{count(len(gpus), 'GPU')}: {some(sorted(gpus), 30)}."
    )


def _no_baseline(result: Baselines) -> str:
    subject = "any GPU" if result.gpu is None else f"'{result.gpu}'"
    opening = f"The store has no baseline of today's problems for {subject}{_in_mode(result)}."
    if result.baselines:
        files = count(len(result.baselines), "stored timing file does", "stored timing files do")
        return f"{opening} {files} not serve, for the reasons below."
    if result.stored_models:
        return f"{opening} The stored timing files name {some(result.stored_models, 30)}."
    return opening


def _ways_to_use(
    result: Baselines, best: BaselineSummary, advice: Advice, written: str | None
) -> list[str]:
    if written:
        getting = f"Wrote {count(best['current'], 'timing')} to {written}."
    else:
        gpu = result.gpu if len(result.models) == 1 else None
        words = "baseline", gpu or best["hardware"] or "", "-o", "baseline.json"
        command = advice.command(*words, mode=_mode_option(result))
        getting = Advised("To get the file for KernelBench's scripts, run", command)
    words_to_score = "score", "eval_results.json", "--level", "1", "--baseline", best["label"]
    scoring = advice.command(*words_to_score, root=best["root"])
    licence = f"Licence: {best['licence']}" if best["licence"] else "The source states no licence."
    return [getting, Advised("To score your results of level 1, run", scoring), licence]


def _ways_to_get_one(result: Baselines, advice: Advice) -> list[str]:
    ways: list[str] = [Advised(_TIME_ONE, advice.command("check", "results/timing/YOUR_HOST"))]
    if not result.baselines:
        text = "Forks of KernelBench have timed more GPUs. To load those in sources.toml, run"
        ways.append(Advised(text, advice.command("sync")))
    return ways


def _sections(result: Baselines) -> list[Section]:
    serving = [baseline for baseline in result.baselines if baseline["serves"]]
    others = [baseline for baseline in result.baselines if not baseline["serves"]]
    verdicts = {baseline["verdict"] for baseline in result.baselines}
    legend = [(verdict, meaning) for verdict, meaning in _MEANINGS.items() if verdict in verdicts]
    if verdicts:
        legend.append(("current", "Timings of that GPU that hold for today's problems."))
        legend.append(("label", "The name that `score --baseline` and `check` take."))
    header = ("GPU", "verdict", "current", "date", "label")
    return [
        plain_table("Baselines, best first", header, [_row(each) for each in serving]),
        plain_table("Timing files that do not serve", header, [_row(each) for each in others]),
        plain_table("Why files are unreliable", ("", ""), _fault_rows(others)),
        plain_table("Key", ("", ""), legend),
    ]


def _row(baseline: BaselineSummary) -> list[str]:
    label = baseline["label"]
    if baseline["root"]:
        label += f" with --root {baseline['root']}"
    gpu = _short_gpu(baseline)
    if baseline["precision"]:
        gpu += f", {baseline['precision']}"
    return [
        gpu,
        baseline["verdict"],
        f"{baseline['current']:,} of {baseline['timings']:,}",
        (baseline["date"] or "unknown")[:10],
        label,
    ]


def _fault_rows(baselines: list[BaselineSummary]) -> list[tuple[str, str]]:
    rows = []
    for baseline in baselines:
        wordings = [KINDS[kind].wording for kind in baseline["faults"]]
        if wordings:
            rows.append((baseline["label"], " and ".join(wordings)))
    return rows


def _short_gpu(baseline: BaselineSummary) -> str:
    return short_gpu(baseline["hardware"] or "not named")


def _mode_option(result: Baselines) -> str | None:
    return None if result.mode == EAGER else short_mode(result.mode)


def _in_mode(result: Baselines) -> str:
    return "" if result.mode == EAGER else f" in mode {short_mode(result.mode)}"
