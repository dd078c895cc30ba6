"""Peaks beside PyTorch's, of models that keep tensors in fields, records and collections."""

import collections
import functools
import subprocess

import pytest
import torch
import torch.nn.functional as F
from test_peaks import ROOT, rise_of
from torch import nn

pytestmark = pytest.mark.slow

JAVA = """
class Attention extends Layer {
    Linear qkv = new Linear(256, 768), out = new Linear(256, 256);
    Tensor k = zeros(8, 4, 0, 64), v = zeros(8, 4, 0, 64);
    public Tensor forward(Tensor x) {
        var parts = qkv.forward(x).reshape(8, -1, 12, 64).transpose(1, 2).chunk(3, 1);
        k = cat(2, k, parts.get(1)); v = cat(2, v, parts.get(2));
        return x.add(out.forward(scaledDotProductAttention(parts.get(0), k, v).transpose(1, 2).reshape(8, -1, 256)));
    }
}
class Residual extends Layer {
    Conv2d conv1 = new Conv2d(32, 32, 3, 1, 1), conv2 = new Conv2d(32, 32, 3, 1, 1);
    BatchNorm2d norm1 = new BatchNorm2d(32), norm2 = new BatchNorm2d(32);
    public Tensor forward(Tensor x) { return norm2.forward(conv2.forward(norm1.forward(conv1.forward(x)).relu())).add(x).relu(); }
}
record Transition(Tensor state, Tensor next) {}
record State(Tensor h, Tensor c) {}
State advance(State s) { return new State(s.h().add(s.c()).tanh(), s.c().mul(.5)); }
Layer q() { return new Sequential(new Flatten(), new Linear(4 * 84 * 84, 32), new ReLU(), new Linear(32, 4)); }
"""
PYTHON = """
class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out, self.k, self.v = nn.Linear(256, 768), nn.Linear(256, 256), torch.zeros(8, 4, 0, 64), torch.zeros(8, 4, 0, 64)
    def forward(self, x):
        parts = self.qkv(x).reshape(8, -1, 12, 64).transpose(1, 2).chunk(3, 1)
        self.k = torch.cat([self.k, parts[1]], 2); self.v = torch.cat([self.v, parts[2]], 2)
        return x + self.out(F.scaled_dot_product_attention(parts[0], self.k, self.v).transpose(1, 2).reshape(8, -1, 256))
class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2, self.norm1, self.norm2 = nn.Conv2d(32, 32, 3, 1, 1), nn.Conv2d(32, 32, 3, 1, 1), nn.BatchNorm2d(32), nn.BatchNorm2d(32)
    def forward(self, x): return (self.norm2(self.conv2(self.norm1(self.conv1(x)).relu())) + x).relu()
def advance(s): return (s[0] + s[1]).tanh(), s[1] * .5
def q(): return nn.Sequential(nn.Flatten(), nn.Linear(4 * 84 * 84, 32), nn.ReLU(), nn.Linear(32, 4))
"""

