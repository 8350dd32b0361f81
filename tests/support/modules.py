"""Ordinary PyTorch that a fork might write, with the inputs that it gives."""

PRELUDE = """\
import math, random, numpy as np
import torch
import torch as th
import torch.nn.functional as F
from torch import randn as draw, float16
B, N = 4, 6
"""

CASES = {
    "return [torch.rand(B) * torch.pi / np.sqrt(N), torch.rand(int(np.prod((B, N))))]": (
        "4 fp32, 24 fp32"
    ),
    "x = torch.rand(B); return [x, random.randint(1, 3), random.random() * 2]": "4 fp32",
    "return [torch.nn.Parameter(torch.rand(B)), torch.pow(10, torch.arange(N) / N)]": (
        "4 fp32, 6 fp32"
    ),
    "x = torch.rand(B, N); return [*x.sort(), x.topk(2).indices, x.max(dim=0)[0], x.argsort()]": (
        "4x6 fp32, 4x6 int64, 4x2 int64, 6 fp32, 4x6 int64"
    ),
    "x = torch.rand(B, N); return [x.std(dim=1), x.sum(axis=0, keepdims=True), x.clamp_min(0)]": (
        "4 fp32, 1x6 fp32, 4x6 fp32"
    ),
    "v = torch.rand(B); return [torch.diag(v), torch.outer(v, v[1:]), v.repeat_interleave(2)]": (
        "4x4 fp32, 4x3 fp32, 8 fp32"
    ),
    "x = torch.rand(B, N); return [F.pad(x, (1, 2)), torch.linalg.norm(x, dim=1), x.square()]": (
        "4x9 fp32, 4 fp32, 4x6 fp32"
    ),
    "return [torch.randint(0, 255, (B,), dtype=torch.uint8) / 255]": "4 fp32",
    "return [torch.ones(N, N).masked_fill(torch.rand(B, N, N) > 0.5, 0)]": "4x6x6 fp32",
    "x = torch.rand(B, N); x @= torch.rand(N, 2); return [x, x.multinomial(1)]": (
        "4x2 fp32, 4x1 int64"
    ),
    "x = torch.rand(300, 2)\nfor i in range(300):\n    x[i, i:] = 0\nreturn [x]": "300x2 fp32",
    "if torch.cuda.is_available():\n    return [torch.rand(B).cuda()]\nreturn [torch.rand(B)]": (
        "4 fp32"
    ),
    "x = torch.rand(B); return [x.cuda()] if torch.cuda.is_available() else [x]": "4 fp32",
    "return [torch.FloatTensor(B, N), torch.LongTensor([1, 2])]": "4x6 fp32, 2 int64",
    "return [torch.zeros(B, N), torch.ones((B,)), torch.empty([N])]": "4x6 fp32, 4 fp32, 6 fp32",
    "return [torch.full((B,), 1), torch.full((B,), 1.0), torch.full([B], True)]": (
        "4 int64, 4 fp32, 4 bool"
    ),
    "return [th.rand(size=(B, N), device='cuda'), draw(N, dtype=float16)]": "4x6 fp32, 6 fp16",
    "x = torch.rand(B, N).half(); return [torch.zeros_like(x), torch.ones_like(x, dtype=int)]": (
        "4x6 fp16, 4x6 int64"
    ),
    "x = torch.rand(B); return [torch.full_like(x, 2), torch.randint_like(x, 0, 5)]": (
        "4 fp32, 4 fp32"
    ),
    "x = torch.rand(B, N); return [x.to('cuda'), x.to(torch.bfloat16), x.to('cuda', torch.int)]": (
        "4x6 fp32, 4x6 bf16, 4x6 int32"
    ),
    "x = torch.rand(B); return [x.cuda().double(), x.to(x.long()), x.type_as(x.bool())]": (
        "4 fp64, 4 int64, 4 bool"
    ),
    "d = 'cuda' if torch.cuda.is_available() else 'cpu'; return [torch.rand(B).to(d)]": "4 fp32",
    "x = torch.rand(B)\nif torch.cuda.is_available():\n    x = x.cuda()\nreturn [x]": "4 fp32",
    "x = torch.rand(B, N); return [x.T, x.t(), x.transpose(0, 1), x.permute(1, 0), x.mT]": (
        "6x4 fp32, 6x4 fp32, 6x4 fp32, 6x4 fp32, 6x4 fp32"
    ),
    "x = torch.rand(B, N); return [x[0], x[:, 1:], x[None, ..., ::4], x[-1, :2]]": (
        "6 fp32, 4x5 fp32, 1x4x2 fp32, 2 fp32"
    ),
    "x = torch.rand(B, N); return [x[torch.randperm(3)], x[0, 0], 3.5, None, 'a']": "3x6 fp32",
    "s = (B, N, 2); c = {'h': 3}; return [torch.rand(s[1], c['h'], *s[-1:], len(s))]": (
        "6x3x2x3 fp32"
    ),
    "x = torch.rand(B, N); return [x.view(-1, 3), x.flatten(), x.unsqueeze(-1).squeeze(0)]": (
        "8x3 fp32, 24 fp32, 4x6x1 fp32"
    ),
    "x = torch.rand(B, 1); return [x.expand(2, -1, N), x.repeat(2, 3), x + torch.rand(N)]": (
        "2x4x6 fp32, 8x3 fp32, 4x6 fp32"
    ),
    "x = torch.rand(B, N); return [torch.cat([x, x], dim=1), torch.stack((x, x), -1), x @ x.T]": (
        "4x12 fp32, 4x6x2 fp32, 4x4 fp32"
    ),
    "x = torch.rand(B, N); return [x.sum(-1, keepdim=True), x.argmax(0), x / x.norm(), x > 0]": (
        "4x1 fp32, 6 int64, 4x6 fp32, 4x6 bool"
    ),
    "i = torch.randint(9, (B,)); return [i * 2, i / 2, i * 0.5, i.int() + 1, (i > 0) * 2]": (
        "4 int64, 4 fp32, 4 fp32, 4 int32, 4 int64"
    ),
    "h = torch.rand(B).half(); return [h * torch.rand(()), h + h.bfloat16(), h + h.long()]": (
        "4 fp16, 4 fp32, 4 fp16"
    ),
    "return [torch.arange(N), torch.arange(1, 2, 0.25), torch.linspace(0, 1, 5), torch.eye(B)]": (
        "6 int64, 4 fp32, 5 fp32, 4x4 fp32"
    ),
    "return [torch.tensor([[1, 2], [3, 4]]), torch.tensor([1, 2.0]), torch.tensor(1.0)]": (
        "2x2 int64, 2 fp32"
    ),
    "return [F.one_hot(torch.randint(0, 3, size=(B,)), 3), F.normalize(torch.rand(B, N))]": (
        "4x3 int64, 4x6 fp32"
    ),
    "x = torch.rand(B); return [torch.where(x > 0, x.double(), 0.0), torch.where(x > 0, 1, 0)]": (
        "4 fp64, 4 int64"
    ),
    "x = torch.empty(B).uniform_(-1, 1); x[0] = 2; x += 1; return [x, x.new_zeros(2, 3)]": (
        "4 fp32, 2x3 fp32"
    ),
    "return [torch.rand(n) for n in (B, N) if n > 4] + [torch.rand(2)] * 2": (
        "6 fp32, 2 fp32, 2 fp32"
    ),
    "xs = []\nfor i in range(2):\n    xs.append(torch.rand(i + 1))\nreturn xs": "1 fp32, 2 fp32",
    "def make(n, m=2):\n    return torch.rand(n, m)\nreturn make(B), make(m=1, n=N)": (
        "4x2 fp32, 6x1 fp32"
    ),
    "a, *rest = 1, 2, 3; a += int(math.sqrt(16)); return [torch.rand(a, *rest, 2**3 // 3)]": (
        "5x2x3x2 fp32"
    ),
    "k = dict(dtype=torch.float64); return [torch.rand(max(B, N), **k)]": "6 fp64",
    "with torch.no_grad():\n    return [torch.rand(B, requires_grad=True)]": "4 fp32",
    "x = torch.rand(B); torch.set_default_dtype(torch.float64); return [x, torch.rand(B)]": (
        "4 fp32, 4 fp64"
    ),
    "s = [B]; t = s; t += [N]; s[0] = 2; print(f'{s}', s); return [torch.rand(s)]": "2x6 fp32",
}

