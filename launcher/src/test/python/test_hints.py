"""The Java that a hint offers for a Python statement gives what Python, NumPy and PyTorch give for it."""

import json
import math
import random
import re
import subprocess
import warnings

import numpy as np
import pytest
import torch
from test_peaks import ROOT

pytestmark = pytest.mark.slow

RULES = ROOT / "magics/src/main/java/dev/tensorrepl/magics/python/Rules.java"
TENSORS = {
    "x": [[1.5, -2.0, 0.25], [4.0, 0.5, -3.0]],
    "y": [[2.0, 3.0, 0.5], [1.0, 7.0, 4.0]],
    "i": [[7, -7, 2], [0, 5, -4]],
    "j": [[2, 3, 1], [4, 2, 3]],
    "v": [0.5, -1.0, 3.0, 2.0],
    "t": [2, 0],
    "mask": [[True, False, True], [False, False, True]],
}
NUMBERS = {"n": 7, "k": -2, "big": 2_000_000_000, "wide": 5_000_000_000, "r": 2.5, "yes": True}
WATCHED = ["x", "i", "n", "r", "l", "z"]

# These must get a hint.
TRANSLATED = """
x ** (1/2); z = 1/10; z = n / 2; z = -n // 2; z = n // k; z = -n % 3; z = n % k; z = 2 ** 10; z = 2 ** -1; z = -2 ** 2
z = (-2) ** 3; z = r ** n; z = 2 ** 40; z = big + big; z = big * big; z = big * 2; z = 100000 * 100000; z = 3000000000
z = wide * n; z = wide - 1; z = wide + n; z = n - (k - 1); z = r / 2 * n; z = 1 - r; z = 1e-3; z = n < r; z = n == 7
z = n != 7; z = n >= k; n > 0 and k > 0; n <= 0 or k < 0; not n > 0; not yes or yes and False; n = n ** 2; n = r ** 2
r = 2 ** 3; r += 2 ** -1; n -= len(x); z = -r; z = n // 2 // 2; z = 'a'
x + y; x - y; x * y; x / y; x % y; z = x // y; y ** x; x @ y.T; i / j; z = i // j; i % j; i % -3; z = i // -3; i ** 2
x < 1; x <= y; x > 0.5; x >= 0.5; i == 2; z = i != j; i & j; i | 1; i ^ j; i << 2; i >> 1; -x; ~i; ~mask & (x < 1)
1 + x; 2 * i; 2 == i; 2 != i; 6 & i; 6 | i; 6 ^ i; 1 - i; 0.5 - i; 0.5 - j.to(torch.uint8); 2 / j; 2 ** j; 7 % y; z = 7 // y
0.5 < x; 0.5 <= x; 0.5 > x; 0.5 >= x; -x ** 2; x * (n / 2); x / (n + 1); 1 / (1 + np.exp(-x)); x * np.pi; x < math.inf
x += 1; x -= 0.1 * y; x *= y; x /= 2; i += 1; x = x * 2; z = x; x[0] = 1; x[mask] = 0; x[mask] += 1; x[:, 1] *= 2; x[k] = y[0]
x[0]; x[-1]; x[k, -1]; x[:, 1]; x[k + 1:, ::2]; x[..., None]; x[mask]; x[x > 0]; v[t]; v[1:-1]; v[:n]; v[-9:k]; np.copy(v)[::-1]
x.shape; x.shape[-1]; x.shape[0] * x.shape[1]; x.ndim; x.T; x.requires_grad; np.copy(x).size; len(x); len(x.shape); len(l); len(a)
l[0]; l[-1]; l[-3]; l[k]; l[n - 6]; l[len(l) - 1]; l[0] / 2; l.append(2.5); z = []; z = [1, 2]
x.sum(dim=0, keepdim=True); x.sum(dim=(0, 1)); x.sum(axis=1, keepdims=True); x.max(axis=0); x.std(dim=1, keepdim=True)
np.std(x); np.var(i, axis=0); np.mean(i); np.mean(x > 0); (x > 0).mean(axis=0); np.max(x, 1); x.size(1) * x.numel() ** 1
z = x.dim(); z = x.t(); z = v[0].item(); x.zero_() + 1; z = x.requires_grad_(); z = x.contiguous(); z = x.detach()
x.float(); x.double(); x.long(); i.bool(); np.copy(x).astype(np.int32); x.to(torch.float64); x.to(torch.bool); z = x.clone()
np.clip(x, 0, 1); torch.clamp(x, -1, 1); torch.maximum(x, y); np.minimum(x, y); np.allclose(x, y); torch.where(mask, x, 0)
x.reshape((3, 2)); z = x.view(-1, 2); np.tile(v, (2, 2)); z = v.expand(2, 4); x.permute([1, 0]); z = x.masked_fill(mask, 9)
torch.cat([x, y]); torch.cat([x, y], dim=1); np.concatenate((x, y), axis=-1); np.stack([x, y], 1); torch.stack([x, y]); np.concatenate([v, v])
torch.add(x, 1); torch.sub(x, y); torch.mul(x, 2); torch.div(i, 2); torch.pow(x, 2); torch.matmul(v, v); torch.transpose(x, 0, 1)
torch.flatten(x); np.arange(5); torch.arange(1, 9, 3, dtype=torch.float32); np.zeros((2, 3)); np.ones(x.shape); torch.zeros(2, 3)
torch.ones((2, 2), dtype=torch.float64, requires_grad=True); np.zeros(3, dtype=np.int64); np.random.rand(2); np.random.randn(2, 3)
torch.rand(2); torch.randn(size=(2, 3)); np.array([1, 2]); np.array([[0.1, 2]]); torch.tensor([[1, 2], [3, 4.5]]); torch.tensor([n, -1])
torch.tensor([0.1], dtype=torch.float64); np.sqrt(2); math.exp(1); np.log(n); math.sin(r); math.cos(r)
F.cross_entropy(x, t); F.mse_loss(x, y); F.gelu(x); F.log_softmax(x, dim=-1); F.softmax(x, 0); model(x); model(x * 2).shape
"""
# The nearest Java for each of these would mean something else, so a hint is right only by chance.
TEMPTING = """
z = None; 0 < n < 5; 0 < x < 1; n and k; not n; z = 2 ** k; z = 10 ** 20; z = 1 << 40; z = r // 0.1; z = -r % 2; z = - -n; z = -(-n)
l + l; l * 2; z = l == l; l[1:]; v[None:2]; z = l.pop(); l[0] == l[0]; l[0] = 2 ** 2; a[-1] ** 2; z = 'a.b'.split('.'); z = '{}'.format('a'); 'a' * 3; z = '-'.join('ab')
x.max(0)[0]; x.max(dim=1); torch.max(x, 0); torch.min(x, y); torch.sort(v)[0]; x.median(1)[0]; np.median(v); np.sort(x); x.sort(axis=0)
np.transpose(x, (0, 1)); np.copy(x).transpose(0, 1); np.copy(x).std(); np.repeat(v, 2); z = v.repeat(2); np.size(x); x.std(0, False) + 0
x.norm(dim=1); x.flatten(end_dim=0); x.clamp(max=1); x.clamp(None, 1); torch.diff(x, 1); np.nonzero(i); np.reciprocal(j); np.cumsum(x)
np.dot(x, y.T); np.ones((3, 2)) @ x; torch.full((2,), 7); np.linspace(0, 1, 7); np.arange(0, 1, 0.1); np.array([]); torch.tensor(3)
sum(x); max(v); len('abc'); np.e; x[[0, 1]]; x[t - 1, 0]; x[0, 0] ** -1; x.shape == y.shape; z = x.shape[1:]; np.eye(2); np.flip(x)
"""
UNARY = """abs square sqrt floor ceil exp log log1p log2 sin cos tanh isnan isinf round copy clone ravel tril triu unique zeros_like ones_like
max min median norm relu sigmoid""".split()
ALONG = "sum prod any all argmax argmin cumsum squeeze amax amin max min mean std var softmax log_softmax unsqueeze".split()
# What these do has no value to compare. PythonHintsTest runs them.
WITHOUT_VALUE = {"print", "plot", "hist", "imshow", "backward", "manual_seed", "seed"}


