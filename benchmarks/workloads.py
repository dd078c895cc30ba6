"""The rows of the benchmark, as a user of each library would write them."""

from dataclasses import dataclass


@dataclass
class Row:
    name: str
    # Variables of random numbers, by name, with their shapes.
    inputs: dict
    ours: str
    torch: str
    numpy: str | None
    # How many times the bytes of the first input have to be read or written. Only for rows that memory bounds.
    passes: int = 0
    # What each library needs first.
    ours_setup: str = ""
    python_setup: str = ""


NUMPY_SOFTMAX = """
def softmax(x):
    e = np.exp(x - x.max(1, keepdims=True))
    e /= e.sum(1, keepdims=True)
    return e
"""

OUR_STEP = """
var labels = randint(0, 10, x.size(0));
var sgd = new SGD(List.of(w1.sub_(.5).mul_(.1).requiresGrad_(), b1.requiresGrad_(), w2.sub_(.5).mul_(.1).requiresGrad_(), b2.requiresGrad_()), 1e-3);
Tensor step() {
    sgd.zeroGrad();
    var loss = crossEntropy(x.matmul(w1).add(b1).relu().matmul(w2).add(b2), labels);
    loss.backward();
    sgd.step();
    return loss;
}
"""

TORCH_STEP = """
labels = torch.randint(0, 10, [len(x)])
sgd = torch.optim.SGD([p.requires_grad_() for p in (w1.sub_(.5).mul_(.1), b1, w2.sub_(.5).mul_(.1), b2)], 1e-3)
def step():
    sgd.zero_grad()
    loss = torch.nn.functional.cross_entropy(torch.addmm(b2, torch.addmm(b1, x, w1).relu(), w2), labels)
    loss.backward()
    sgd.step()
    return loss
"""


def rows(odd):
    """With sizes that are powers of two, or else near those but odd."""
    small, medium, large = (1003, 1_000_003, 17_000_003) if odd else (1 << 10, 1 << 20, 1 << 24)
    side, inner, batch = (4099, 1001, 250) if odd else (4096, 1024, 256)
    vector, matrix = {"x": [large]}, {"x": [side, side]}
    affine = "x.mul(.5).add(1)", "x * 0.5 + 1", "x * 0.5 + 1"
    return [
        Row("x * 0.5 + 1, 2^10", {"x": [small]}, *affine),
        Row("x * 0.5 + 1, 2^20", {"x": [medium]}, *affine),
        Row("x * 0.5 + 1, 2^24", vector, *affine, passes=4),
        Row("exp, 2^24", vector, "x.exp()", "x.exp()", "np.exp(x)"),
        Row(
            "tanh(x*x*0.5 + x) * x, 2^24, ours fused",
            vector,
            "f.apply(x)",
            "torch.tanh(x * x * 0.5 + x) * x",
            "np.tanh(x * x * 0.5 + x) * x",
            ours_setup="var f = fuse(v -> v.mul(v).mul(.5).add(v).tanh().mul(v));",
        ),
        Row("sum, 2^24", vector, "x.sum()", "x.sum()", "x.sum()", passes=1),
        Row("sum(0), 4096 x 4096", matrix, "x.sum(0)", "x.sum(0)", "x.sum(0)", passes=1),
        Row("add a row, 4096 x 4096", matrix | {"row": [side]}, "x.add(row)", "x + row", "x + row", passes=2),
        Row("softmax(1), 4096 x 4096", matrix, "x.softmax(1)", "x.softmax(1)", "softmax(x)", python_setup=NUMPY_SOFTMAX),
        Row("transposed copy, 4096 x 4096", matrix, "x.t().copy()", "x.t().contiguous()", "np.ascontiguousarray(x.T)"),
        Row("randn, 2^24", {}, f"randn(dtype, {large})", f"torch.randn({large}, dtype=dtype)", f"rng.standard_normal({large}, dtype)"),
        Row("matmul, 1024 x 1024", {"x": [inner, inner], "w": [inner, inner]}, "x.matmul(w)", "x @ w", "x @ w"),
        Row(
            "training step, batch 256, 784-512-10",
            {"x": [batch, 784], "w1": [784, 512], "b1": [512], "w2": [512, 10], "b2": [10]},
            "step()",
            "step()",
            None,
            ours_setup=OUR_STEP,
            python_setup=TORCH_STEP,
        ),
    ]


def other_rows():
    """Those that are no part of the geometric mean."""
    vector, matrix = {"x": [1 << 24]}, {"x": [4096, 4096]}
    return [
        *(Row(f"{name}, 2^24", vector, f"x.{name}()", f"x.{name}()", f"np.{name}(x)") for name in "sin cos tan log1p expm1 log2 asin atan sinh".split()),
        Row("pow(1.7), 2^24", vector, "x.pow(1.7)", "x**1.7", "x**1.7"),
        Row("topk(100), 2^24", vector, "x.topk(100).values()", "x.topk(100)", "np.argpartition(x, -100)"),
        Row("topk(10, 1), 4096 x 4096", matrix, "x.topk(10, 1).values()", "x.topk(10, 1)", "np.argpartition(x, -10, 1)"),
        Row("median, 2^24", vector, "x.median(0)", "x.median()", "np.median(x)"),
        Row("median(1), 4096 x 4096", matrix, "x.median(1)", "x.median(1)", "np.median(x, 1)"),
    ]