# What is built and then run, in Java and in Python. All of it counts toward the peak.
PROGRAMS = {
    "decoder": (
        """var net = new Sequential(Stream.generate(Attention::new).limit(6).toArray(Layer[]::new));
        for (int i = 0; i < 60; i++) noGrad(() -> net.forward(randn(8, 8, 256)));""",
        """net = nn.Sequential(*[Attention() for _ in range(6)])
with torch.no_grad():
    for i in range(60): net(torch.randn(8, 8, 256))""",
    ),
    "dqn": (
        """Layer net = q(), target = q(); var adam = new Adam(net.parameters(), .001); var replay = new ArrayDeque<Transition>(); var state = randn(4, 84, 84);
        for (int i = 0; i < 600; i++) {
            var next = randn(4, 84, 84);
            replay.add(new Transition(state, next)); state = next;
            if (replay.size() > 200) replay.remove();
            if (i % 10 == 9) {
                var some = replay.stream().limit(32).toList();
                var goal = noGrad(() -> target.forward(stack(0, some.stream().map(Transition::next).toList())).max(1));
                adam.zeroGrad();
                mseLoss(net.forward(stack(0, some.stream().map(Transition::state).toList())).max(1), goal).backward();
                adam.step();
            }
            if (i % 100 == 99) target.loadStateDict(net.stateDict());
        }""",
        """net, target = q(), q(); adam = torch.optim.Adam(net.parameters()); replay = collections.deque(); state = torch.randn(4, 84, 84)
for i in range(600):
    next = torch.randn(4, 84, 84)
    replay.append((state, next)); state = next
    if len(replay) > 200: replay.popleft()
    if i % 10 == 9:
        some = list(replay)[:32]
        with torch.no_grad(): goal = target(torch.stack([t[1] for t in some])).amax(1)
        adam.zero_grad()
        F.mse_loss(net(torch.stack([t[0] for t in some])).amax(1), goal).backward()
        adam.step(); del some
    if i % 100 == 99: target.load_state_dict(net.state_dict())""",
    ),
    "resnet": (
        """var net = new Sequential(new Conv2d(3, 32, 3, 1, 1), new Residual(), new Residual(), new Residual(), new MaxPool2d(8), new Flatten(), new Linear(512, 10));
        var adam = new Adam(net.parameters(), .001);
        for (int i = 0; i < 3; i++) { adam.zeroGrad(); crossEntropy(net.forward(randn(16, 3, 32, 32)), randint(0, 10, 16)).backward(); adam.step(); }""",
        """net = nn.Sequential(nn.Conv2d(3, 32, 3, 1, 1), Residual(), Residual(), Residual(), nn.MaxPool2d(8), nn.Flatten(), nn.Linear(512, 10))
adam = torch.optim.Adam(net.parameters())
for i in range(3): adam.zero_grad(); F.cross_entropy(net(torch.randn(16, 3, 32, 32)), torch.randint(0, 10, (16,))).backward(); adam.step()""",
    ),
    "record": (
        "var s = new State(randn(1024, 1024), randn(1024, 1024)); for (int i = 0; i < 20; i++) s = advance(s);",
        "s = torch.randn(1024, 1024), torch.randn(1024, 1024)\nfor i in range(20): s = advance(s)",
    ),
    "gate": (
        "var x = randn(1024, 1024); for (int i = 0; i < 20; i++) { var p = cat(1, x, x).chunk(2, 1); x = p.get(0).mul(p.get(1).sigmoid()); }",
        "x = torch.randn(1024, 1024)\nfor i in range(20): p = torch.cat([x, x], 1).chunk(2, 1); x = p[0] * p[1].sigmoid(); del p",
    ),
    "topk": (
        "var x = randn(4096, 1024); for (int i = 0; i < 4; i++) { var top = x.topk(512); x = cat(1, top.values(), top.values()); }",
        "x = torch.randn(4096, 1024)\nfor i in range(4): top = x.topk(512); x = torch.cat([top.values, top.values], 1); del top",
    ),
    "frames": (
        "var last = new ArrayDeque<Tensor>(); for (int i = 0; i < 100; i++) { last.add(randn(1024, 1024)); if (last.size() > 8) last.remove(); }",
        "last = collections.deque()\nfor i in range(100):\n last.append(torch.randn(1024, 1024))\n if len(last) > 8: last.popleft()",
    ),
}
IN_COLLECTIONS = ["dqn", "frames"]
DEVICES = ["cpu", "meta", "meta --allocator pytorch --memory-limit 80GiB", "meta --memory-limit 160MiB"]


@pytest.fixture(scope="module")
def theirs():
    def peak(code):
        names = {"torch": torch, "F": F, "nn": nn, "collections": collections}
        exec(PYTHON, names)
        return rise_of(lambda: None, lambda: exec(code, names))

    return {name: peak(code) for name, (_, code) in PROGRAMS.items()}


@functools.cache
def ours(device, names):
    """The peaks of some programs, which run one after the other in a new process."""
    cells = [f"%gc\nresetPeakMemoryStats();\n{{ {PROGRAMS[name][0]} }}\nprintln(\"peak \" + maxMemoryAllocated());\n" for name in names]
    done = subprocess.run([ROOT / "tensor-repl", "--device", *device.split()], input=JAVA + "".join(cells), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [int(line.split()[1]) for line in done.stdout.splitlines() if line.startswith("peak ")]


@pytest.mark.parametrize("device, name", [(device, name) for device in DEVICES for name in PROGRAMS if device != "cpu" or name not in IN_COLLECTIONS])
def test_a_model_peaks_as_in_pytorch_and_the_same_each_time(theirs, device, name):
    names = tuple(each for each in PROGRAMS if device != "cpu" or each not in IN_COLLECTIONS)
    first, second = ours(device, names * 2)[names.index(name) :: len(names)]
    assert 0.9 * theirs[name] < first == second <= 1.05 * theirs[name]


@pytest.mark.parametrize("name", IN_COLLECTIONS)
def test_on_a_real_device_tensors_in_collections_add_at_most_a_quarter(theirs, name):
    assert 0.9 * theirs[name] < ours("cpu", (name,))[0] <= 1.25 * theirs[name]
