"""Times KernelBench's problems on this GPU, into results/timing/HOST/ of the checkout.

Run it in a checkout of KernelBench, with KernelBench's Python. It needs nothing of kbetl:

    uv run python kbetl_measure.py my-host

The timer is the checkout's own. The file is saved after each problem, and the same command
resumes. Problems run in a second process, which is replaced after a failure.
"""

import argparse
import contextlib
import hashlib
import importlib
import io
import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime, timezone
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(f"error: {sys.executable} is older than Python 3.10, which KernelBench needs.")

WRITER = "kbetl_measure"
TIMING_METHOD, WARMUP = "cuda_event", 5
INDUCTOR_MODES = ("default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")

Json = dict[str, Any]


class CannotMeasureError(Exception):
    """A reason to stop, in words for the user."""


def argument_parser() -> argparse.ArgumentParser:
    """Describe the command line."""
    parser = argparse.ArgumentParser(description="Time KernelBench's problems on this GPU.")
    parser.add_argument("host", type=host_name, help="a name for this machine")
    parser.add_argument("--precision", choices=("fp32", "fp16", "bf16"), default="fp32")
    parser.add_argument("--tf32", action="store_true", help="allow TF32 in matrix products")
    parser.add_argument("--compile", choices=(*INDUCTOR_MODES, "cudagraphs"))
    parser.add_argument("--level", type=int, action="append", help="default: 1, 2 and 3")
    return parser


def host_name(text: str) -> str:
    """Accept only a plain folder name, which cannot lead out of results/timing/."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", text):
        raise argparse.ArgumentTypeError(
            f"{text!r} is no host name. Start with a letter or digit, "
            "and use up to 100 letters, digits, dots, dashes and underscores."
        )
    return text


def find_checkout() -> Path:
    """Find the top of the checkout that the working directory lies in."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if any(folder.glob("KernelBench/level*")):
            timer = folder / "src/kernelbench/timing.py"
            if timer.is_file() and b"def measure_ref_program_time" in timer.read_bytes():
                return folder
            raise CannotMeasureError(
                f"{timer} has no measure_ref_program_time. "
                "Update the checkout to KernelBench's commit b6c5259 or later."
            )
    raise CannotMeasureError(
        f"{Path.cwd()} is in no checkout of KernelBench. "
        "Change to your checkout, and run the command there."
    )


def timing_file(checkout: Path, host: str, compile_option: str | None) -> Path:
    """Name the file as KernelBench's own script does."""
    name = "baseline_time_torch"
    if compile_option == "cudagraphs":
        name += "_compile_cudagraphs"
    elif compile_option:
        name += f"_compile_inductor_{compile_option}"
    return checkout / "results/timing" / host / f"{name}.json"


def read_problems(checkout: Path, level: str) -> dict[str, str]:
    """Read a level's modules by their file names, in the order of their numbers."""
    paths = (checkout / "KernelBench" / level).glob("[0-9]*.py")
    ordered = sorted(paths, key=lambda path: (len(path.name.partition("_")[0]), path.name))
    if not ordered:
        raise CannotMeasureError(f"{checkout / 'KernelBench' / level} has no problems.")
    try:
        return {path.name: path.read_text(encoding="utf-8") for path in ordered}
    except UnicodeDecodeError as error:
        raise CannotMeasureError(f"A problem of {level} is not UTF-8: {error}") from error


def sha256(source: str) -> str:
    """Digest a module's text. Reading it has already made every line end a line feed."""
    return hashlib.sha256(source.encode()).hexdigest()


# The worker process, which alone imports PyTorch and the checkout.


def work(parent: Connection, checkout: Path, options: argparse.Namespace) -> None:
    """Send the setup, and then a result for each problem received. A string is a failure."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Once the parent is gone, so is the pipe, and the worker frees the GPU.
    with contextlib.suppress(EOFError, ConnectionError):
        try:
            torch, timing = load_timer(checkout)
            setup = set_up(torch, options)
        except CannotMeasureError as error:
            parent.send(str(error))
            return
        parent.send(setup)
        while True:
            name, source = parent.recv()
            result = time_problem(timing, setup, name, source)
            if not read_tf32(torch).items() <= setup.items():
                result = "The problem changes PyTorch's TF32 switches."
            parent.send(result)


def load_timer(checkout: Path) -> tuple[Any, Any]:
    """Import PyTorch and the checkout's timing module."""
    sys.path.insert(0, str(checkout / "src"))
    try:
        torch = importlib.import_module("torch")
        if not torch.cuda.is_available():
            raise CannotMeasureError(
                f"PyTorch {torch.__version__} of {sys.executable} sees no GPU."
            )
        # The timer imports this late, so a missing package would fail each problem in turn.
        importlib.import_module("kernelbench.eval")
        return torch, importlib.import_module("kernelbench.timing")
    except ImportError as error:
        raise CannotMeasureError(
            f"{sys.executable} lacks PyTorch or another package that KernelBench needs: {error}. "
            "Use KernelBench's Python, which `uv sync` sets up in the checkout."
        ) from error


