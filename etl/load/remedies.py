"""The commands that mend a finding, which depend on how its file was named."""

from etl.core.advice import Advised, list_line, or_in_list
from etl.core.binding import Job
from etl.core.models import FILE, STATED, Finding
from etl.resolve.session import Session
from etl.transform.findings import HALF_PRECISION
from etl.transform.rows import STATE_THE_GPU, STATE_THE_PROBLEMS

_IF_SO = "If the file was timed at half precision, pass bf16 or fp16 as --precision"


def with_remedy(session: Session, job: Job, finding: Finding) -> Finding:
    """Add to `half_precision` the load that restates this one file, and no other of its host."""
    if finding.kind != HALF_PRECISION:
        return finding
    binding, file = job.binding, job.binding.timing_file
    options = {"host": file.host, "mode": file.mode, **file.options, "precision": "bf16"}
    if file.origin == FILE:
        ref = binding.tree.commit if binding.provenance.timed.by == STATED else None
        command = session.advice.command("ingest", file=job.place, **options, ref=ref)
    else:
        ref = binding.tree.commit if binding.coverage else binding.provenance.measured_commit
        command = session.advice.command("ingest", **options, ref=ref)
    line = list_line("bf16", "hosts", file.host, "precision")
    for_list = (
        f"{finding.message} If all of this host's files were timed in bf16, and likewise for fp16, "
        f"set {line} for this source in the list."
    )
    message = Advised(f"{finding.message} {_IF_SO}", command)
    return finding._replace(message=or_in_list(message, for_list))


def with_keys_for_options(rejection: str, host: str) -> str:
    """Give a warning of rejected rows the wording for a list, which has no key for a ref."""
    line = list_line("THE GPU'S NAME", "hosts", host, "hardware")
    for_list = rejection.replace(STATE_THE_GPU, f"Set {line} for this source in the list.")
    return or_in_list(rejection, for_list.removesuffix(f" {STATE_THE_PROBLEMS}"))


def check_at_16_bits(session: Session, target: str, ref: str | None) -> Advised:
    """Advise checking one file again, as timed at half precision."""
    return Advised(_IF_SO, session.advice.command("check", target, precision="bf16", ref=ref))
