"""Times `tensor-repl explain` on generated snapshots, beside Python's own loading of each."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TENSOR_REPL = Path(__file__).resolve().parents[1] / "tensor-repl"
MIB = 1 << 20
BLOCK = 12 * MIB
LAYERS = 200


def write(path, steps, shared):
    """Each step fills and empties a stack of blocks. Equal frames are one object, or else each is written out."""
    names = [f"frame_{i}" for i in range(100)]
    native = [{"filename": "??", "line": 0, "name": name} for name in names]
    own = [{"filename": "model.py", "line": layer, "name": "forward"} for layer in range(LAYERS)]

    def event(action, layer):
        frames = native + [own[layer]]
        frames = frames if shared else [dict(frame) for frame in frames]
        return {"action": action, "addr": (1 << 40) + layer * BLOCK, "size": BLOCK, "stream": 0, "time_us": 1 << 50, "frames": frames}

    events = []
    for _ in range(steps):
        events += [event("alloc", layer) for layer in range(LAYERS)]
        events += [event(action, layer) for layer in reversed(range(LAYERS)) for action in ("free_requested", "free_completed")]
    free = {"size": BLOCK, "state": "inactive"}
    segments = [{"address": (1 << 40) + layer * BLOCK, "total_size": BLOCK, "blocks": [dict(free)]} for layer in range(LAYERS)]
    with open(path, "wb") as file:
        pickle.dump({"segments": segments, "device_traces": [events]}, file, protocol=5)


def measure(*command):
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, command
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:,.0f} MiB"


if len(sys.argv) > 1:
    write(sys.argv[1], int(sys.argv[2]), sys.argv[3] == "True")
    sys.exit()
print("| File | Events | `explain` | Python's `pickle.load` alone |\n|---|--:|--:|--:|")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "snapshot.pickle")
    for steps, shared in (30, True), (2930, True), (522, False):
        # In a process of its own, whose peak the others would inherit.
        subprocess.run([sys.executable, __file__, path, str(steps), str(shared)], check=True)
        ours = measure(TENSOR_REPL, "explain", path)
        theirs = measure(sys.executable, "-c", f"import gc, pickle; gc.disable(); pickle.load(open('{path}', 'rb'))")
        print(f"| {path.stat().st_size / 1e6:,.0f} MB, frames {'shared' if shared else 'written out'} | {steps * 3 * LAYERS:,} | {ours} | {theirs} |", flush=True)