def set_up(torch: Any, options: argparse.Namespace) -> Json:
    """Set both TF32 switches, and describe all that a file's timings must have in common."""
    torch.backends.cuda.matmul.allow_tf32 = options.tf32
    torch.backends.cudnn.allow_tf32 = True
    tf32 = read_tf32(torch)
    if options.tf32 and not tf32["tf32_matmul"]:
        raise CannotMeasureError("TF32 stays off in spite of --tf32. Unset NVIDIA_TF32_OVERRIDE.")
    is_inductor = options.compile in INDUCTOR_MODES
    if_known = {
        "nvidia_tf32_override": os.environ.get("NVIDIA_TF32_OVERRIDE"),
        "torch_version": torch.__version__,
        "cuda_version": torch.version.cuda,
        # On AMD's GPUs, PyTorch gives MIOpen's version in place of cuDNN's.
        "cudnn_version": torch.version.cuda and torch.backends.cudnn.version(),
        "driver_version": driver_version(),
    }
    return {
        "written_by": WRITER,
        "hardware": torch.cuda.get_device_name(0),
        "precision": options.precision,
        **tf32,
        "compile_backend": "inductor" if is_inductor else options.compile,
        "compile_mode": options.compile if is_inductor else None,
        "timing_method": TIMING_METHOD,
        "warmup": WARMUP,
        **{key: str(value) for key, value in if_known.items() if value},
    }


def read_tf32(torch: Any) -> dict[str, bool]:
    """Tell whether matrix products and convolutions may use TF32."""
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    if os.environ.get("NVIDIA_TF32_OVERRIDE") == "0":  # PyTorch does not see this.
        return {"tf32_matmul": False, "tf32_convolution": False}
    if hasattr(cudnn, "conv"):  # From PyTorch 2.9 on, reading allow_tf32 can raise.
        return {
            "tf32_matmul": matmul.fp32_precision == "tf32",
            "tf32_convolution": cudnn.conv.fp32_precision == "tf32",
        }
    return {"tf32_matmul": matmul.allow_tf32, "tf32_convolution": cudnn.allow_tf32}


def driver_version() -> str | None:
    """Ask nvidia-smi, if it is there and answers."""
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, timeout=60).partition("\n")[0].strip()
    except (OSError, subprocess.SubprocessError):
        return None


def time_problem(timing: Any, setup: Json, name: str, source: str) -> Json | str:
    """Return the timer's figures, or the cause of its failure."""
    printed, cause = io.StringIO(), "KernelBench's timer returned nothing."
    try:
        with contextlib.redirect_stdout(printed):
            figures = timing.measure_ref_program_time(
                ref_arch_name=name,
                ref_arch_src=source,
                num_warmup=setup["warmup"],
                timing_method=setup["timing_method"],
                use_torch_compile=setup["compile_backend"] is not None,
                torch_compile_backend=setup["compile_backend"],
                torch_compile_options=setup["compile_mode"],
                precision=setup["precision"],
            )
        if figures:
            return {**figures, "module_sha256": sha256(source)}
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
    # The timer prints the real cause, and then returns None or raises a TypeError.
    said = re.search(r"^(\[Eval\] |Syntax )?Error in .*", printed.getvalue(), re.MULTILINE)
    return said[0] if said else cause


# The main process, which alone writes the file.


@contextlib.contextmanager
def fresh_worker(checkout: Path, options: argparse.Namespace) -> Iterator[tuple[Any, Connection]]:
    """Start a worker, and end it with the block."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=work, args=(theirs, checkout, options))
    process.start()
    theirs.close()
    try:
        yield process, ours
    finally:
        ours.close()
        process.join(timeout=10)  # After a fault on the GPU, it may hang as it exits.
        process.kill()
        process.join()


def ask(process: Any, pipe: Connection, problem: tuple[str, str] | None = None) -> Any:
    """Get the worker's setup or its result for a problem, or say how the worker died."""
    try:
        if problem:
            pipe.send(problem)
        return pipe.recv()
    except (EOFError, ConnectionError):
        process.join()
        code = process.exitcode
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        return f"The timing process {how}."


