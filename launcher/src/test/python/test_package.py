"""The archive, and the libraries, away from the checkout."""

import os
import re
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[4]
NOBODY = 65534
COMMON_LICENCES = {"Apache": "Apache-2.0", "EPL-2.0": "EPL-2.0", "Mozilla Public License version 2.0": "MPL-2.0"}

REASSIGN = """
var a = randu(100, 100, 100);
a = randu(100, 100, 100);
%del a
var b = randu(100, 100, 100);
println(memoryStats().get("segment.all.current") + " " + b.get(0).matmul(eye(100).inv()).equal(b.get(0)));
%del b
%gc
"""

PROGRAM = """
import static dev.tensorrepl.tensor.DeviceMemory.*;
import static dev.tensorrepl.tensor.Tensors.*;

void main() {
    var x = rand(1 << 20);
    for (int i = 0; i < 150; i++) x = x.mul(.5).add(1);
    IO.println(x.mean().item() + " " + (maxMemoryReserved() >> 20));
}
"""


@pytest.fixture(scope="module")
def place():
    """The package, read-only and with a space in its path, with a link to its script. Any user can get there."""
    archive = subprocess.run([ROOT / "scripts/package", "--with-runtime"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    folder = Path(tempfile.mkdtemp(prefix="a place "))
    folder.chmod(0o755)
    subprocess.run(["tar", "-xf", ROOT / archive], cwd=folder, check=True)
    [package] = folder.iterdir()
    package = package.rename(folder / "package")
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    (folder / "link").symlink_to(package / "bin/tensor-repl")
    (folder / "home").mkdir()
    if os.getuid() == 0:
        os.chown(folder / "home", NOBODY, NOBODY)
    yield folder
    subprocess.run(["chmod", "-R", "u+w", package], check=True)
    shutil.rmtree(folder)


def start(place, *arguments, **variables):
    """As a user who is not root and has no JDK."""
    env = {"PATH": "/usr/bin:/bin", "HOME": str(place / "home"), "TENSOR_REPL_JDK_FOLDERS": ""} | variables
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([place / "link", *arguments], cwd="/", env=env, **pipes, **user)


def assert_reassigns(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0 and "\n2 true\n" in output and "cpu: 0 B reserved" in output and len(output.splitlines()) == 4, output


def test_two_first_runs_at_once_keep_private_caches_and_survive_their_damage(place):
    for process in [start(place, "-e", REASSIGN) for _ in range(2)]:
        assert_reassigns(process)
    cache = place / "home/.cache/tensor-repl"
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    files = [*cache.glob("start/*.aot"), *cache.glob("openblas*/libopenblas*")]
    assert len(files) == 2
    for file in files:
        file.chmod(0o600)
        with file.open("r+b") as content:
            content.seek(file.stat().st_size // 4)
            content.write(b"\xff" * (5 << 20))
    assert_reassigns(start(place, "-e", REASSIGN))


def test_it_runs_with_no_home_to_write_to(place):
    assert_reassigns(start(place, "-e", REASSIGN, HOME=str(place / "package")))


def test_its_kernel_runs_its_notebook(place, monkeypatch):
    assert start(place, "install-kernel").wait() == 0
    monkeypatch.setenv("JUPYTER_PATH", str(place / "home/.local/share/jupyter"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(place / "home/.cache"))
    notebook = nbformat.read(place / "package/notebooks/2-reassigning.ipynb", as_version=4)
    client = NotebookClient(notebook, timeout=120, startup_timeout=120)
    assert client.create_kernel_manager().kernel_spec.argv[0] == str(place / "package/bin/tensor-repl")
    client.execute()


def test_without_its_runtime_it_finds_a_jdk(place, tmp_path):
    shutil.copytree(place / "package", tmp_path / "package", ignore=shutil.ignore_patterns("runtime"))
    env = {"PATH": "/usr/bin:/bin", "HOME": "/proc", "JAVA_HOME": os.environ["JAVA_HOME"]}
    command = [tmp_path / "package/bin/tensor-repl", "-e", REASSIGN]
    assert_reassigns(subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))


def test_its_runtime_watches_a_jvm_of_the_same_user_and_no_other(place):
    java = Path(os.environ["JAVA_HOME"], "bin/java")
    source = shutil.copy(ROOT / "launcher/src/test/resources/services/Shop.java", place)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": "/"}
    with subprocess.Popen([java, source], **pipes, **user) as shop:
        print("steadily deflaters 1", file=shop.stdin, flush=True)
        assert shop.stdout.readline() + shop.stdout.readline() == "ok\nok\n"
        report = start(place, "explain", "--pid", str(shop.pid), "--watch", "3s").communicate()[0]
        assert "Shop.deflaters[" in report and "made in Shop.java:" in report, report
    if user:
        with subprocess.Popen([java, source], **pipes) as shop:
            assert shop.stdout.readline() == "ok\n"
            assert "it belongs to another user" in start(place, "explain", "--pid", str(shop.pid)).communicate()[0]


def test_it_has_completion(place):
    complete = 'source share/bash-completion/completions/tensor-repl; COMP_WORDS=(x --mem) COMP_CWORD=1; _complete_tensor-repl; echo $COMPREPLY'
    assert subprocess.run(["bash", "-c", complete], cwd=place / "package", capture_output=True, text=True).stdout == "--memory-limit\n"


def test_it_has_the_licence_of_each_library(place):
    licences = place / "package/licenses"
    listed = (licences / "THIRD-PARTY.txt").read_text().splitlines()
    ours = {module.parent.name for module in ROOT.glob("*/pom.xml")}
    for jar in (place / "package/lib").iterdir():
        name = re.split(r"-\d", jar.name)[0]
        if name not in ours:
            [line] = [line for line in listed if f":{name}:" in line]
            texts = [name.split("-")[0]] + [text for word, text in COMMON_LICENCES.items() if word in line.split(")")[0]]
            assert list(licences.glob(f"{jar.stem}/LICEN*")) or any((licences / f"texts/{text}.txt").exists() for text in texts), line


def test_the_libraries_alone_keep_memory_bounded_under_the_default_collector(place, tmp_path):
    (tmp_path / "Program.java").write_text(PROGRAM)
    jars = ":".join(str(jar) for name in ("tensor", "memory", "common") for jar in (place / "package/lib").glob(f"{name}-*.jar"))
    java = [Path(os.environ["JAVA_HOME"], "bin/java"), "--enable-native-access=ALL-UNNAMED", "-XX:+UseG1GC", "-cp", jars]
    mean, mebibytes = subprocess.run([*java, tmp_path / "Program.java"], check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    assert float(mean) == 2 and int(mebibytes) <= 64
