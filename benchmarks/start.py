"""The time from starting a process to its first result, for tensor-repl and for Python with PyTorch, in turn."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

TENSOR_REPL = Path(__file__).resolve().parents[1] / "tensor-repl"


def seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


print("| First result | Ours | Python and PyTorch | Ratio |\n|---|--:|--:|--:|")
for code in "ones(2).add(1)", "rand(4096, 4096).exp().softmax(1).sum(0).max()":
    pairs = [(seconds(TENSOR_REPL, "-e", code), seconds(sys.executable, "-c", f"import torch; print(torch.{code})")) for _ in range(8)]
    ours, theirs = (statistics.median(times) for times in zip(*pairs[1:]))
    print(f"| `{code}` | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |")
