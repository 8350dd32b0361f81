"""The commands that mend a finding, which depend on how its file was named."""

from etl.commands.session import Session
from etl.core.advice import Advised
from etl.core.binding import Job
from etl.core.models import FILE, STATED, Finding
from etl.transform.findings import HALF_PRECISION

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
    return finding._replace(message=Advised(f"{finding.message} {_IF_SO}", command))


def check_at_16_bits(session: Session, target: str, ref: str | None) -> Advised:
    """Advise checking one file again, as timed at half precision."""
    return Advised(_IF_SO, session.advice.command("check", target, precision="bf16", ref=ref))
