"""The real timings of fixtures/h200, and a made-up KernelBench that has their problems' names."""

import json

from support.command import ROOT
from support.repository import EAGER, module
from support.runs import result, write_run

FOLDER = ROOT / "fixtures" / "h200"


def h200(setup, gpu=None):
    """A setup's timing file, perhaps as if another GPU had timed it."""
    text = (FOLDER / setup / EAGER).read_text()
    return text.replace("NVIDIA H200", gpu) if gpu else text


def h200_problems():
    levels = json.loads(h200("default"))
    return {f"KernelBench/{level}/{name}": module(8) for level in levels for name in levels[level]}


def write_as_runs(text):
    """Write a timing file as a run for each level, in which every timed kernel is correct."""
    folders = []
    for level, entries in json.loads(text).items():
        results = {
            name.partition("_")[0]: [result(entry["mean"], entry["hardware"], runtime_stats=entry)]
            for name, entry in entries.items()
            if entry
        }
        folders.append(write_run(f"a_l{level[-1]}", results, config=None))
    return folders