def listed(text):
    return [statement.strip() for statement in re.split("[;\n]", text) if statement.strip()]


def calls():
    """Each function as NumPy's and as PyTorch's, with and without a dimension."""
    for name in UNARY:
        yield from (f"{library}.{name}({tensor})" for library in ("np", "torch") for tensor in "xi")
    for name in ALONG:
        yield from (f"np.{name}(x)", f"np.{name}(i, axis=1)", f"np.{name}(x, 0)", f"torch.{name}(x)", f"x.{name}(dim=-1)")


def generated(count):
    chance = random.Random(23)

    def expression(depth, atoms, operators):
        if depth == 0 or chance.random() < 0.15:
            return chance.choice(["", "", "", "-"]) + chance.choice(atoms)
        text = f"{expression(depth - 1, atoms, operators)} {chance.choice(operators)} {expression(depth - 1, atoms, operators)}"
        if chance.random() < 0.15:
            return f"({text}) ** {chance.choice(['2', '-1', '0.5'])}"
        return f"({text})" if chance.random() < 0.4 else text

    for _ in range(count):
        numbers = expression(2, ["n", "k", "big", "n", "r", "2", "3"], ["+", "-", "*", "/", "//", "%"])
        tensors = expression(2, ["x", "y", "j", "x", "k", "2", "0.5"], ["+", "-", "*", "*", "/", "//", "%", "<"])
        for text in numbers, tensors:
            # To Java, // starts a comment. Inside brackets, that leaves the cell waiting for another line.
            before = text.split("//")[0]
            if before.count("(") == before.count(")"):
                yield "z = " + text