def load(path: Path, setup: Json) -> Json:
    """Read the file or start a new one. Refuse a file of another writer, GPU or setup."""
    if not os.path.lexists(path):
        return {"meta": {**setup, "measured_at": now(), "failed": {}}}
    way_out = "Choose another host name, or move the file away."
    try:
        file: Json = json.loads(path.read_bytes())
        is_ours = file["meta"]["written_by"] == WRITER
    except (ValueError, KeyError, TypeError):
        is_ours = False
    if not is_ours:
        raise CannotMeasureError(f"{path} was not written by kbetl measure. {way_out}")
    meta = file["meta"]
    differences = [
        f"{key} is {json.dumps(meta.get(key))} there and {json.dumps(setup.get(key))} here"
        for key in sorted({*meta, *setup} - {"measured_at", "failed"})
        if meta.get(key) != setup.get(key)
    ]
    if differences:
        raise CannotMeasureError(f"{path} has another setup: {', '.join(differences)}. {way_out}")
    return file


def save(path: Path, file: Json) -> None:
    """Replace the file in one step, so that no crash leaves half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as stream:
            stream.write(json.dumps(file, indent=2) + "\n")
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def now() -> str:
    """Give the time in UTC."""
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def plan(path: Path, setup: Json, problems: dict[str, dict[str, str]]) -> list[tuple[str, str]]:
    """Drop the problems that no longer exist, and list those without a timing of their text."""
    file, to_time = load(path, setup), []
    failed = file["meta"]["failed"]
    for level, sources in problems.items():
        entries = file.get(level, {})
        failures = [key.partition("/")[2] for key in failed if key.startswith(f"{level}/")]
        for name in sorted({*entries, *failures} - sources.keys()):
            entries.pop(name, None)
            failed.pop(f"{level}/{name}", None)
            save(path, file)
            print(f"Dropped {level}/{name}, which the checkout no longer has.", flush=True)
        for name, source in sources.items():
            if entries.get(name, {}).get("module_sha256") != sha256(source):
                to_time.append((level, name))
    return to_time


def record(path: Path, setup: Json, level: str, name: str, result: Json | str) -> None:
    """Save one result. The file is read again, since another run may be adding another level."""
    file = load(path, setup)
    entries, meta = file.setdefault(level, {}), file["meta"]
    if isinstance(result, str):
        entries.pop(name, None)
        meta["failed"][f"{level}/{name}"] = result
    else:
        entries[name] = result
        meta["failed"].pop(f"{level}/{name}", None)
        meta["measured_at"] = now()
    save(path, file)


def measure(options: argparse.Namespace) -> None:
    """Time every problem that the file lacks."""
    checkout = find_checkout()
    path = timing_file(checkout, options.host, options.compile)
    levels = [f"level{number}" for number in options.level or (1, 2, 3)]
    problems = {level: read_problems(checkout, level) for level in levels}
    to_time, failures = None, 0
    while to_time is None or to_time:
        with fresh_worker(checkout, options) as (process, pipe):
            setup = ask(process, pipe)
            if isinstance(setup, str):
                raise CannotMeasureError(setup)
            if to_time is None:
                to_time = plan(path, setup, problems)
                print(f"Problems to time on the {setup['hardware']}: {len(to_time)}.", flush=True)
            while to_time:
                level, name = to_time.pop(0)
                result = ask(process, pipe, (name, problems[level][name]))
                record(path, setup, level, name, result)
                if isinstance(result, str):
                    print(f"{level}/{name} failed: {result}", flush=True)
                    failures += 1
                    break  # The timer cleans up after no failure, so the next worker is fresh.
                print(f"{level}/{name}: {result['mean']} ms, {len(to_time)} to go", flush=True)
    total = sum(map(len, problems.values()))
    if failures == total:
        raise CannotMeasureError(f"Every problem failed. The causes are in meta.failed of {path}.")
    print(f"{path} has {total - failures} of the {total} problems asked for.", flush=True)


def main() -> None:
    """Run the command line."""
    try:
        measure(argument_parser().parse_args())
    except (CannotMeasureError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
