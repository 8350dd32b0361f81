"""What makes two modules one version of a problem."""

import shutil
import subprocess
import sys

import pytest
from support.command import ROOT

from etl.transform.versions import module_version

MODULE = b'''
"""A docstring."""
import torch

class Model(torch.nn.Module):
    """Another."""
    def forward(self, x, /, scale=0.5, *rest, **more):
        assert x.ndim == 2, f"{x.ndim=} dims, " f"not {2!r:>{scale}.3f} " u"\\U0001fae9"
        return [x[..., 1:] * 1e-3, None, lambda: -1]
'''


def test_a_version_is_fixed_for_good():
    """Stores hold versions, so a change to their spelling would outdate every stored timing."""
    assert module_version(MODULE) == "dbdde930c6667320"


@pytest.mark.parametrize("python", ["python3.11", "python3.12", "python3.13", "python3.14"])
def test_every_python_gives_the_same_version(python):
    if not shutil.which(python) or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(f"{python} is not installed")
    script = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); "
        "from etl.transform.versions import module_version; "
        "print(module_version(sys.stdin.buffer.read()))"
    )
    done = subprocess.run([python, "-B", "-c", script], input=MODULE, capture_output=True)
    assert done.stdout.decode().strip() == module_version(MODULE)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("x = 1", "x = 1.0"),
        ("x = 1", "x = True"),
        ("x = 1", "x = '1'"),
        ("x = None", "x = 'None'"),
        ("x = [[1], 2]", "x = [[1, 2]]"),
        ("x[1:]", "x[:1]"),
        ("f(a, b=c)", "f(a, **c)"),
        ("f'{a}{b}'", "f'{a} {b}'"),
        ("if a:\n  b\nc", "if a:\n  b\n  c"),
        ("x = (", "x = ["),
    ],
)
def test_other_code_is_another_version(a, b):
    assert module_version(a.encode()) != module_version(b.encode())


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("x = 16", "x = 0x10  # A comment.\n"),
        ("def f():\n  'One.'\n  return 1", "def f(): return (1)"),
        ("x = (\ny", "x = (\r\ny\r\n"),
    ],
)
def test_layout_is_no_new_version(a, b):
    assert module_version(a.encode()) == module_version(b.encode())


def test_a_huge_integer_has_a_version():
    digits = "f" * sys.get_int_max_str_digits()
    assert module_version(f"x = 0x{digits}".encode()) == module_version(f"x=0X{digits}".encode())
