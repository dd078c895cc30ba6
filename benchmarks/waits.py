"""What a user waits for, each in fresh processes and in turn with what it is compared to. Arguments are words that the rows' names must contain."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TENSOR_REPL = Path(__file__).resolve().parents[1] / "tensor-repl"
TIMER = "double seconds(Runnable work) { long start = System.nanoTime(); work.run(); return (System.nanoTime() - start) / 1e9; }"
FILL = 'long start = System.nanoTime(); var map = new HashMap<Integer, String>(); for (int i = 0; i < 5_000_000; i++) map.put(i, "v" + i); System.out.println((System.nanoTime() - start) / 1e9);'


def numbers(*command, script=""):
    done = subprocess.run(command, input=script, text=True, capture_output=True, check=True)
    return [float(word) for word in done.stdout.split()]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def first_result(code):
    commands = [TENSOR_REPL, "-e", code], [sys.executable, "-c", f"import torch; print(torch.{code})"]
    return [seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)) for command in commands]


def first_softmax(before=""):
    script = f"""var x = rand(4096, 4096); {before}
        {TIMER}
        println(seconds(() -> x.softmax(1)));
        println(DoubleStream.generate(() -> seconds(() -> x.softmax(1))).limit(150).sorted().toArray()[75]);"""
    return numbers(TENSOR_REPL, script=script)


def hash_map(*flags):
    source = folder / "Fill.java"
    source.write_text(f"void main() {{ {FILL} }}")
    return numbers(TENSOR_REPL, *flags, script=f"{{ {FILL} }}") + numbers(Path(os.environ["JAVA_HOME"], "bin/java"), "-XX:+UseG1GC", source)


def table(form):
    file = folder / f"{form[-1]}.csv"
    if not file.exists():
        np.savetxt(file, np.random.default_rng(1).standard_normal([500_000, 10]) * 100, form, ",")
    return numbers(TENSOR_REPL, script=f'{TIMER}\nprintln(seconds(() -> load("{file}")));') + [seconds(lambda: np.loadtxt(file, delimiter=","))]


def late_cell():
    """Half of these cells leave a variable. Each figure is the mean of 200."""
    lines = ["{n} + 1", "int a{n} = {n};", "t = t.add({n});", "t.mul(2).sum()"]
    cells = ["var t = ones(3); var times = new ArrayList<Long>();"]
    for n in range(5101):
        cells += [lines[n % 4].format(n=n)] + ["times.add(System.nanoTime());"] * (n in (0, 200, 4900, 5100))
    cells.append('System.err.println((times.get(3) - times.get(2)) / 2e11 + " " + (times.get(1) - times.get(0)) / 2e11);')
    return [float(word) for word in subprocess.run(TENSOR_REPL, input="\n".join(cells), text=True, capture_output=True, check=True).stderr.split()]


COLD = "rand(4096, 4096).exp().softmax(1).sum(0).max()"
ROWS = [
    ("Starting, and `ones(2).add(1)`", "Python with PyTorch", 7, lambda: first_result("ones(2).add(1)")),
    (f"Starting, and `{COLD}`", "Python with PyTorch", 7, lambda: first_result(COLD)),
    ("First `softmax` of 4096 x 4096", "Its warm time", 5, first_softmax),
    ("The same `softmax` into a cached block", "Its warm time", 5, lambda: first_softmax("x.copy();")),
    ("First `load` of a CSV of 5 million numbers of 19 digits", "`numpy.loadtxt`", 5, lambda: table("%.18e")),
    ("The same CSV with two decimals", "`numpy.loadtxt`", 5, lambda: table("%.2f")),
    ("A `HashMap` of 5 million entries", "`java` with G1", 5, hash_map),
    ("The same `HashMap` under `-J-XX:+UseG1GC`", "`java` with G1", 5, lambda: hash_map("-J-XX:+UseG1GC")),
    ("Cell 5,000", "Cell 100", 1, late_cell),
]

print("| Wait | Ours | Against | Its time | Ratio |\n|---|--:|---|--:|--:|")
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for title, peer, runs, measure in ROWS:
        if not sys.argv[1:] or any(word in title for word in sys.argv[1:]):
            ours, theirs = (statistics.median(times) for times in zip(*(measure() for _ in range(runs))))
            print(f"| {title} | {ours * 1e3:,.0f} ms | {peer} | {theirs * 1e3:,.0f} ms | {ours / theirs:.2f} |", flush=True)
