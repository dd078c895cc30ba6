"""Peaks beside PyTorch's, whose true peak is the running sum of its profiler's memory events."""

import gc
import itertools
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.profiler import ProfilerActivity, profile

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[4]
MIB = 1 << 20

JAVA = """
var x = randn(1024, 1024); var y = randn(1024, 1024); var row = randn(1024).requiresGrad_(); var w = randn(1024, 1024).requiresGrad_();
var mask = x.gt(0); var labels = randint(0, 1024, 1024); var index = randint(0, 1024, 1024, 1024); var vector = randn(1 << 23);
var few = randn(5); var tall = randn(192, 1024, 1); var many = randn(256, 64, 1, 100); var each = randn(64, 100, 100).requiresGrad_();
double total = 0;
Tensor centre(Tensor t) { return t.sub(t.mean()); }
Tensor scale(Tensor t) { return t.div(t.std()); }
Tensor attend(Tensor q, Tensor k, Tensor v) { var scores = q.matmul(k.mT()).div(8); return scores.softmax(-1).matmul(v); }
UnaryOperator<Tensor> block = t -> t.add(t.matmul(w).mul(.01).gelu());
long start() { w.zeroGrad(); row.zeroGrad(); each.zeroGrad(); resetPeakMemoryStats(); return memoryAllocated(); }
"""
PYTHON = """
x = torch.randn(1024, 1024); y = torch.randn(1024, 1024); row = torch.randn(1024, requires_grad=True); w = torch.randn(1024, 1024, requires_grad=True)
mask = x > 0; labels = torch.randint(0, 1024, (1024,)); index = torch.randint(0, 1024, (1024, 1024)); vector = torch.randn(1 << 23)
few = torch.randn(5); tall = torch.randn(192, 1024, 1); many = torch.randn(256, 64, 1, 100); each = torch.randn(64, 100, 100, requires_grad=True)
total = 0
def centre(t): return t - t.mean()
def scale(t): return t / t.std()
def attend(q, k, v): scores = q @ k.mT / 8; return scores.softmax(-1) @ v
block = lambda t: t + F.gelu(t @ w * .01)
"""

# What comes before each loop, and its body, in Java and in Python.
LOOPS = {
    "views": ("var a = x.copy();", "a = a.t().mul(.5).reshape(-1).add(1).reshape(1024, 1024);",
              "a = x.clone()", "a = a.t().mul(.5).reshape(-1).add(1).reshape(1024, 1024)"),
    "graph": ("", "total += x.mul(w).tanh().mul(w).tanh().mean().item();", "", "total += x.mul(w).tanh().mul(w).tanh().mean().item()"),
    "methods": ("var a = x.copy();", "a = scale(centre(a));", "a = x.clone()", "a = scale(centre(a))"),
    "cache": ("var a = zeros(0, 1024);", 'a = cat(0, a, x.neg()); total += a.get("-16:").sum().item();',
              "a = torch.zeros(0, 1024)", "a = torch.cat([a, -x]); total += a[-16:].sum().item()"),
    "training": ("var adam = new Adam(List.of(w, row), .001);", "adam.zeroGrad(); crossEntropy(x.matmul(w).add(row).relu().matmul(y), labels).backward(); adam.step();",
                 "adam = torch.optim.Adam([w, row])", "adam.zero_grad(); F.cross_entropy((x @ w + row).relu() @ y, labels).backward(); adam.step()"),
    "attention": ("", "w.zeroGrad(); var h = x.mul(w).reshape(16, 1024, 64).get(\":2\"); attend(h, h, h).sum().backward();",
                  "", "w.grad = None; h = (x * w).reshape(16, 1024, 64)[:2]; attend(h, h, h).sum().backward()"),
    "lambdas": ("", "w.zeroGrad(); block.apply(block.apply(x)).square().mean().backward(); noGrad(() -> w.sub_(w.grad().mul(1e-4)));",
                "", "w.grad = None; block(block(x)).square().mean().backward(); w.detach().sub_(w.grad * 1e-4)"),
    "recurrence": ("var h = x.copy();", "h = h.detach(); for (int t = 0; t < 3; t++) h = h.mul(row).add(x).tanh(); h.sum().backward();",
                   "h = x.clone()", "h = h.detach()\n for t in range(3): h = (h * row + x).tanh()\n h.sum().backward()"),
}

