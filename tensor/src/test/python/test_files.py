"""NumPy, PyTorch and safetensors write files that tensor-repl loads, and load the files that it saves."""

import json
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

COMMAND = Path(__file__).resolve().parents[4] / "tensor-repl"
NUMPY_DTYPES = "bool uint8 int8 int16 int32 int64 float16 float32 float64".split()
WIDENED = {"uint16": "int32", "uint32": "int64"}
ALL_DTYPES = NUMPY_DTYPES + ["bfloat16"]
FOREIGN = {
    "pickled": np.array([{}], dtype=object),
    "complex": np.zeros(2, "complex64"),
    "strings": np.array(["ab"]),
    "structured": np.zeros(2, [("a", "f4"), ("b", "i2", (2,))]),
    "dates": np.zeros(2, "datetime64[s]"),
    "uint64": np.zeros(2, "uint64"),
}

# Copies each file through tensor-repl. What it saw is printed too, or a mistake in both directions would cancel out.
SCRIPT = """
void describe(String name, Tensor t) {
    println(name + "\\t" + t.dtype() + "\\t" + Arrays.toString(t.shape()) + "\\t" + Arrays.toString(t.toDoubleArray()));
}
for (String name : new File("theirs").list()) {
    try {
        if (name.endsWith(".npz") || name.endsWith(".safetensors")) {
            var all = loadAll("theirs/" + name);
            all.forEach((key, t) -> describe(name + "/" + key, t));
            saveAll(all, "ours/" + name);
        } else {
            var t = load("theirs/" + name);
            describe(name, t);
            save(t, "ours/" + name);
        }
    } catch (IllegalArgumentException e) {
        println(name + "\\t" + e.getMessage());
    }
}
"""


def sample(dtype, shape):
    random = np.random.default_rng(len(shape))
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    if np.dtype(dtype).kind != "f":
        return np.asarray(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))
    values = np.array(random.normal(size=shape), dtype)
    if values.size > 4:
        values.flat[:4] = [np.nan, np.inf, -np.inf, -0.0]
    return values


def arrays(dtype):
    cube = sample(dtype, (2, 3, 4))
    return {
        "cube": cube,
        "fortran": np.asfortranarray(cube),
        "swapped": cube.astype(cube.dtype.newbyteorder(">")),
        "vector": sample(dtype, (5,)),
        "scalar": sample(dtype, ()),
        "empty": sample(dtype, (3, 0)),
    }


def torch_tensors():
    tensors = {}
    for dtype in ALL_DTYPES + list(WIDENED):
        for shape in [(3, 5), (), (0, 2)]:
            values = torch.from_numpy(sample("float32" if dtype == "bfloat16" else dtype, shape))
            tensors[f"{dtype}.{len(shape)}.{values.numel()}"] = values.to(getattr(torch, dtype))
    return tensors


def write_theirs(folder):
    for dtype in NUMPY_DTYPES + list(WIDENED):
        for layout, array in arrays(dtype).items():
            for version in (1, 2, 3):
                with open(folder / f"{dtype}-{layout}-{version}.npy", "wb") as file:
                    np.lib.format.write_array(file, array, version=(version, 0))
        np.savez(folder / f"{dtype}-stored.npz", **arrays(dtype))
        np.savez_compressed(folder / f"{dtype}-deflated.npz", **arrays(dtype))
    with pytest.MonkeyPatch.context() as patch:
        # Gives small members the fields of those over 4 GiB.
        patch.setattr(zipfile, "ZIP64_LIMIT", 16)
        np.savez(folder / "int32-zip64.npz", **arrays("int32"))
    for kind, array in FOREIGN.items():
        np.save(folder / f"{kind}.npy", array)
    safetensors.torch.save_file(torch_tensors(), folder / "all.safetensors", metadata={"format": "pt"})
    torch.save({"w": torch.ones(2)}, folder / "torch.npz")
    for name, delimiter in [("commas.csv", ","), ("spaces.csv", " "), ("tabs.tsv", "\t")]:
        np.savetxt(folder / name, sample("float64", (4, 3)), delimiter=delimiter, header="x y z")


class Exchange:
    def __init__(self, folder):
        self.ours = folder / "ours"
        self.ours.mkdir()
        (folder / "theirs").mkdir()
        write_theirs(folder / "theirs")
        (folder / "copy.jsh").write_text(SCRIPT)
        run = subprocess.run([COMMAND, "copy.jsh"], cwd=folder, capture_output=True, text=True, timeout=600)
        assert run.returncode == 0, run.stderr
        self.seen = {name: rest for name, *rest in (line.split("\t") for line in run.stdout.splitlines())}

    def assert_saw(self, name, dtype, values):
        seen_dtype, shape, flat = self.seen[name]
        assert seen_dtype.lower() == WIDENED.get(dtype, dtype)
        assert json.loads(shape) == list(values.shape)
        np.testing.assert_array_equal(json.loads(flat), values.astype("float64").ravel())


def assert_same_bits(actual, expected):
    expected = expected.astype(WIDENED.get(expected.dtype.name, expected.dtype.name))
    assert (actual.dtype, actual.shape, actual.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


@pytest.fixture(scope="module")
def exchange(tmp_path_factory):
    return Exchange(tmp_path_factory.mktemp("files"))


@pytest.mark.parametrize("dtype", NUMPY_DTYPES + list(WIDENED))
def test_npy_goes_both_ways(exchange, dtype):
    for layout, array in arrays(dtype).items():
        for version in (1, 2, 3):
            name = f"{dtype}-{layout}-{version}.npy"
            exchange.assert_saw(name, dtype, array)
            assert_same_bits(np.load(exchange.ours / name), array)


@pytest.mark.parametrize(
    "dtype, kind",
    [(dtype, kind) for dtype in NUMPY_DTYPES + list(WIDENED) for kind in ("stored", "deflated")] + [("int32", "zip64")],
)
def test_npz_goes_both_ways(exchange, dtype, kind):
    name = f"{dtype}-{kind}.npz"
    with np.load(exchange.ours / name) as ours:
        assert list(ours) == list(arrays(dtype))
        for key, array in arrays(dtype).items():
            exchange.assert_saw(f"{name}/{key}", dtype, array)
            assert_same_bits(ours[key], array)


def test_safetensors_go_both_ways(exchange):
    ours = safetensors.torch.load_file(exchange.ours / "all.safetensors")
    assert ours.keys() == torch_tensors().keys()
    for key, tensor in torch_tensors().items():
        dtype = key.split(".")[0]
        exchange.assert_saw(f"all.safetensors/{key}", dtype, tensor.double().numpy())
        expected = tensor.to(getattr(torch, WIDENED.get(dtype, dtype)))
        torch.testing.assert_close(ours[key], expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("name, delimiter", [("commas.csv", ","), ("spaces.csv", ","), ("tabs.tsv", "\t")])
def test_tables_go_both_ways(exchange, name, delimiter):
    exchange.assert_saw(name, "float64", sample("float64", (4, 3)))
    assert_same_bits(np.loadtxt(exchange.ours / name, delimiter=delimiter), sample("float64", (4, 3)))


@pytest.mark.parametrize("name, kind", [(f"{kind}.npy", kind) for kind in FOREIGN] + [("torch.npz", "pickled")])
def test_foreign_contents_are_refused_by_name(exchange, name, kind):
    (message,) = exchange.seen[name]
    _, reason = message.split(f"cannot read theirs/{name}: ")
    assert kind in reason
