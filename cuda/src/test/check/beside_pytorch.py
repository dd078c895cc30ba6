"""Compares --allocator pytorch with PyTorch's own counters, and our times with its. The arguments start tensor-repl."""

import json
import random
import subprocess
import sys
import time

import torch

FAMILIES = "allocation segment allocated_bytes reserved_bytes requested_bytes inactive_split_bytes".split()
KEYS = [f"{family}.all.{metric}" for family in FAMILIES for metric in ("current", "peak")]


def compare_allocators():
    draw = random.Random(1)
    steps = [(draw.randrange(40), int(2 ** draw.uniform(4, 26))) for _ in range(400)]
    slots = {}
    for slot, size in steps:
        slots.pop(slot, None)
        slots[slot] = torch.empty(size, dtype=torch.uint8, device="cuda")
    theirs = torch.cuda.memory_stats()
    slots.clear()
    torch.cuda.empty_cache()
    script = f"""
        var slots = new Tensor[40];
        for (long[] step : new long[][] {{{", ".join(f"{{{slot}, {size}}}" for slot, size in steps)}}}) {{
            if (slots[(int) step[0]] != null) slots[(int) step[0]].close();
            slots[(int) step[0]] = empty(UINT8, step[1]);
        }}
        %mem_summary --json
    """
    command = [*sys.argv[1:], "--device", "cuda", "--allocator", "pytorch"]
    ours = json.loads(subprocess.run(command, input=script, text=True, stdout=subprocess.PIPE, check=True).stdout)["stats"]
    different = [key for key in KEYS if ours[key] != theirs[key]]
    for key in different:
        print(f"FAILED {key}: {ours[key]} here, {theirs[key]} in PyTorch")
    print(f"{len(KEYS) - len(different)} of {len(KEYS)} counters equal PyTorch's after {len(steps)} allocations")
    return not different


def micros(op):
    def seconds(loops):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(loops):
            op()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    seconds(1)
    loops = 1
    while seconds(loops) < 0.3:
        loops *= 2
    return min(seconds(loops) for _ in range(3)) / loops * 1e6


def compare_times():
    x, y = (torch.rand(16384, 16384, device="cuda") for _ in range(2))
    a, small = torch.randn(8192, 8192, device="cuda"), torch.rand(1024, device="cuda")
    half = a.bfloat16()
    ops = {
        "copy": lambda: y.copy_(x),
        "x.mul(.5)": lambda: x.mul(0.5),
        "x.add(y)": lambda: x.add(y),
        "x.exp()": x.exp,
        "x.sum()": x.sum,
        "x.sum(0)": lambda: x.sum(0),
        "x.sum(1)": lambda: x.sum(1),
        "x.softmax(1)": lambda: x.softmax(1),
        "matmul FLOAT32": lambda: a @ a,
        "matmul BFLOAT16": lambda: half @ half,
        "small.mul(.5)": lambda: small.mul(0.5),
        "cached allocation": lambda: torch.empty_like(x),
    }
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n{'':20} {'ours, us':>10} {'PyTorch':>10}  ratio")
    with open("speed.tsv") as rows:
        for name, ours, remark in (row.rstrip("\n").split("\t") for row in rows):
            theirs = micros(ops[name])
            print(f"{name:20} {ours:>10} {theirs:10.2f} {float(ours) / theirs:6.2f}  {remark}")


same = compare_allocators()
compare_times()
sys.exit(not same)