# Each is run on x, and on w with its gradient. Most read the same in both languages.
OPS = """
    add(y) sub(row) mul(row) div(row) mul(y) pow(3) pow(y) maximum(row) atan2(y) hypot(row) remainder(y) clamp(0,1) abs() neg()
    exp() log() sqrt() rsqrt() tanh() sigmoid() relu() erf() sin() log1p() square() sum(0) mean(1) prod(0) var(0) std(1) norm()
    cumsum(0) cumprod(1) softmax(0) softmax(1) matmul(y) flip(0) roll(1,0) tril() t().reshape(-1) gather(0,index) median()
    scatter(0,index,y) diag() tile(2,1) expand(2,1024,1024).sum(0) narrow(0,1,9)
""".split()
OPS = {op: op for op in OPS} | {
    "logSoftmax(1)": "log_softmax(1)", "logSumExp(1)": "logsumexp(1)", "max(0)": "amax(0)", "maskedFill(mask, 0)": "masked_fill(mask, 0)",
    "indexSelect(0, labels)": "index_select(0, labels)", "scatterAdd(0, index, y)": "scatter_add(0, index, y)", "get(mask)": "__getitem__(mask)",
    "sort(1)": "sort(1).values", "topk(5).values()": "topk(5).values", "median(1)": "median(1).values", "diff(0)": "diff(dim=0)",
    "repeatInterleave(2, 0)": "repeat_interleave(2, 0)", "inv()": "inverse()", "to(FLOAT64)": "double()",
}
CALLS = (
    {f"x.{ours}": f"x.{theirs}" for ours, theirs in OPS.items()}
    | {f"w.{ours}.sum().backward()": f"w.{theirs}.sum().backward()" for ours, theirs in OPS.items()}
    | {
        "crossEntropy(w, labels).backward()": "F.cross_entropy(w, labels).backward()",
        "mseLoss(w, y).backward()": "F.mse_loss(w, y).backward()",
        "where(mask, w, row).sum().backward()": "torch.where(mask, w, row).sum().backward()",
        "cat(0, w, w).sum().backward()": "torch.cat([w, w]).sum().backward()",
        "w.matmul(tall).sum().backward()": "(w @ tall).sum().backward()",
        "vector.sort(0)": "vector.sort(0)", "x.argmax(0)": "x.argmax(0)", "x.argsort(1)": "x.argsort(1)", "x.isClose(y)": "x.isclose(y)",
        "few.searchSorted(x)": "torch.searchsorted(few, x)", "oneHot(labels, 1024)": "F.one_hot(labels, 1024)",
    }
)

# Where PyTorch itself takes too much, or takes it past its allocator: what suffices, in MiB.
BOUNDS = {
    "many.matmul(each).sum().backward()": 10,
    "vector.topk(5)": 1,
    "vector.median()": 1,
    "vector.isIn(few)": 9,
    "x.set(mask, 0)": 0.01,
    "x.nonzero()": 16.5,
}


def rise_in_pytorch(before, code):
    names = {"torch": torch, "F": F}
    exec(PYTHON, names)
    return rise_of(lambda: exec(before, names), lambda: exec(code, names))


def rise_of(before, code):
    # Otherwise the tensors of an earlier test could be freed in the middle, and lower the sum.
    gc.collect()
    # Frees are seen only of what was allocated under the profiler.
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as run:
        before()
        torch.empty(12345, dtype=torch.uint8)
        # The profiler's clock is approximate, and could put the first allocation before that mark.
        time.sleep(0.005)
        code()
    events = sorted((event for event in run.profiler.kineto_results.events() if event.name() == "[memory]"), key=lambda event: event.start_ns())
    sizes = [event.nbytes() for event in events]
    return max(itertools.accumulate(sizes[sizes.index(-12345) + 1 :], initial=0))


@pytest.fixture(scope="module")
def rises():
    """Ours, twice for each loop."""
    measured = "{ %s long base = start(); %s println(maxMemoryAllocated() - base); }\n"
    loops = [measured % (before, "for (int i = 0; i < 6; i++) { %s }" % body) for before, body, _, _ in LOOPS.values()]
    calls = [measured % ("", call + ";") for call in CALLS | BOUNDS]
    done = subprocess.run([ROOT / "tensor-repl"], input=JAVA + "".join(calls + loops + loops), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = {}
    for name, rise in zip([*CALLS, *BOUNDS, *LOOPS, *LOOPS], done.stdout.split(), strict=True):
        found.setdefault(name, []).append(int(rise))
    return found


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_peaks_no_higher_than_in_pytorch_and_the_same_each_time(rises, name):
    _, _, before, body = LOOPS[name]
    first, second = rises[name]
    assert first == second
    assert 0 < first <= 1.02 * rise_in_pytorch(before, f"for i in range(6):\n {body}")


@pytest.mark.parametrize("call", CALLS)
def test_an_op_takes_no_more_than_in_pytorch_but_for_a_bounded_piece(rises, call):
    piece = 2.1 * MIB if re.search("sort|topk|median|search", call) else 0.05 * MIB
    assert rises[call][0] <= 1.02 * rise_in_pytorch("", CALLS[call]) + piece


@pytest.mark.parametrize("call", BOUNDS)
def test_an_op_takes_what_suffices(rises, call):
    assert rises[call][0] <= BOUNDS[call] * MIB


def test_with_the_agent_a_compiled_training_loop_asks_for_no_full_collection():
    libraries = ROOT / "launcher/target/lib"
    command = [Path(os.environ["JAVA_HOME"], "bin/java"), f"@{ROOT}/launcher/src/main/jvm/common.args", "-XX:+UseG1GC"]
    command += [f"-javaagent:{next(libraries.glob('tensor-[0-9]*.jar'))}", "-cp", f"{libraries}/*"]
    out = subprocess.run([*command, ROOT / "benchmarks/compiled/Training.java", "100000", "15"], capture_output=True, text=True, check=True).stdout
    assert out.startswith("0 full collections") and int(re.search(r"(\d+) MiB", out)[1]) < 50
