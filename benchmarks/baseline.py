"""The least that Python must do for an ingest. Its one argument is a checked-out release."""

import ast
import hashlib
import json
import sys
from glob import glob

import click  # noqa: F401
import orjson  # noqa: F401
import pydantic


class Model(pydantic.BaseModel):
    """A model that makes pydantic load. The import alone loads next to nothing."""

    mean: float


for name in glob(f"{sys.argv[1]}/KernelBench/level[123]/*.py"):
    with open(name, "rb") as module:
        source = module.read()
    ast.parse(source)
    hashlib.sha256(source).hexdigest()
for name in glob(f"{sys.argv[1]}/results/timing/*/*.json"):
    with open(name, "rb") as timings:
        json.load(timings)
