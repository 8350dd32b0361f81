"""measure."""

from collections.abc import Sequence
from typing import Any

import click

import etl
from etl.cli.options import Command, json_option, source_options, store_option
from etl.cli.output import print_report
from etl.cli.progress import ShownProgress


@click.command(cls=Command)
@click.argument("host")
@click.option("--precision", metavar="P", default="fp32", help="fp32 (the default), fp16 or bf16.")
@click.option("--tf32", is_flag=True, help="Allow TF32 in matrix products.")
@click.option(
    "--compile",
    metavar="MODE",
    help="Time torch.compile: default, reduce-overhead, max-autotune, "
    "max-autotune-no-cudagraphs or cudagraphs.",
)
@click.option(
    "--level",
    "levels",
    metavar="N",
    type=int,
    multiple=True,
    help="Time this level. May be repeated. Default: 1, 2 and 3.",
)
@click.option(
    "--python",
    metavar="PATH",
    help="KernelBench's Python. Default: the checkout's .venv, "
    "else the first python on the path that is not kbetl's.",
)
@json_option
@store_option
@source_options
def measure(
    host: str,
    precision: str,
    tf32: bool,
    compile: str | None,
    levels: Sequence[int],
    python: str | None,
    form: str,
    **where: Any,
) -> None:
    """Time KernelBench's problems on your GPU, and check the result.

    \b
      kbetl measure my-host
      kbetl measure my-host-bf16 --precision bf16

    Run it in a checkout of KernelBench. It runs that checkout's problems, and saves each timing
    in results/timing/HOST. The same command resumes, and times again what failed or was edited.
    """
    file = etl.measure(
        host,
        precision=precision,
        tf32=tf32,
        compile=compile,
        levels=levels,
        python=python,
        progress=ShownProgress(),
    )
    print_report(etl.check(file, progress=ShownProgress(), **where), form)
