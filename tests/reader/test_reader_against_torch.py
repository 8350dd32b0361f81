"""The reader against real PyTorch on the meta device. Only this test runs upstream's modules."""

import re
import sys
import warnings
from unittest.mock import MagicMock

import pytest
from support.modules import CASES, source
from support.repository import git

from etl.reader.facts import read_module

with warnings.catch_warnings(action="ignore"):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")

DTYPES = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}


class OnMeta(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.cuda:
            return args[0]
        kwargs = {key: "meta" if key == "device" else v for key, v in (kwargs or {}).items()}
        args = ["meta" if isinstance(arg, str) and arg in ("cuda", "cpu") else arg for arg in args]
        return function(*args, **kwargs)


def real_shapes(code):
    namespace = {"__name__": "problem"}
    try:
        with warnings.catch_warnings(action="ignore"), torch.device("meta"), OnMeta():
            exec(code, namespace)
            inputs = namespace["get_inputs"]()
    finally:
        torch.set_default_dtype(torch.float32)
    tensors = [each for each in inputs if isinstance(each, torch.Tensor) and each.dim()]
    dtypes = [str(each.dtype).removeprefix("torch.") for each in tensors]
    return ", ".join(
        f"{'x'.join(map(str, each.shape))} {DTYPES.get(dtype, dtype)}"
        for each, dtype in zip(tensors, dtypes, strict=True)
    )


@pytest.mark.parametrize("body", CASES)
def test_ordinary_pytorch(body):
    assert read_module(source(body).encode()).shapes() == real_shapes(source(body))


def test_every_module_in_upstreams_history(clone, monkeypatch):
    transformers = MagicMock()
    transformers.AutoConfig.from_pretrained().vocab_size = 1000
    monkeypatch.setitem(sys.modules, "transformers", transformers)
    monkeypatch.setitem(sys.modules, "einops", MagicMock())
    monkeypatch.setattr(torch, "rand_mix", torch.randn, raising=False)
    # Checking a distribution's arguments needs their values, which the meta device lacks.
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", False)
    log = git(clone, "log", "423217d", "-m", "--raw", "--no-abbrev", "--no-renames").decode()
    blobs = set(re.findall(r" (\w{40}) [AM]\tKernelBench/level\d/[^/]+\.py$", log, re.MULTILINE))
    assert len(blobs) > 1000
    for blob in sorted(blobs):
        code = git(clone, "cat-file", "blob", blob)
        assert read_module(code).shapes() == real_shapes(code), blob
