"""The CUDA backend with no GPU: the real JCuda natives and NVRTC, over a stand-in for the driver and cuBLAS."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[4]
MIB = 1 << 20

# Lets a script call the stand-in's own functions.
STAND_IN = """
long standIn(String name) throws Throwable {
    var symbol = SymbolLookup.libraryLookup("libcuda.so.1", Arena.global()).findOrThrow("standin_" + name);
    return (long) Linker.nativeLinker().downcallHandle(symbol, FunctionDescriptor.of(ValueLayout.JAVA_LONG)).invoke();
}
"""


@pytest.fixture(scope="module")
def env():
    setup = subprocess.run(
        ["bash", "-c", ". scripts/cuda-stand-in.sh; use_cuda_stand_in && env -0"], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )
    if setup.returncode != 0:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs x86-64, g++, and micromamba or conda")
    return dict(entry.split("=", 1) for entry in setup.stdout.split("\0") if entry)


def run(env, script, *flags, status=0):
    done = subprocess.run([ROOT / "tensor-repl", "--keep-going", *flags], input=script, env=env, capture_output=True, text=True, timeout=300)
    assert "VIOLATION" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def reports(done):
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def test_the_packed_check_passes_from_an_empty_folder_and_compiles_every_template_for_both_cards(env, tmp_path):
    subprocess.run([ROOT / "scripts/cuda-check", "--pack"], check=True)
    archive = ROOT / "dist/cuda-check.tar.xz"
    assert archive.stat().st_size < 55 * MIB
    subprocess.run(["tar", "-xf", archive], cwd=tmp_path, check=True)
    assert not list(tmp_path.rglob("libcu*"))
    bare = {name: env[name] for name in ("LD_LIBRARY_PATH", "CUDA_HOME", "XDG_CACHE_HOME")} | {"PATH": "/usr/bin:/bin"}
    done = subprocess.run(["cuda-check/check", "--quick"], cwd=tmp_path, env=bare, capture_output=True, text=True, timeout=1800)
    assert "VIOLATION" not in done.stderr
    assert done.returncode == 0 and "All checks passed" in done.stdout, done.stdout + done.stderr
    kernels = Path(env["XDG_CACHE_HOME"], "tensor-repl/kernels")
    for template in (ROOT / "cuda/src/main/resources").rglob("*.cu"):
        for card in "sm_80", "sm_90":
            assert list(kernels.glob(f"{template.stem}_*.{card}.*")), f"{template.name} for {card}"


def test_ops_and_reuse_do_not_wait_and_timing_does(env):
    script = """
        var x = ones(1000); x.mul(2).sum().close(); long before = standIn("waits");
        for (int i = 0; i < 500; i++) { try (var y = x.mul(2)) { y.sum(); } }
        println(standIn("waits") - before);
        %time x.mul(2);
        println(standIn("waits") > before); before = standIn("waits");
        %timeit -n 1 -r 1 x.mul(2)
        println(standIn("waits") > before);
    """
    assert [line for line in run(env, STAND_IN + script, "--device", "cuda").stdout.split("\n") if " " not in line] == ["0", "true", "true", ""]


def test_each_device_has_its_own_figures_and_reports_find_a_tensor_on_any(env):
    done = run(
        env,
        """
        var host = ones(1 << 20); var far = host.to(cuda(1)); var view = far.get(":1");
        println(memoryAllocated() + " " + memoryAllocated(cuda(0)) + " " + memoryAllocated(cuda(1)));
        %why
        %why far --json
        %whos --json
        %mem_summary --device cuda:1 --json
        %mem_timeline --device cuda:1 --json
        %del far --json
        long pointer = view.lock().pointer(); view = null; unlock(pointer);
        %gc
        %mem_summary --device cuda:1 --json
        %device cuda:1
        %device --json
        ones(1)
        """,
    )
    why, whos, before, timeline, deleted, after, devices = reports(done)
    assert done.stdout.startswith(f"{4 * MIB} 0 {4 * MIB}\n")
    assert "cuda:1: 4.0 MiB reserved" in done.stdout and "8.0 MiB pinned for transfers" in done.stdout
    assert why["device"] == "cuda:1" and why["entries"][0]["paths"] == ["far", "view"]
    assert {variable["name"]: variable["shares"] for variable in whos["variables"]} == {"host": 0, "far": 4 * MIB, "view": 4 * MIB}
    assert before["ledger"] == {"used": 20 * MIB, "tensors": 4 * MIB, "cache": 0, "context": 16 * MIB, "cublas": 0, "remainder": 0}
    assert max(max(cell["allocated"]) for cell in timeline["cells"]) == 4 * MIB
    assert deleted["freed"] == 0 and deleted["still_held"][0]["paths"] == ["view"]
    assert (before["pinned"], after["pinned"], after["ledger"]["used"]) == (8 * MIB, 0, 16 * MIB)
    assert [device["name"] for device in devices["devices"]] == ["cpu", "cuda:0", "cuda:1"]
    assert done.stdout.endswith("device=cuda:1)\n")


def test_gradients_numbers_indices_and_files_cross_devices(env, tmp_path):
    script = f"""
        var w = full(3, 2).requiresGrad_();
        w.to(cuda(0)).square().to(cuda(1)).mul(tensor(2f)).get(arange(1)).sum().backward();
        save(w.grad().to(cuda(1)), "{tmp_path}/w.npy");
        %device cuda
        load("{tmp_path}/w.npy")
        eye(2).inv().inv().sum().item()
    """
    done = run(env, script)
    assert done.stdout.endswith("tensor([12.,  0.], shape=[2], dtype=FLOAT32, device=cuda:0)\n2.0\n")
    assert done.stderr == "Note: solve and inv copy CUDA tensors to the host and back.\n"


def test_a_full_device_names_its_holders_and_goes_on(env):
    script = """
        var big = empty(UINT8, 60 << 20);
        empty(UINT8, 60 << 20);
        big = null;
        for (int i = 0; i < 200; i++) empty(UINT8, 40 << 20);
        ones(3).sum().item()
    """
    done = run(env | {"STANDIN_MIB": "128"}, script, "--device=cuda", status=1)
    assert "cuda:0 is out of memory: cannot allocate 60.0 MiB" in done.stderr and "%del big" in done.stderr
    assert done.stderr.count("out of memory") == 1 and done.stdout == "3.0\n"


def test_after_a_fault_it_asks_for_a_restart_and_all_else_works(env):
    script = """
        var x = ones(3).to(cuda(0)); standIn("fault");
        x.sum().item()
        x.add(1)
        %gc
        %time ones(3).to(cuda(1)).sum().item() + ones(2).sum().item()
        %device
    """
    done = run(env, STAND_IN + script, status=1)
    assert done.stderr.count("CUDA_ERROR_ILLEGAL_ADDRESS, which ruins the device's context and its tensors; restart") == 2
    assert "5.0\nWall time" in done.stdout and "unusable until a restart" in done.stdout


@pytest.mark.parametrize(
    "change, code, message",
    [
        ({"STANDIN_DEVICES": "0"}, "cuda(0)", "cuda:0 is not available: the driver sees no GPU; check nvidia-smi"),
        ({"STANDIN_DEVICES": "1"}, "cuda(1)", "cuda:1 is not available: this machine has only cuda:0"),
        ({}, "cuda(-1)", "there is no device 'cuda:-1'"),
        ({}, "ones(2).to(cuda(1)).matmul(ones(2))", "matmul: one tensor is on cuda:1 and another on cpu; move one, as with to(cuda(1))"),
    ],
)
def test_bad_input_gets_one_line_and_the_cpu_keeps_working(env, change, code, message):
    done = run(env | change, f"{code}\nones(2).sum().item()", status=1)
    assert message in done.stderr.splitlines()[0] and done.stdout == "2.0\n"


def is_installed(library):
    return library in subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True).stdout


@pytest.mark.skipif(is_installed("libcuda.so") or is_installed("libnvrtc"), reason="this machine has CUDA")
def test_a_missing_driver_or_compiler_is_named_and_pip_packages_are_found(env, tmp_path):
    done = run(env | {"LD_LIBRARY_PATH": ""}, "", "--device=cuda", status=2)
    assert done.stderr.count("\n") == 1 and "there is no NVIDIA driver" in done.stderr
    without = env | {"CUDA_HOME": "", "CONDA_PREFIX": "", "XDG_CACHE_HOME": str(tmp_path)}
    done = run(without, "println(cudaAvailable());\n%device")
    assert done.stdout.startswith("false") and "NVRTC was not found; install it" in done.stdout
    (tmp_path / "nvidia/cu13").mkdir(parents=True)
    (tmp_path / "nvidia/cu13/lib").symlink_to(Path(env["CUDA_HOME"], "lib"))
    assert run(without | {"PYTHONPATH": str(tmp_path)}, "ones(2).sum().item()", "--device=cuda").stdout == "2.0\n"


def test_kernels_are_cached_on_disk_and_damaged_files_are_made_again(env, tmp_path):
    own = env | {"XDG_CACHE_HOME": str(tmp_path)}
    stamps = lambda: {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.sm_80.*")}
    run(own, "ones(1)", "--device=cuda")
    first = stamps()
    run(own, "ones(1)", "--device=cuda")
    assert first and stamps() == first
    for path in [*first, *tmp_path.rglob("libJCuda*")]:
        path.write_bytes(path.read_bytes()[:100])
    assert run(own, "ones(1).item()", "--device=cuda").stdout == "1.0\n"
