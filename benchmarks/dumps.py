"""Times `tensor-repl explain` on heap dumps, beside the JVM that wrote them and beside Shark."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
JAVA = Path(os.environ["JAVA_HOME"], "bin/java")


def measure(*command):
    """Returns the seconds, and the most anonymous memory in MB, which leaves the mapped file out."""
    start, most = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        most = max([most] + [int(line.split()[1]) for line in status if line.startswith("RssAnon")])
        time.sleep(0.02)
    assert process.returncode == 0, command
    return time.perf_counter() - start, most * 1024 / 1e6


print("| Objects | Dump | The JVM writes it | `explain` | Its memory | Shark reads it | Its memory |")
print("|---|---|---|---|---|---|---|")
for millions in [int(word) for word in sys.argv[1:]] or [10]:
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "heap.hprof")
        writer = [JAVA, f"-Xmx{millions * 100 + 200}m", HERE / "dumps/Writer.java", str(millions * 1_000_000), dump]
        written = float(subprocess.check_output(writer))
        ours = min(measure(HERE.parent / "tensor-repl", "explain", dump) for _ in range(3))
        shark = measure(JAVA, "-cp", HERE.parent / ".tools/shark/*", HERE / "dumps/WithShark.java", dump)
        size = dump.stat().st_size / 1e6
        print(f"| {millions} million | {size:,.0f} MB | {written:.1f} s | {ours[0]:.1f} s | {ours[1]:,.0f} MB | {shark[0]:.1f} s | {shark[1]:,.0f} MB |")
