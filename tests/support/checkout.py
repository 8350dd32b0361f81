"""A made-up checkout of KernelBench, with a stand-in for PyTorch and one for upstream's timer.

The timer runs a problem, and its function `forward` if it has one. It fails as upstream's does.
"""

from pathlib import Path

from support.repository import Repository, module

TORCH = """
import os
from types import SimpleNamespace as Names

class Switch:
    def __init__(self, on):
        self.allow_tf32 = on

class NewSwitch:
    def __init__(self, on):
        self.allow_tf32 = on

    def __setattr__(self, name, on):
        vars(self)["fp32_precision"] = "tf32" if on else "ieee"

__version__ = os.environ.get("TORCH", "2.9.0")
version = Names(cuda="13.0")
nn = Names(Module=object)
cuda = Names(
    is_available=lambda: os.environ.get("GPU") != "",
    get_device_name=lambda device=0: os.environ.get("GPU", "NVIDIA L4"),
)
# Both switches start against PyTorch's defaults.
kind = Switch if __version__ < "2.9" else NewSwitch
backends = Names(cuda=Names(matmul=kind(True)), cudnn=kind(False))
vars(backends.cudnn)["version"] = lambda: 91900
if kind is NewSwitch:
    vars(backends.cudnn)["conv"] = backends.cudnn
"""

TIMER = """
import json, os, torch

has_failed = False

def measure_ref_program_time(ref_arch_name, ref_arch_src, **options):
    global has_failed
    with open("calls.jsonl", "a") as calls:
        print(json.dumps({"name": ref_arch_name, "pid": os.getpid(), **options}), file=calls)
    if has_failed:
        print("[Eval] Error in Measuring Performance: CUDA error: an illegal memory access")
        return None
    has_failed = True
    context = {}
    try:
        exec(ref_arch_src, context)
    except Exception as error:
        print(f"Error in executing original code {error}")
        raise TypeError("cannot unpack non-iterable NoneType object")
    print(f"Using PyTorch Eager Execution on {ref_arch_name}")
    try:
        context.get("forward", lambda: None)()
    except Exception as error:
        print(f"[Eval] Error in Measuring Performance: {error}")
        return None
    has_failed = False
    figures = {"mean": 2.0, "std": 0.01, "min": 1.9, "max": 2.1, "num_trials": 100}
    return figures | {"hardware": torch.cuda.get_device_name(), "device": "cuda:0"}
"""

PROBLEMS = "level1/1_A.py", "level1/2_B.py", "level1/10_C.py", "level2/1_D.py", "level3/1_E.py"


def make_checkout(folder):
    """Commit the checkout. The stand-in for PyTorch lies in src/, which the script imports from."""
    files = {f"KernelBench/{path}": module(64) for path in (*PROBLEMS, "level4/1_F.py")}
    files |= {"src/torch.py": TORCH, "src/kernelbench/timing.py": TIMER}
    files |= {"src/kernelbench/__init__.py": "", "src/kernelbench/eval.py": ""}
    Repository(Path(folder)).commit(files)
