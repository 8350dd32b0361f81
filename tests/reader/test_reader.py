import gc
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.modules import CASES, source

from etl.core.models import Problem
from etl.reader.facts import read_module


def read(body, top=""):
    return read_module(source(body, top).encode())


@pytest.mark.parametrize("body", CASES)
def test_ordinary_pytorch(body):
    assert read(body).shapes() == CASES[body]


@pytest.mark.parametrize(
    ("top", "body", "dims"),
    [
        ("", "torch.rand(B, N, 3, N * 1)", ("b", "n", 3, 6)),
        ("d = 2; h = w = 5", "torch.rand(d, h, w)", ("d", "h", "w")),
        ("B = 1; B = 2", "torch.rand(B)", ("b",)),
        ("shape = (N, 3)", "torch.rand(B, *shape)", ("b", "n", 3)),
        ("x = torch.rand(B, N)", "torch.rand(x.shape)", ("b", "n")),
        ("b = 9", "torch.rand(B, b, N)", (4, 9, "n")),
        ("Out = 2; _k = 3; é = 5", "torch.rand(Out, _k, é)", (2, 3, 5)),
        ("shape = (N,); N = 7", "torch.rand(*shape, N)", (6, "n")),
        ("def make(n): return torch.rand(n)", "make(N)", ("n",)),
        ("", "torch.rand(B, N).T", ("n", "b")),
        ("size = np.prod((B, N))", "torch.rand(size, size + 1)", ("size", 25)),
    ],
)
def test_axes(top, body, dims):
    problem = read(f"return [{body}]", top)
    assert problem.inputs[0].dims == dims
    assert set(problem.axes) == {dim for dim in dims if isinstance(dim, str)}


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("Q = torch.rand(B).half() * 2; return [Q]", ["q"]),
        ("A = torch.rand(N, N); A = (A + A.T) / 2; return [A]", ["a"]),
        ("A = torch.triu(torch.rand(N, N)); return [A]", ["input_1"]),
        ("s = torch.rand(()); return [s * torch.rand(B), torch.rand(N)]", ["input_2", "input_3"]),
        ("if B > 9:\n    torch.rand(1)\nreturn [torch.rand(B)]", ["input_2"]),
        ("x = torch.rand(B); X = torch.rand(N); return [X, x]", ["x", "input_1"]),
        ("x = torch.rand(B, N); top = x.argmax(1); return [top, x]", ["input_1", "x"]),
        ("x = torch.rand(B); return [x, x, x]", ["x", "input_1", "input_1_2"]),
        ("t = torch.distributions.Pareto(0.1, 1.5).sample((B,)); return [t]", ["t"]),
    ],
)
def test_names(body, names):
    assert [tensor.name for tensor in read(body).inputs] == names


def test_scalars_are_bare_names_of_numbers_that_are_not_axes():
    top = (
        "Gain = np.sqrt(4); eps = 1e-5; on = True; pool = (2, 2); cap = float('inf')\n"
        "cfg = load()\n"
        "def get_init_inputs(): return [B, N, Gain, eps, on, pool, 7, N + 1, cap, cfg]"
    )
    problem = read("return [torch.rand(B)]", top.replace("[B, N,", "[B, N, (k, 1)[0],") + "\nk = 3")
    assert problem.scalars == {"n": 6, "gain": 2.0, "eps": 1e-5}
    assert "`load()` is a call" in problem.doubt


@pytest.mark.parametrize(
    "top",
    [
        "config = Config.from_pretrained('x'); bound = config.vocab_size",
        "unused = 9**9**9; table = [0] * 10**10; broken = 1 // 0",
        "for i in range(10**9): total = i",
        "while True: print(shape, [B for B in shape])",
        "if __name__ == '__main__': B = 99; shape.clear()",
        "def never():\n    global B\n    B = 99",
        "try:\n    import extra\nexcept ImportError:\n    extra = None",
        "if not torch.cuda.is_available(): raise SystemExit",
        "class Model:\n    B = 99\n    def __init__(self): self.shape = [1]\nmodel = Model()",
        "path = '\\d'",
        "from math import *\nfrom typing import *",
        "table = [[i * j for i in range(256)] for j in range(256)]",
        "def fact(n): return n * fact(n - 1) if n else 1\nbig = fact(30)",
        "weights = [1.0] * 32768\ndef get_init_inputs(): return [weights]",
    ],
)
def test_statements_that_feed_no_input_are_ignored(top):
    problem = read("return [torch.randint(0, bound, (B, *shape))]", f"shape = [N]\n{top}")
    assert problem.shapes() == "4x6 int64"


