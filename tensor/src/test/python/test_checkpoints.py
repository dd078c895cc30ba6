"""PyTorch writes checkpoints as training scripts do, in each format and protocol, and tensor-repl loads them."""

import argparse
import collections
import enum
import io
import json
import os
import re
import subprocess
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

COMMAND = Path(__file__).resolve().parents[4] / "tensor-repl"
FORMATS = [(zipped, protocol) for zipped in (True, False) for protocol in (2, 3, 4, 5)]
WHOLE = torch.arange(24.0).reshape(4, 6)

SCRIPT = """
void attempt(String label, String file, String... names) {
    System.err.println("=== " + label);
    try {
        var all = loadAll("theirs/" + file, names);
        saveAll(all, "ours/" + label);
    } catch (IllegalArgumentException e) {
        System.err.println("refused: " + e.getMessage());
    }
}
for (String file : new File("theirs").list()) attempt(file + ".safetensors", file);
attempt("chosen.safetensors", "False-2.pth.tar", "model.0.bias", "view");
attempt("seed.safetensors", "True-2.pth.tar", "epoch", "seed");
attempt("sound.safetensors", "collision.pt", "c");
"""


class Tagged(torch.Tensor):
    pass


class AttributeDict(dict):
    def __init__(self, **entries):
        super().__init__(entries)
        self.__dict__ = self


class Node:
    """Refers to its parent, as those of a configuration do."""

    def __init__(self, parent):
        self.parent = parent


class Keyworded:
    def __new__(cls, *, size):
        return super().__new__(cls)

    def __getnewargs_ex__(self):
        return (), {"size": 1}


class Stage(enum.Enum):
    FIT = 1


class Reduced:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


