"""The Java API as Python objects, through ApiServer."""

import json
import os
import subprocess
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[4]

DTYPES = {
    "BOOL": torch.bool,
    "UINT8": torch.uint8,
    "INT8": torch.int8,
    "INT16": torch.int16,
    "INT32": torch.int32,
    "INT64": torch.int64,
    "FLOAT16": torch.float16,
    "BFLOAT16": torch.bfloat16,
    "FLOAT32": torch.float32,
    "FLOAT64": torch.float64,
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}


class Refused(Exception):
    """The Java call threw."""


class Remote:
    """A Java object, or the static functions if it has no number."""

    def __init__(self, server, number=None, no_grad=False):
        self._server, self._number, self._no_grad = server, number, no_grad

    def __getattr__(self, name):
        def call(*arguments):
            request = {"call": name, "args": [encode(argument) for argument in arguments]}
            if self._number is not None:
                request["on"] = self._number
            if self._no_grad:
                request["noGrad"] = True
            return self._server.ask(request)

        return call

    def without_grad(self):
        return Remote(self._server, self._number, no_grad=True)

    def to_torch(self):
        dtype = DTYPES[self.dtype()]
        if dtype.is_floating_point:
            flat = torch.tensor(self.toDoubleArray(), dtype=torch.float64)
        else:
            flat = torch.tensor(self.toLongArray(), dtype=torch.int64)
        return flat.to(dtype).reshape(self.shape())


def encode(argument):
    match argument:
        case Remote():
            return {"object": argument._number}
        case None:
            return {"object": None}
        case bool():
            return {"boolean": argument}
        case int():
            return {"integer": argument}
        case float():
            return {"float": argument}
        case str():
            return {"text": argument}
        case torch.dtype():
            return {"text": NAMES[argument]}
        case _:
            return [encode(element) for element in argument]


class Server:
    def __init__(self, *flags):
        # Builds what is stale.
        subprocess.run([ROOT / "tensor-repl", "--version"], check=True, stdout=subprocess.DEVNULL)
        jvm = ROOT / "launcher/src/main/jvm"
        class_path = f"{ROOT}/tensor/target/test-classes:{ROOT}/launcher/target/lib/*"
        self.process = subprocess.Popen(
            [Path(os.environ["JAVA_HOME"], "bin/java"), f"@{jvm}/common.args", f"@{jvm}/collector.args", *flags]
            + ["-cp", class_path, "dev.tensorrepl.usage.ApiServer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.api = Remote(self)

    def ask(self, request):
        print(json.dumps({"args": [], **request}), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise Refused(reply["error"])
        return self.decode(reply["value"])

    def decode(self, value):
        if isinstance(value, dict):
            return Remote(self, value["object"])
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return [self.decode(element) for element in value]
        return value

    def from_torch(self, tensor):
        floats = tensor.dtype.is_floating_point
        values = tensor.detach().to(torch.float64 if floats else torch.int64).flatten().tolist()
        flat = self.ask({"call": "$floats" if floats else "$integers", "args": values})
        return flat.to(tensor.dtype).reshape(*tensor.shape)

    def close(self):
        self.process.stdin.close()
        self.process.wait()