@pytest.mark.parametrize(
    ("top", "blamed"),
    [
        ("B = config().size", "config()"),
        ("from settings import B", "settings.B"),
        ("if flag(): B = 5", "if flag()"),
        ("while B < 9: B *= 2", "while B < 9"),
        ("for size in sizes(): shape.append(size)", "for size in sizes()"),
        ("for s in (shape,):\n    s.pop()\n    break", "for s in"),
        ("try: B = int(text())\nexcept ValueError: pass", "try:"),
        ("with patched(): B = 5", "with patched()"),
        ("del B", "del B"),
        ("shape.reverse()", "shape.reverse()"),
        ("alias = shape; alias.insert(0, 2)", "alias.insert"),
        ("grow = shape.append; grow(2)", "shape.append"),
        ("shuffle(shape)", "shuffle(shape)"),
        ("shape[0:1] = [1, 2]", "shape[0:1]"),
        ("if flag(): shape.append(2)", "shape.append(2)"),
        ("flag() and shape.append(2)", "flag() and"),
        ("def grow():\n    global B\n    B = 5\nregister(grow)", "register(grow)"),
        ("class C:\n    def __init__(self): shape.append(1)\nC()", "C()"),
        ("from sizes import *", "from sizes import *"),
        ("exec('B = 5')", "exec("),
        ("globals()['B'] = 5", "globals()"),
        ("torch.rand = other", "torch.rand"),
        ("torch.set_default_dtype(choose())", "set_default_dtype"),
        ("def mark(c):\n    global B\n    B = 9\n@mark\nclass C: pass", "mark"),
        ("B = len([[0 for i in range(999)] for j in range(999)])", "over a limit"),
        ("B = (np.sqrt(2) > 1) + (np.sqrt(3) > 1)", "NumPy scalar"),
        ("B = -~(np.sqrt(2) > 1)", "NumPy scalar"),
        ("B = sum([np.sqrt(2) > 1] * 2)", "NumPy scalar"),
        ("B = 1 + (np.prod([2]) == (2, 2))", "NumPy scalar"),
        ("B = np.prod([2**32, 2**32]) // 2**62", "overflows"),
        ("B = int(np.prod([2]) ** -1 * 4)", "negative power"),
        ("B = int(np.exp(True) * 10000)", "half precision"),
        ("B = int(round(np.sqrt(1) * 2.675, 2) * 100)", "only running"),
        ("B = 2.5", "needs an integer"),
        ("B = -1", "negative size"),
        ("B = 2**53", "JSON cannot hold exactly"),
        ("B = 9**9**9", "over 128 bits"),
        ("shape = [0] * 10**10", "over 10,000 items"),
    ],
)
def test_nothing_is_guessed(top, blamed):
    reason = read("return [torch.rand(B, *shape)]", f"shape = [N]\n{top}")
    assert reason.startswith("cannot know the inputs: line ")
    assert blamed in reason


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return [torch.load('x.pt')]", "line 9: `torch.load('x.pt')` is a call that"),
        ("x = torch.rand(B); x.resize_(9); return [x]", "x.resize_(9)"),
        ("x = torch.rand(B); xs = [x]; x.cuda().unsqueeze_(0); return xs", "unsqueeze_"),
        ("x = torch.rand(B); return [x[x > 0]]", "selects by a tensor's values"),
        ("return [torch.rand(B).to(choose())]", "choose()"),
        ("return [torch.rand(B) * other()]", "other()"),
        ("return [torch.rand(B).to(torch.uint8)]", "returns uint8, which the format lacks"),
        ("return [torch.rand(B) + torch.rand(N)]", "cannot broadcast"),
        ("return [torch.rand(int(torch.rand(1).item()))]", "only running the module"),
        ("if flag():\n    return [torch.rand(1)]\nreturn [torch.rand(2)]", "if flag()"),
        ("return [torch.tensor([np.sqrt(2) if flag() else 1.0])]", "chooses by"),
        ("return [torch.tensor([random.uniform(0, np.mean([1]))])]", "is random"),
        ("return [1, torch.rand(())]", "returns no tensor"),
        ("return get_inputs()", "nested over 60 deep"),
        ("return [", "not valid Python: line 9"),
    ],
)
def test_a_rejection_names_the_line_and_the_construct(body, reason):
    assert reason in read(body)


