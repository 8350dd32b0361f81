"""The real timings of fixtures/h200, and a made-up KernelBench that has their problems' names."""

import json

from support.command import ROOT
from support.repository import EAGER, module

FOLDER = ROOT / "fixtures" / "h200"


def h200(setup, gpu=None):
    """A setup's timing file, perhaps as if another GPU had timed it."""
    text = (FOLDER / setup / EAGER).read_text()
    return text.replace("NVIDIA H200", gpu) if gpu else text


def h200_problems():
    levels = json.loads(h200("default"))
    return {f"KernelBench/{level}/{name}": module(8) for level in levels for name in levels[level]}
