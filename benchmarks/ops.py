"""Times tensor-repl, PyTorch and NumPy in turn, each row in a fresh process of each, and prints a table of ratios.

Every side runs `y = EXPRESSION` in a plain loop with default settings: first for one second, then for seven runs of about
0.15 s, whose median counts. Arguments: float32, odd, float64 or others, and then words that the rows' names must contain.
"""

import math
import os
import statistics
import subprocess
import sys
from pathlib import Path

from workloads import other_rows, rows

TENSOR_REPL = Path(__file__).resolve().parents[1] / "tensor-repl"

# It would halve OpenBLAS's speed on some processors, for NumPy and for us.
os.environ.pop("OPENBLAS_CORETYPE", None)

OUR_TIMER = """
Tensor y;
double seconds(long loops) {
    long start = System.nanoTime();
    for (long i = 0; i < loops; i++) y = %s;
    return (System.nanoTime() - start) / 1e9;
}
long collecting() { return dev.tensorrepl.memory.gc.GcScheduler.fillingNanos() + 1_000_000
    * java.lang.management.ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(gc -> gc.getCollectionTime()).sum(); }
{
    long loops = 1;
    for (double spent = 0, last; spent < 1; spent += last) loops = Math.max(1, (long) (loops * Math.min(10, 0.15 / (last = seconds(loops)))));
    long before = collecting();
    var times = new double[7];
    for (int run = 0; run < times.length; run++) times[run] = seconds(loops);
    Arrays.sort(times);
    println(times[3] / loops + " " + (collecting() - before) / 1e9 / Arrays.stream(times).sum());
}
"""

PYTHON_TIMER = """
import time
def seconds(loops):
    start = time.perf_counter()
    for _ in range(loops):
        y = %s
    return time.perf_counter() - start
loops, spent = 1, 0
while spent < 1:
    last = seconds(loops)
    spent += last
    loops = max(1, int(loops * min(10, 0.15 / last)))
print(sorted(seconds(loops) for _ in range(7))[3] / loops)
"""

# The C library's copy, on every core at once.
COPY = """
int cores = Runtime.getRuntime().availableProcessors();
var from = ones(cores, (1 << 24) / cores); var to = from.copy();
MemorySegment part(Tensor t, int k) { return MemorySegment.ofAddress(t.get(k).pointer()).reinterpret(t.get(k).nbytes()); }
var memcpy = Linker.nativeLinker().downcallHandle(Linker.nativeLinker().defaultLookup().findOrThrow("memcpy"),
    FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.ADDRESS, ValueLayout.JAVA_LONG));
Tensor copy() {
    IntStream.range(0, cores).parallel().forEach(k -> {
        try { memcpy.invokeExact(part(to, k), part(from, k), part(to, k).byteSize()); } catch (Throwable e) { throw new Error(e); }
    });
    return to;
}
"""


def numbers(command, script):
    return [float(word) for word in subprocess.run(command, input=script, text=True, stdout=subprocess.PIPE, check=True).stdout.split()]


def time_ours(row, dtype):
    inputs = "".join(f"var {name} = rand(dtype, {str(shape)[1:-1]});\n" for name, shape in row.inputs.items())
    return numbers([TENSOR_REPL], f"var dtype = {dtype.upper()};\n{inputs}{row.ours_setup}{OUR_TIMER % row.ours}")


def time_peer(row, expression, imports, random):
    if expression is None:
        return math.inf
    inputs = "".join(f"{name} = {random % shape}\n" for name, shape in row.inputs.items())
    return numbers([sys.executable, "-"], f"{imports}\n{inputs}{row.python_setup}{PYTHON_TIMER % expression}")[0]


def shown(seconds):
    return "" if math.isinf(seconds) else f"{seconds * 1e6:.3g} µs" if seconds < 1e-3 else f"{seconds * 1e3:.3g} ms"


def table(variant, words):
    dtype = "float64" if variant == "float64" else "float32"
    bandwidth = 2 * 4 * (1 << 24) / numbers([TENSOR_REPL], COPY + OUR_TIMER % "copy()")[0]
    print(f"\n{dtype}{', odd sizes' * (variant == 'odd')}; memcpy moves {bandwidth / 1e9:.1f} GB/s, read and written\n")
    print("| Workload | Ours | PyTorch | NumPy | Lead | Collecting | Of memcpy |\n|---|--:|--:|--:|--:|--:|--:|")
    leads = []
    for row in other_rows() if variant == "others" else rows(variant == "odd"):
        if words and not any(word in row.name for word in words):
            continue
        ours, collecting = time_ours(row, dtype)
        torch = time_peer(row, row.torch, f"import torch; dtype = torch.{dtype}", "torch.rand(%s, dtype=dtype)")
        numpy = time_peer(row, row.numpy, f"import numpy as np; dtype = np.{dtype}; rng = np.random.default_rng()", "rng.random(%s, dtype)")
        leads.append(min(torch, numpy) / ours)
        moved = row.passes and row.passes * math.prod(row.inputs["x"]) * int(dtype[-2:]) / 8
        share = f"{moved / ours / bandwidth:.0%}" if moved else ""
        print(f"| {row.name} | {shown(ours)} | {shown(torch)} | {shown(numpy)} | {leads[-1]:.2f} | {collecting:.0%} | {share} |", flush=True)
    mean = statistics.geometric_mean(min(lead, 5) for lead in leads)
    print(f"\nThe lead over the faster peer: geometric mean {mean:.2f} with no row above 5, least {min(leads):.2f}")


for chosen in sys.argv[1:2] or ["float32", "odd", "float64", "others"]:
    table(chosen, sys.argv[2:])