@pytest.mark.parametrize(
    "top",
    [
        *("sum(once)", "list(zip(once, [1]))", "a, b, c = once", "[*once]", "2 in once"),
        *("next(once)", "print(*once)", "any(once)", "once.close()", "step = once.__next__"),
        *("assert sum(once)", "if flag(): sum(once)", "while next(once) < 2: pass"),
        *("max(once, key=abs)", "[*other(), *once]", "set(once)", "{n for n in once}"),
        "for n in once: break",
        "box = [once]; next(box[0])",
        "alias = once if flag() else (); sum(alias)",
        "alias = ()\nif flag(): alias = once\na, b, c = alias",
        "outer = (n for n in once); next(outer)",
        "def peek(): return next(once)\nassert peek()",
        "def peek(it=once): return next(it)\nassert peek()",
        "def first():\n    for n in once: return n\nfirst()",
        "class C:\n    head = next(once)",
    ],
)
def test_an_iterator_that_may_have_been_used_is_not_read_again(top):
    body, made = "return [torch.rand(sum(once) + 1)]", "once = (n for n in (1, 2, 3))"
    assert read(body, made).shapes() == "7 fp32"
    assert "an iterator" in read(body, f"{made}\n{top}")


@pytest.mark.parametrize(
    "top",
    [
        "B = len(zip(shape))",
        "B = reversed(shape)[0]",
        "B = 1 if (n for n in ()) else 2",
        "B = 1 + ((n for n in shape) == shape)",
        "B = np.prod(n for n in shape)",
        "B = {'a': 1}.values()[0]",
        "B = 1 + ({1: 1, 2: 2}.keys() == {2: 2, 1: 1}.keys())",
        "B = 1 + (range(3)[1:] == (1, 2))",
        "B = len(torch.rand(3, 3, 3)[range(2)])",
        "d = {'a': 1}; v = d.values(); d.update(b=2); B = len(v)",
        "d = {1: 1}\nfor k in d: d[k + 1] = 1\nB = len(d)",
        "z = zip(shape); shape.pop(); shape = list(z)[0]",
        "it = zip((1, 2, 3))\nfor (B,) in it: next(it, 0)",
        "any(shape.append(n) for n in (1, 2))",
        "g = (shape.append(n) for n in (1, 2)); next(g); shape = [1]; next(g)",
        "z = zip([shape])\nfor (s,) in z:\n    s.pop()\n    break",
        "def grow(n):\n    global B\n    B = n\nm = map(grow, [9]); B = 1; list(m)",
        "def g():\n    global B\n    B = 9\n    yield\nit = g(); B = 1; next(it)",
        "def g():\n    return 3\n    yield\nB = g()",
    ],
)
def test_what_is_lazy_is_not_taken_for_a_list(top):
    reason = read("return [torch.rand(B, *shape)]", f"shape = [N]\n{top}")
    assert reason.startswith("cannot know the inputs: line ")


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("return [torch.load('x.pt')]", "calls such as torch.rand"),
        ("return [torch.rand(iterator)]", "define it in the module"),
        ("return [torch.rand(B / 2)]", "with // or int()"),
        ("return [torch.rand(B // 0)]", "correct it if it fails"),
        ("return [torch.rand(B, names=None)]", "leave that argument out"),
        ("return [torch.rand(random.randint(1, 2))]", "a fixed size"),
        ("return [torch.rand(1 if flag() else 2)]", "on every path"),
        ("return [torch.rand(len(zip([B])))]", "make it a list"),
        ("return [torch.rand(np.prod([2**62, 4]))]", "use math instead"),
        ("return [torch.rand(2**53)]", "below 2**53"),
        ("return [torch.rand(B) + torch.rand(N)]", "correct the sizes"),
        ("return [torch.rand(B).byte()]", "use torch.float16"),
        ("s = [B]; shuffle(s); return [torch.rand(s)]", "a copy"),
        ("return [1]", "at least one tensor"),
        ("return get_inputs()", "fewer loops, calls"),
        ("return " + "-" * 100_000 + "1", "split its longest expression"),
        ("return [", "correct its syntax"),
    ],
    ids=lambda text: text[:40],
)
def test_a_rejection_ends_with_what_to_change(body, advice):
    assert advice in read(body).rpartition("; ")[2]


def test_a_module_is_never_run(tmp_path):
    read("return [torch.rand(B)]", "open('ran', 'w').close()\n__import__('os').mkdir('ran')")
    assert not (tmp_path / "ran").exists()


