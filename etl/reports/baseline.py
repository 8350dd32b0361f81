"""Which stored baseline is best, and how far it can be trusted, in words."""

import os

from etl.baselines.cautions import CAUTIONS, describe_twin
from etl.core.advice import NAME_YOUR_GPU, Advice, Advised, joined, time_your_own, use_with_upstream
from etl.core.defaults import OUTDATED, UNRELIABLE, UNVERIFIED, USABLE
from etl.core.models import SAMPLE
from etl.core.modes import EAGER, short_mode
from etl.core.text import count, some
from etl.core.today import describe_today, name_origin
from etl.reports.document import Document, Section, plain_table
from etl.reports.report import PlainReport, Report
from etl.reports.stored import take_care
from etl.results import Baselines, BaselineSummary
from etl.transform.findings import KINDS
from etl.transform.gpu_names import chip_key, is_same_gpu, short_gpu

_MEANINGS = {
    USABLE: "Most timings are known to be for today's problems.",
    UNVERIFIED: "Nothing shows which versions of the problems were timed.",
    OUTDATED: "Most timings are for other versions of the problems than today's.",
    UNRELIABLE: "The figures look wrong, or most are missing.",
    **{kind.name: kind.meaning for kind in CAUTIONS.values()},
    "problems": "Of today's levels 1 to 3, those with a timing to divide by.",
    "agree": "Other machines whose timings agree with the file's.",
    "label": "The name that `score --baseline` and `check` take.",
}
_COLUMNS = "verdict", "problems", "agree", "cautions", "date", "label"
_Opening = tuple[str, list[str], list[Section]]


def baseline_report(result: Baselines, store: str, written: str | None = None) -> Report:
    """Name one GPU's best baseline and list its files, or give a line for each of several GPUs."""
    advice, best = Advice(store), result.best
    if best is None:
        answer, notes, sections = _no_baseline(result, advice)
    elif len(set(map(chip_key, result.models))) == 1:
        answer, notes = _recommendation(result, best), _ways_to_use(result, best, advice, written)
        sections = _file_sections(result.baselines)
    else:
        answer, notes, sections = _several_gpus(result, best, advice)
    if any(baseline["origin"] == SAMPLE for baseline in result.baselines):
        answer += " The sample's timings are made up."
    closing = [describe_today(today) for today in result.todays]
    document = Document("Baselines", answer, notes, [*sections, _key(sections)], closing)
    return PlainReport(document, result.to_dict(), result.warnings)


def _recommendation(result: Baselines, best: BaselineSummary) -> str:
    gpu = result.models[0] if best["twin"] else best["hardware"] or ""
    kind = "baseline" if best["own"] else "public baseline"
    sentences = [
        f"The best {kind} for the {short_gpu(gpu)}{_in_mode(result)} is {best['host']} "
        f"from {name_origin(best['source'])}."
    ]
    if best["twin"]:
        sentences.append(describe_twin(best["hardware"], gpu))
    sentences.append(f"It has {best['covered']:,} of the {count(best['problems'], 'problem')}.")
    if best["verdict"] == UNVERIFIED:
        sentences.append("The file is unverified: nothing shows which versions were timed.")
    elif best["assumed"]:
        sentences.append(f"{count(best['assumed'], 'timing is', 'timings are')} unverified.")
    if best["precision"]:
        sentences.append(f"It holds only for kernels that run in {best['precision']}.")
    sentences.append(best["agreement"])
    return " ".join(sentences + take_care(best["cautions"]))


def _several_gpus(result: Baselines, best: BaselineSummary, advice: Advice) -> _Opening:
    """Give a line for each GPU, and tell namesakes apart."""
    command = advice.command("baseline", best["hardware"] or "", mode=_mode_option(result))
    notes: list[str] = [Advised("For one GPU's files, and the commands to use them, run", command)]
    lines = [_line(each["gpu"], each["best"]) for each in result.gpus if each["best"]]
    sections = [plain_table("The best baseline of each GPU", ("GPU", *_COLUMNS), lines)]
    without = [short_gpu(each["gpu"]) for each in result.gpus if not each["best"]]
    if without:
        notes.append(f"These GPUs have only outdated or unreliable files: {some(without, 30)}.")
    if result.gpu is None:
        gpus = count(len(lines), "GPU")
        answer = f"The store has a baseline of today's problems{_in_mode(result)} for {gpus}."
        return answer, notes, sections
    answer = (
        f"The name '{result.gpu}' fits {len(result.models)} GPUs, and a baseline holds only for "
        "its own."
    )
    namesakes = [(each["gpu"], each["description"]) for each in result.gpus]
    sections.insert(
        0, Section("Which is which", ("GPU", ""), namesakes, brief=len(namesakes), counted=False)
    )
    return answer, [NAME_YOUR_GPU, *notes], sections