def described(value):
    """Its kind, shape and elements."""
    if isinstance(value, (torch.Tensor, np.ndarray)):
        array = value.detach().numpy() if isinstance(value, torch.Tensor) else value
    elif isinstance(value, (str, type(None))):
        return ["text", [], [value or "null"]]
    elif isinstance(value, complex):
        # Java has no complex numbers, so the root of a negative number has to be NaN there.
        return ["f", [], [math.nan]]
    else:
        array = np.array(value, dtype=np.int64 if isinstance(value, list) and not value else None)
    return [{"u": "i"}.get(array.dtype.kind, array.dtype.kind), list(array.shape), array.flatten().tolist()]


def in_python(statement):
    """The result and the variables after it. Arrays are NumPy's where the statement looks so. None if it fails."""
    as_numpy = re.search(r"np\.(?!pi)|axis=", statement)
    names = {name: torch.tensor(values) for name, values in TENSORS.items()}
    names = {name: tensor.numpy() for name, tensor in names.items()} if as_numpy else names
    model = torch.nn.Linear(3, 2, bias=False)
    model.weight.data = torch.tensor(TENSORS["y"])
    names |= NUMBERS | dict(l=[1.0, 5.0, 9.0], a=[3, 4], z=0, np=np, torch=torch, math=math, F=torch.nn.functional, model=model)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = exec(statement, names) if assigns(statement) else eval(statement, names)
            return [described(value) for value in [result] + [names[name] for name in WATCHED]]
    except (ArithmeticError, AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        return None


def assigns(statement):
    return re.match(r"\w+(\[.*?])? [-+*/]?= |l\.append", statement)


def java_values():
    for name, values in TENSORS.items():
        array = torch.tensor(values)
        element = {torch.float32: "float", torch.int64: "long", torch.bool: "boolean"}[array.dtype]
        literal = re.sub(r"\d\.\d+", r"\g<0>f", json.dumps(values)).replace("[", "{").replace("]", "}")
        yield name, f"tensor(new {element}{'[]' * array.dim()} {literal})"
    yield from ((name, json.dumps(value) + "L" * (name == "wide")) for name, value in NUMBERS.items())
    yield from {"l": "new ArrayList<>(List.of(1.0, 5.0, 9.0))", "a": "new int[] {3, 4}", "model": "new Linear(3, 2, false)"}.items()


PRELUDE = "".join(f"var {name} = {value};\n" for name, value in java_values()) + """
var e = 1;
noGrad(() -> { model.weight.copy_(y); });
String described(Object value) {
    if (value == null || value instanceof String) return "[\\"text\\", [], [\\"" + value + "\\"]]";
    if (value instanceof Boolean flag) return "[\\"b\\", [], [" + flag + "]]";
    if (value instanceof List<?> list && list.isEmpty()) return "[\\"i\\", [0], []]";
    Tensor all = value instanceof Tensor own ? own.detach() : tensor(value);
    boolean real = all.dtype().isFloatingPoint();
    return "[\\"" + (real ? "f" : all.dtype() == BOOL ? "b" : "i") + "\\", " + Arrays.toString(all.shape()) + ", "
        + (real ? Arrays.toString(all.toDoubleArray()) : Arrays.toString(all.toLongArray())) + "]";
}
void report(Object... values) { println(Arrays.stream(values).map(value -> described(value)).toList()); }
"""


def session(cells):
    """What each cell shows. One that fails does not stop the others."""
    script = PRELUDE + "".join(f'println("<cell>");\n{cell}\n\n\n' for cell in cells)
    done = subprocess.run([ROOT / "tensor-repl", "--keep-going"], input=script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    shown = done.stdout.split("<cell>\n")[1:]
    assert len(shown) == len(cells), done.stdout[-2000:]
    return shown


def as_cell(statement, hint):
    """Runs the hint, reports, and puts back the variables that it may have changed."""
    values = dict(java_values())
    watched = ", ".join(name if name != "z" or statement.startswith("z =") else "0" for name in WATCHED)
    changed = [name for name in WATCHED[:-1] if re.match(rf"{name}\b", statement) and assigns(statement) or f"{name}." in statement and "_(" in statement]
    run = f"{hint};\nreport(null, {watched});" if assigns(statement) else f"report({hint}, {watched});"
    return run + "".join(f"\nvar {name} = {values[name]};" for name in changed)


@pytest.fixture(scope="module")
def hints():
    """For each statement that Python can run, the hint or None."""
    statements = [s for s in dict.fromkeys([*listed(TRANSLATED), *listed(TEMPTING), *calls(), *generated(60)]) if in_python(s)]
    return {statement: next(iter(re.findall("In Java: (.*)", shown)), None) for statement, shown in zip(statements, session(statements))}


def test_common_statements_get_a_hint(hints):
    assert [statement for statement in listed(TRANSLATED) if not hints.get(statement)] == []
    assert sum(bool(hints.get(statement)) for statement in generated(60)) > 50


def test_each_hint_does_what_python_does(hints):
    given = {statement: hint for statement, hint in hints.items() if hint}
    wrong = []
    for (statement, hint), shown in zip(given.items(), session([as_cell(*pair) for pair in given.items()])):
        lines = [line for line in shown.splitlines() if line.startswith("[[")]
        expected = in_python(statement)
        if len(lines) != 1 or not all(agree(*pair, "rand" in statement) for pair in zip(json.loads(lines[0]), expected)):
            wrong.append(f"{statement} => {hint}: {shown.strip()}, but Python has {expected}")
    assert not wrong, "\n".join(wrong)


def agree(ours, theirs, is_random):
    if ours[:2] != theirs[:2] or is_random:
        return ours[:2] == theirs[:2]
    return np.allclose(ours[2], theirs[2], rtol=1e-5, atol=1e-6, equal_nan=True) if ours[0] == "f" else ours[2] == theirs[2]


def test_every_name_in_every_rule_is_compared(hints):
    rules = [line.strip().split("; ") for line in RULES.read_text().splitlines() if re.match(r"\s+[a-zF. ]+(; .*){3}", line)]
    assert len(rules) > 40
    pairs = [(statement, hint) for statement, hint in hints.items() if hint]
    missing = []
    for _, names, _, java in rules:
        form = re.compile(".*".join(map(re.escape, re.split(r"#(?:\d|[a-z]+)", java))))
        for name in set(names.split()) - WITHOUT_VALUE:
            used = rf"\b{name}\b" if name[0].isalpha() else re.escape(name.rstrip("]"))
            if not any(re.search(used, statement) and form.search(hint) for statement, hint in pairs):
                missing.append(f"{name}: {java}")
    assert missing == []
