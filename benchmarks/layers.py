"""The time of a training step of each model, here and in PyTorch, in turn. Arguments pick models."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# It would halve OpenBLAS's speed on some processors.
os.environ.pop("OPENBLAS_CORETYPE", None)

import torch
from models import MODELS, step

HERE = Path(__file__).resolve().parent
WARM_SECONDS = 15
ROUNDS = 5
STEPS = 20


def compare(name, folder):
    net, x, labels = MODELS[name]()
    torch.save({"x": x, "labels": labels}, folder / "batch.pt")
    optimizer = torch.optim.AdamW(net.parameters(), 1e-3)
    with subprocess.Popen([HERE.parent / "tensor-repl"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as repl:

        def ours(code):
            print(code, "", sep="\n", file=repl.stdin, flush=True)
            return float(repl.stdout.readline())

        ours(f"""%load {HERE}/models/models.jsh
            var net = new {name}(); var optimizer = new AdamW(net.parameters(), 1e-3); var batch = loadAll("{folder}/batch.pt");
            double seconds(int steps) {{
                long start = System.nanoTime();
                for (int i = 0; i < steps; i++) step(net, optimizer, batch.get("x"), batch.get("labels"));
                return (System.nanoTime() - start) / 1e9 / steps;
            }}
            {{ double spent = 0; while (spent < {WARM_SECONDS}) spent += seconds(1); println(spent); }}""")
        pairs = []
        for _ in range(ROUNDS + 1):
            start = time.perf_counter()
            for _ in range(STEPS):
                step(net, optimizer, x, labels)
            theirs = (time.perf_counter() - start) / STEPS
            # Until PyTorch's threads have stopped spinning.
            time.sleep(0.3)
            pairs.append((ours(f"println(seconds({STEPS}));"), theirs))
        repl.stdin.close()
    return [statistics.median(times) for times in zip(*pairs[1:])]


print("| Training step | Ours | PyTorch | Ratio |\n|---|--:|--:|--:|")
with tempfile.TemporaryDirectory() as folder:
    for name in sys.argv[1:] or MODELS:
        ours, theirs = compare(name, Path(folder))
        print(f"| `{name}` | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms | {ours / theirs:.2f} |", flush=True)