def _no_baseline(result: Baselines, advice: Advice) -> _Opening:
    subject = "any GPU" if result.gpu is None else f"'{result.gpu}'"
    answer = f"The store has no baseline of today's problems for {subject}{_in_mode(result)}."
    notes: list[str] = [time_your_own(mode=result.mode)]
    if result.baselines:
        files = count(len(result.baselines), "stored timing file is", "stored timing files are")
        answer += f" {files} of no use today, for the reasons below."
    else:
        text = "Forks of KernelBench have timed more GPUs. To load their timings, run"
        notes.append(Advised(text, advice.command("sync")))
        if result.stored_models:
            answer += f" The stored timing files name {some(result.stored_models, 30)}."
    return answer, notes, _file_sections(result.baselines)


def _ways_to_use(
    result: Baselines, best: BaselineSummary, advice: Advice, written: str | None
) -> list[str]:
    ways = []
    if not best["cautions"]:
        ways.append(
            "Use this file."
            if best["own"]
            else "Use this file, unless you can time your own machine."
        )
    elif not best["own"]:
        measure = time_your_own(mode=result.mode)
        ways.append(joined(["Your own timings would be a better baseline.", measure]))
    if written:
        wrote = f"Wrote {count(best['current'], 'timing')} to {written}."
        ways.append(joined([wrote, use_with_upstream(os.path.abspath(written))]))
    else:
        gpu = result.gpu if len(result.models) == 1 else None
        command = advice.command(
            "baseline",
            gpu or best["hardware"] or "",
            output="baseline.json",
            mode=_mode_option(result),
        )
        ways.append(Advised("To get the file for KernelBench's scripts, run", command))
    scoring = advice.command(
        "score", "eval_results.json", level="1", baseline=best["label"], root=best["root"]
    )
    licence = f"Licence: {best['licence']}" if best["licence"] else "The source states no licence."
    return [*ways, Advised("To score your results of level 1, run", scoring), licence]


def _file_sections(baselines: list[BaselineSummary]) -> list[Section]:
    serving = [_line(each["hardware"], each) for each in baselines if each["serves"]]
    others = [_line(each["hardware"], each) for each in baselines if not each["serves"]]
    faults = [
        (each["label"], " and ".join(KINDS[kind].wording for kind in each["faults"]))
        for each in baselines
        if each["faults"]
    ]
    return [
        plain_table("Baselines, best first", ("GPU", *_COLUMNS), serving),
        plain_table("Timing files of no use today", ("GPU", *_COLUMNS), others),
        plain_table("Why files are unreliable", ("", ""), faults),
    ]


def _line(gpu: str | None, baseline: BaselineSummary) -> list[str]:
    label = baseline["label"]
    if baseline["root"]:
        label += f" with --root {baseline['root']}"
    if baseline["hardware"] and not is_same_gpu(gpu, baseline["hardware"]):
        label += f", of its twin {short_gpu(baseline['hardware'])}"
    return [
        ", ".join(filter(None, [short_gpu(gpu or "not named"), baseline["precision"]])),
        baseline["verdict"],
        f"{baseline['covered']:,} of {baseline['problems']:,}",
        str(len(baseline["agrees_with"])),
        ", ".join(caution["kind"] for caution in baseline["cautions"]) or "none",
        (baseline["date"] or "unknown")[:10],
        label,
    ]


def _key(sections: list[Section]) -> Section:
    """Explain the columns, verdicts and cautions that the tables use."""
    tables = [section for section in sections if section.rows]
    cells = {cell for table in tables for row in (table.header, *table.rows) for cell in row}
    used = {word for cell in cells for word in cell.split(", ")}
    return plain_table("Key", ("", ""), [line for line in _MEANINGS.items() if line[0] in used])


def _mode_option(result: Baselines) -> str | None:
    return None if result.mode == EAGER else short_mode(result.mode)


def _in_mode(result: Baselines) -> str:
    return "" if result.mode == EAGER else f" in mode {short_mode(result.mode)}"