def checkpoint():
    """What is saved, the tensors that must load, and what the note must say of the rest."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    attributed, parameter = WHOLE + 1, nn.Parameter(WHOLE + 2)
    attributed.source = parameter.source = "camera"
    config = Node(None)
    config.children = ([Node(config)],)
    config.children[0].append(config.children)
    saved = {
        "fp8": (WHOLE.to(torch.float8_e4m3fn), "float8_e4m3fn"),
        "uint64": (torch.tensor([2**63], dtype=torch.uint64), "uint64"),
        "complex": (WHOLE.to(torch.complex128).conj(), "ComplexDouble"),
        "sparse": (WHOLE.to_sparse(), "sparse"),
        "quantized": (torch.quantize_per_tensor(WHOLE, 0.1, 0, torch.qint32), "quantized"),
        "meta": (WHOLE.to("meta"), "meta"),
        "storage": (torch.ones(2).untyped_storage(), "storage"),
        "milestones": (collections.Counter([30, 60]), "collections.Counter"),
        "seen": ({1, 2}, "set"),
        "frozen": (frozenset([1]), "frozenset"),
        "blob": (b"\xff" * 70_000, "bytes"),
        "args": (argparse.Namespace(lr=0.1), "argparse.Namespace"),
        "path": (Path("runs"), "Path"),
        "best": (np.float64(0.9), "NumPy scalar"),
        "array": (np.arange(20_000), "NumPy array"),
        "device": (torch.device("cpu"), "torch.device"),
        "dtype": (torch.float16, "torch.float16"),
        "stage": (Stage.FIT, "Stage"),
        "config": (config, "Node"),
        "keyworded": (Keyworded(size=1), "Keyworded|__newobj_ex__|partial|an object"),
        "teacher": (nn.Linear(1, 1), "Linear"),
        "trap": (Reduced(os.mkdir, ("ran",)), "mkdir"),
        "seed": (2**63, str(2**63)),
        "top": (2**64 - 1, str(2**64 - 1)),
        "below": (-(2**63) - 1, str(-(2**63) - 1)),
        "huge": (2**4000, "4001 bits"),
        "arch": ("resnet", "text"),
    }
    noted = {name: kind for name, (_, kind) in saved.items()} | {"itself": "inside itself", "attributed": "attributes", "parameter": "attributes"}
    tensors = {
        "whole": WHOLE,
        "view": WHOLE[1:, ::2].t(),
        "negated": torch.complex(WHOLE, WHOLE + 1).conj().imag,
        "attributed": attributed,
        "parameter": parameter,
        "subclass": (WHOLE + 3).as_subclass(Tagged),
        "half": WHOLE.bfloat16(),
        "none": WHOLE[:0].clone(),
    }
    saved = {name: value for name, (value, _) in saved.items()} | tensors
    saved |= {
        "model": model.state_dict(),
        "uint16": torch.tensor([1, 65535, 3], dtype=torch.uint16)[1:],
        "uint32": torch.tensor([2**32 - 1], dtype=torch.uint32),
        "state": collections.defaultdict(dict, {0: {"step": WHOLE[0]}}),
        "hparams": AttributeDict(w=WHOLE[1]),
        "recent": collections.deque([WHOLE[2]], 5),
        "keys": {2**63: 1, 0.5: 2, None: 3, (1, "a"): 4, False: 5},
        "groups": [{"lr": 0.1, "betas": (0.9, 0.999), "amsgrad": False, "fused": None, "params": [2**63 - 1, -(2**63)]}],
        "size": torch.Size([7]),
        "epoch": 3,
    }
    saved["itself"] = saved
    numbers = {"keys.9223372036854775808": 1, "keys.0.5": 2, "keys.None": 3, "keys.1.a": 4, "keys.False": 5, "size.0": 7, "epoch": 3}
    numbers |= {"groups.0.lr": 0.1, "groups.0.betas.0": 0.9, "groups.0.betas.1": 0.999, "groups.0.amsgrad": False}
    numbers |= {"groups.0.params.0": 2**63 - 1, "groups.0.params.1": -(2**63)}
    expected = {name: tensor.detach().as_subclass(torch.Tensor).resolve_neg() for name, tensor in tensors.items()}
    expected |= {f"model.{name}": tensor for name, tensor in model.state_dict().items()}
    expected |= {"uint16": torch.tensor([65535, 3], dtype=torch.int32), "uint32": torch.tensor([2**32 - 1])}
    expected |= {"state.0.step": WHOLE[0], "hparams.w": WHOLE[1], "recent.0": WHOLE[2]}
    expected |= {name: torch.from_numpy(np.array(number)) for name, number in numbers.items()}
    return saved, expected, noted


def as_early_versions_wrote():
    """The calls by which PyTorch still loads files of Python 2 and of its own first versions."""
    storage = WHOLE.clone()._typed_storage()
    pairs = [
        ["first", Reduced(torch._utils._rebuild_tensor, (storage, 1, (2,), (6,)))],
        ["second", Reduced(torch.FloatTensor, (), (storage, 2, (2,), (1,)))],
        ["third", Reduced(nn.Parameter, (), (WHOLE[3], None, None, False, True))],
        ["fourth", Reduced(nn.Parameter, (WHOLE[2], True))],
    ]
    return Reduced(collections.OrderedDict, (pairs,))


def write_big_endian(path):
    little = io.BytesIO()
    torch.save({"w": WHOLE}, little)
    with zipfile.ZipFile(little) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            swapped = {"byteorder": b"big", "0": WHOLE.numpy().astype(">f4").tobytes()}
            target.writestr(name, swapped.get(name.split("/")[-1], source.read(name)))


def write_theirs(folder):
    old = {"_use_new_zipfile_serialization": False}
    for zipped, protocol in FORMATS:
        torch.save(checkpoint()[0], folder / f"{zipped}-{protocol}.pth.tar", pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
    model = nn.Linear(2, 2)
    plain = {"arch": "linear", "model": model.state_dict(), "optimizer": torch.optim.Adam(model.parameters()).state_dict()}
    for name in "last.ckpt", "checkpoint-500", "model.pkl":
        torch.save(plain, folder / name)
    torch.save(model, folder / "model.pt", **old)
    torch.save(as_early_versions_wrote(), folder / "early.pth", **old)
    torch.save({"a.b": WHOLE, "a": {"b": WHOLE + 1}, "c": WHOLE}, folder / "collision.pt")
    torch.save({"w": WHOLE, "\x1b[2J": {1}}, folder / "escape.pt")
    torch.save({"w": WHOLE, "data": np.zeros(65 << 20, "uint8")}, folder / "large.pt", pickle_protocol=4)
    write_big_endian(folder / "big.pt")
    whole = io.BytesIO()
    torch.save({"n": 2**40, "w": WHOLE}, whole, **old)
    (folder / "cut.pt").write_bytes(whole.getvalue()[:-1])
    (folder / "twice.pt").write_bytes(whole.getvalue() * 2)
    (folder / "python2.pt").write_bytes(whole.getvalue().replace(b"\x8a\x06\0\0\0\0\0\x01", b"I7\n"))
    with tarfile.open(folder / "packed.pth.tar", "w") as tar:
        tar.add(folder / "last.ckpt", "last.ckpt")


class Loads:
    def __init__(self, folder):
        self.folder = folder
        for name in "ours", "theirs":
            (folder / name).mkdir()
        write_theirs(folder / "theirs")
        (folder / "load.jsh").write_text(SCRIPT)
        run = subprocess.run([COMMAND, "load.jsh"], cwd=folder, capture_output=True, text=True, timeout=600)
        assert run.returncode == 0, run.stderr
        parts = re.split(r"^=== (.*)\.safetensors\n", run.stderr, flags=re.MULTILINE)
        # A slow machine may add a line of progress.
        self.said = {name: "".join(re.findall(r"^(?:Note|refused): .*", text, re.M | re.S)) for name, text in zip(parts[1::2], parts[2::2])}

    def assert_gave(self, name, expected):
        assert not self.said[name].startswith("refused"), self.said[name]
        ours = safetensors.torch.load_file(self.folder / "ours" / f"{name}.safetensors")
        torch.testing.assert_close(ours, expected, rtol=0, atol=0)


@pytest.fixture(scope="module")
def loads(tmp_path_factory):
    return Loads(tmp_path_factory.mktemp("checkpoints"))


@pytest.mark.parametrize("zipped, protocol", FORMATS)
def test_the_tensors_of_a_checkpoint_load_and_a_note_names_the_rest(loads, zipped, protocol):
    name = f"{zipped}-{protocol}.pth.tar"
    _, expected, noted = checkpoint()
    loads.assert_gave(name, expected)
    lines = [line.rsplit('": ', 1) for line in loads.said[name].splitlines() if line.startswith('  "')]
    kinds = {key: kind for keys, kind in lines for key in json.loads(f'[{keys}"]')}
    assert kinds.keys() == noted.keys() | {"hparams"}
    assert {key: kinds[key] for key, kind in noted.items() if not re.search(kind, kinds[key])} == {}
    assert "state_dict()" in loads.said[name]
    assert not (loads.folder / "ran").exists()


@pytest.mark.parametrize("name", ["last.ckpt", "checkpoint-500", "model.pkl"])
def test_a_plain_checkpoint_loads_under_any_name_with_no_note(loads, name):
    ours = safetensors.torch.load_file(loads.folder / "ours" / f"{name}.safetensors")
    assert torch.equal(ours["model.weight"], torch.load(loads.folder / "theirs" / name)["model"]["weight"])
    assert ours["optimizer.param_groups.0.eps"].item() == 1e-8
    assert loads.said[name] == ""


@pytest.mark.parametrize("name", ["early.pth", "python2.pt", "big.pt"])
def test_files_of_other_versions_and_machines_load_as_in_pytorch(loads, name):
    theirs = torch.load(loads.folder / "theirs" / name, weights_only=False)
    loads.assert_gave(name, {key: torch.as_tensor(value) for key, value in theirs.items()})


def test_tensors_are_chosen_by_name_with_no_note(loads):
    expected = checkpoint()[1]
    loads.assert_gave("chosen", {name: expected[name] for name in ("model.0.bias", "view")})
    loads.assert_gave("sound", {"c": WHOLE})
    assert loads.said["chosen"] == ""


@pytest.mark.parametrize("name, note", [("large.pt", '"data": a NumPy array'), ("escape.pt", '"\\u001b[2J": set')])
def test_neither_the_size_nor_the_name_of_an_object_does_harm(loads, name, note):
    loads.assert_gave(name, {"w": WHOLE})
    assert note in loads.said[name]


def test_a_second_save_in_one_file_is_noted(loads):
    loads.assert_gave("twice.pt", {"n": torch.tensor(2**40), "w": WHOLE})
    assert "what follows the first torch.save" in loads.said["twice.pt"]


@pytest.mark.parametrize(
    "name, cause",
    [
        ("seed", f'"seed": .*INT64 cannot hold, {2**63}.*"epoch"'),
        ("collision.pt", '"a.b": two values have this name.*"c"'),
        ("model.pt", r"Linear.*model\.state_dict\(\)"),
        ("cut.pt", "cut short"),
        ("packed.pth.tar", "tar archive"),
    ],
)
def test_what_cannot_load_is_refused_with_its_cause(loads, name, cause):
    assert re.match(f"refused: .*{cause}", loads.said[name])