NUMPY = {
    "n = torch.Size([np.prod([B])])[0]; return [torch.tensor([v]) for v in (n/2, min(n, True))]": (
        "1 fp64, 1 bool"
    ),
    "return [torch.tensor([np.sqrt(2)]), torch.as_tensor([[1.0], [-np.log(2) * 2]])]": (
        "1 fp64, 2x1 fp64"
    ),
    "n = np.prod((B, N)); return [torch.tensor([v]) for v in (n, n / 2, n // 2, n * 0.5, n > 1)]": (
        "1 int64, 1 fp64, 1 int64, 1 fp64, 1 bool"
    ),
    "return [torch.tensor([np.prod(())]), torch.tensor([np.prod([2]), 0.5, np.pi])]": (
        "1 fp64, 3 fp32"
    ),
    "r = np.sqrt(2); return [torch.tensor([v]) for v in (abs(r), sum([1, r]), divmod(3, r)[1])]": (
        "1 fp64, 1 fp64, 1 fp64"
    ),
    "r = np.sqrt(2); return [torch.tensor([v]) for v in (max(r, 1.0), max(r, 2.0), round(r, 1))]": (
        "1 fp64, 1 fp32, 1 fp64"
    ),
    "r = np.sqrt(2); return [torch.tensor([v]) for v in (float(r), math.exp(r), round(r))]": (
        "1 fp32, 1 fp32, 1 int64"
    ),
    "r = np.exp(1); return [torch.tensor([v]) for v in (random.random()*r, random.gauss(0, r))]": (
        "1 fp64, 1 fp64"
    ),
    "r = np.exp(1) if torch.cuda.is_available() else np.exp(2); return [torch.tensor([r])]": (
        "1 fp64"
    ),
    "r = np.sqrt(9); return [torch.full((B,), r), torch.arange(r), r * torch.ones(B).half(), r]": (
        "4 fp32, 3 fp32, 4 fp16"
    ),
    "n = np.prod([2]); x = torch.rand(n, B); return [x[:, :n], torch.tensor([len(x) / 2] * n)]": (
        "2x2 fp32, 2 fp32"
    ),
    "return [draw(B if 1 < np.sqrt(N) < 3 else N), draw(1 + ((np.exp(1) > 1) is True))]": (
        "4 fp32, 1 fp32"
    ),
}
ITERATORS = {
    "s = [B]; assert not list(s.append(n) for n in [N])[0]; return [torch.rand(s)]": "4x6 fp32",
    "return [torch.rand(tuple(n for n in (B, N))), torch.rand(*reversed([B, N]))]": (
        "4x6 fp32, 6x4 fp32"
    ),
    "pairs = zip((1, 2), [B, N]); print(B); return [torch.rand(a, b) for a, b in pairs]": (
        "1x4 fp32, 2x6 fp32"
    ),
    "s = []\nfor i, (a, b) in enumerate(zip([B], [N]), 1):\n    s += [draw(i, a, b)]\nreturn s": (
        "1x4x6 fp32"
    ),
    "a, b = (n + 1 for n in (B, N)); return (torch.rand(n) for n in (a, b))": "5 fp32, 7 fp32",
    "s = [B, N]; return [draw(torch.Size(n for n in s)), draw(math.prod(n for n in s))]": (
        "4x6 fp32, 24 fp32"
    ),
    "k = 1; s = (2, 3); g = (n * k for n in s); k = 2; s = (); return [torch.rand(*g)]": "4x6 fp32",
    "s = [1]; g = (s.append(n) for n in (2, 3)); return [torch.rand(s)]": "1 fp32",
    "s = [1, 2]; z = zip(s, s); r = reversed(s); s[0] = 3; return [draw(*list(z)[0], *r)]": (
        "3x3x2x3 fp32"
    ),
    "s = [1]; s += (len(s) for _ in range(2)); s.extend(len(s) for _ in s[:1]); return [draw(s)]": (
        "1x1x2x3 fp32"
    ),
    "s = [1, 2]\nfor n in s:\n    s[1] = 5\nreturn [torch.rand(n)]": "5 fp32",
    "s = []; list(zip([1], (s.append(n) for n in (2, 3)))); return [torch.rand(s)]": "2 fp32",
    "d = {'a': B}; v = d.values(); d['b'] = N; return [torch.rand(*v, len(v), sum(v))]": (
        "4x6x2x10 fp32"
    ),
    "d = {}; k = d.keys(); d['a'] = B; return [draw(n) for _, n in d.items() if k and 'a' in k]": (
        "4 fp32"
    ),
    "s = [B]; ' '.join(str(n) for n in s); all(n > 0 for n in s); return [torch.rand(s)]": "4 fp32",
}
CASES |= NUMPY | ITERATORS


def source(body, top=""):
    indented = "".join(f"    {line}\n" for line in body.splitlines())
    return f"{PRELUDE}{top}\ndef get_inputs():\n{indented}"