WARNS = source("return [torch.rand(B)]", "path = '\\d'; n = 1if B else 2").encode()


@pytest.mark.parametrize("action", ["error", "always"])
@pytest.mark.parametrize("data", [WARNS, b"# coding: unicode_escape\n" + WARNS])
def test_a_modules_own_warnings_are_hidden(action, data):
    with warnings.catch_warnings(record=True, action=action) as shown:
        before = list(warnings.filters)
        assert read_module(data).shapes() == "4 fp32"
        assert "not valid Python" in read_module(data + b"(")
        assert (shown, warnings.filters) == ([], before)


def test_threads_read_at_once_and_the_hosts_warnings_stay_on():
    silenced = []

    def interrupt(phase, details):
        """Collections come in the midst of a parse, and let other threads in."""
        time.sleep(0.0001)
        try:
            warnings.warn("the host's own", stacklevel=1)
        except UserWarning:
            return
        silenced.append(phase)

    def read_at(depth):
        return read_at(depth - 1) if depth else read_module(WARNS + b"rows = [B, [N]]\n" * 300)

    before = list(warnings.filters)
    gc.callbacks.append(interrupt)
    try:
        with ThreadPoolExecutor(4) as pool:
            problems = list(pool.map(read_at, range(40)))
    finally:
        gc.callbacks.remove(interrupt)
    assert {problem.shapes() for problem in problems} == {"4 fp32"}
    assert (silenced, warnings.filters) == ([], before)


def assert_result_or_reason(data):
    outcome = read_module(data)
    if isinstance(outcome, Problem):
        assert len({tensor.name for tensor in outcome.inputs}) == len(outcome.inputs) > 0
        for tensor in outcome.inputs:
            assert tensor.shape == tuple(outcome.axes.get(dim, dim) for dim in tensor.dims)
            assert all(type(dim) is int and 0 <= dim < 2**53 for dim in tensor.shape)
    else:
        assert outcome.encode().startswith((b"cannot know the inputs: ", b"the module is "))


ATOMS = [
    *("B", "N", "x", "s", "f", "0", "-1", "2.5", "1e999", "2**70", "'a'", "b'a'", "1j", "None"),
    *("True", "...", "()", "{}", "torch", "torch.half", "unknown", "get_inputs"),
]
FORMS = [
    *("({} + {})", "({} * {})", "({} ** {})", "({} @ {})", "({} < {})", "({} in {})", "({} or {})"),
    *("[{}, *{}]", "({}, {})", "{{{}: {}}}", "({})[{}]", "x[{}:{}]", "({})({})", "(-{}, not {})"),
    *("({} if {} else B)", "[{} for B in {}]", "(lambda q={}: {})()", "torch.rand({}, {})"),
    *("torch.full({}, {})", "torch.cat({}, {})", "torch.arange({}, {})", "torch.normal({}, {})"),
    *("({} for B in {})", "zip({}, {})", "sum({}, {})", "(np.sqrt({}) * np.prod({}))"),
    *("torch.tensor({}, dtype={})", "({}).view({})", "({}).to({})", "({}).sum({})", "max({}, {})"),
    *(
        "({}).append({})",
        "({}).get({})",
        "x.repeat({}, {})",
        "torch.where(x, {}, {})",
        "f({}, **{})",
    ),
]
STATEMENTS = [
    *("x = {}; s = {}", "B, *s = {}, {}", "s += {}; x *= {}", "s[{}] = {}", "({}).a = {}"),
    *("if {}:\n    x = {}", "for B in {}:\n    s = {}", "while {}:\n    f({})", "print({}, {})"),
    *("try:\n    x = {}\nexcept E:\n    return {}", "def f(a={}):\n    return {}"),
]
expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=5,
)
statements = st.builds(str.format, st.sampled_from(STATEMENTS), expressions, expressions)


@given(st.lists(statements, max_size=3), expressions)
def test_any_program_gives_a_result_or_a_reason(lines, returned):
    body = "\n".join(["x = torch.rand(B, N); s = [B]", *lines, f"return [x, {returned}]"])
    assert_result_or_reason(source(body).encode())


@given(
    st.sampled_from(sorted(CASES)), st.integers(0, 300), st.integers(0, 4), st.binary(max_size=4)
)
def test_any_bytes_give_a_result_or_a_reason(body, at, cut, noise):
    data = source(body).encode()
    assert_result_or_reason(data[:at] + noise + data[at + cut :])
