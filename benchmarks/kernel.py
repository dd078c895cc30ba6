"""A one-line cell's round trip against bare JShell.eval of the same line, taking turns; then an idle kernel's CPU use."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from jupyter_client.manager import start_new_kernel

HERE = Path(__file__).resolve().parent
LINES = ["{n} + 1", "int a{n} = {n};", "Math.sqrt({n});", 'var s{n} = "x" + {n};']
WARM_UP, ROUNDS, IDLE_SECONDS = 25, 40, 20


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


with tempfile.TemporaryDirectory() as prefix:
    subprocess.run([HERE.parent / "tensor-repl", "install-kernel", "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
    os.environ["JUPYTER_PATH"] = f"{prefix}/share/jupyter"
    manager, client = start_new_kernel(kernel_name="tensor-repl")

java = Path(os.environ["JAVA_HOME"], "bin", "java")
with subprocess.Popen([java, HERE / "BareJShell.java"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bare:
    times = {line: ([], []) for line in LINES}
    for n in range(WARM_UP + ROUNDS):
        for line, (ours, theirs) in times.items():
            start = time.perf_counter()
            reply = client.execute_interactive(line.format(n=n), output_hook=lambda message: None)
            ours.append(time.perf_counter() - start)
            assert reply["content"]["status"] == "ok"
            print(line.format(n=n), file=bare.stdin, flush=True)
            theirs.append(int(bare.stdout.readline()) / 1e9)

for line, both in times.items():
    ours, theirs = (median(each[WARM_UP:]) * 1000 for each in both)
    print(f"== {line.format(n='N'):20} kernel {ours:5.1f} ms, JShell {theirs:5.1f} ms, ratio {ours / theirs:.2f}")

# The JIT goes on for a while after the last cell.
time.sleep(10)
before = cpu_seconds(manager.provisioner.pid)
time.sleep(IDLE_SECONDS)
print(f"== an idle kernel uses {(cpu_seconds(manager.provisioner.pid) - before) / IDLE_SECONDS:.2%} of a core")
client.stop_channels()
manager.shutdown_kernel()
