"""For each op, how to draw a call: our function, PyTorch's, and their arguments.

Our function gets the static functions first. The deliberate differences that show here are listed in docs/tensors.md.
"""

import math
import re

import torch
import torch.nn.functional as F
from samples import ALL, FLOATS, NUMBERS, WIDE, Input

CASES = {}


def case(draw):
    CASES[draw.__name__] = draw


def method(name):
    return lambda api, x, *arguments: getattr(x, name)(*arguments)


def function(name):
    return lambda api, *arguments: getattr(api, name)(*arguments)


def snake(name):
    return re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), name)


def methods(names, arguments, **theirs):
    """Methods that take like arguments. PyTorch's are those of that name, unless they are given."""
    for name in names.split() + list(theirs):
        peer = theirs.get(name) or getattr(torch.Tensor, snake(name), None) or getattr(torch.Tensor, name.lower())
        CASES[f"{name} {arguments.__name__}"] = lambda s, name=name, peer=peer: (method(name), peer, *arguments(s))


def untracked(peer):
    return lambda *arguments: peer(*(a.detach() if torch.is_tensor(a) else a for a in arguments))


def other_dtype(s):
    return s.dtype() if s.flag() else s.choice(ALL)


def alone(s):
    return [s.tensor()]


def pair(s):
    shape = s.shape()
    return [s.tensor(s.broadcastable(shape)), s.tensor(s.broadcastable(shape), other_dtype(s))]


def with_number(s):
    # PyTorch wraps a negative number around for UINT8.
    number = s.number()
    return [s.tensor(), abs(number) if s.dtype() == torch.uint8 else number]


def with_whole_number(s):
    return [s.tensor(), s.choice([0, 1, 3, 7, 40, 70])]


def floats_with_dim(s):
    shape = s.shape()
    return [s.tensor(shape, s.dtype(FLOATS)), s.dim(shape)]


def with_dim(s):
    shape = s.shape()
    return [s.tensor(shape), s.dim(shape)]


def with_dim_and_flag(s):
    return with_dim(s) + [s.flag()]


def with_dims(s):
    shape = s.shape()
    return [s.tensor(shape), *s.dims(shape)]


def with_dims_and_flag(s):
    shape = s.shape()
    return [s.tensor(shape), s.dims(shape), s.flag()]


def matrices(s):
    return [s.tensor(s.shape(2))]


def matrices_with_offset(s):
    return matrices(s) + [s.randint(-6, 6)]


# Elementwise


def floor_divide(x, y):
    """PyTorch has a gradient, of 0, under this name only."""
    return torch.div(x, y, rounding_mode="floor")


def promoting(peer):
    """Some of PyTorch's gradients compute with an integer input in its own dtype, which overflows."""
    return lambda x, y: peer(*(v.to(torch.result_type(x, y)) if torch.is_tensor(v) else v for v in (x, y)))


def gelu(x):
    """PyTorch's own FLOAT32 kernel makes NaN of infinity on some builds."""
    return F.gelu(x.double()).to(x.dtype) if x.is_floating_point() else F.gelu(x)


methods(
    "neg abs sign square sqrt rsqrt reciprocal floor ceil trunc round exp expm1 log log1p log2 log10 sin cos tan asin"
    " acos atan sinh cosh tanh asinh acosh atanh erf relu sigmoid isNaN isInf isFinite signBit logicalNot bitwiseNot",
    alone,
    gelu=gelu,
    silu=F.silu,
)
for operands in pair, with_number:
    methods("add sub mul div remainder fmod eq ne lt le gt ge", operands, floorDiv=floor_divide, pow=promoting(torch.pow))
for operands in pair, with_whole_number:
    methods(
        "bitwiseAnd bitwiseOr bitwiseXor",
        operands,
        shiftLeft=torch.bitwise_left_shift,
        shiftRight=torch.bitwise_right_shift,
    )
methods("maximum minimum hypot copySign logicalAnd logicalOr logicalXor", pair)
methods("", pair, atan2=promoting(torch.atan2), logAddExp=promoting(torch.logaddexp))
methods("clampMin clampMax", with_number)


@case
def next_after(s):
    shape, dtype = s.shape(), s.dtype(WIDE)
    ours = lambda api, x, y: x.nextAfter(y).sub(x).sign().add(x.nextAfter(y))
    return ours, lambda x, y: (x.nextafter(y) - x).sign() + x.nextafter(y), s.tensor(shape, dtype), s.tensor(shape, dtype)


@case
def leaky_relu(s):
    return method("leakyRelu"), F.leaky_relu, s.tensor(), 0.25


@case
def clamp(s):
    return method("clamp"), torch.clamp, *with_number(s), abs(s.number())


@case
def masked_fill(s):
    shape = s.shape()
    return method("maskedFill"), torch.masked_fill, s.tensor(shape), s.mask(s.broadcastable(shape)), abs(s.number())


@case
def where(s):
    shape = s.shape()
    a, b = (s.tensor(s.broadcastable(shape), d) if s.random() < 0.7 else abs(s.number()) for d in [s.dtype(), other_dtype(s)])
    return function("where"), torch.where, s.mask(s.broadcastable(shape)), a, b


def nearly_equal(s):
    x = s.tensor(grad=False)
    noise = s.choice([0, 1e-7, 1e-3, 0.3]) * s.dtype().is_floating_point
    return [x, Input((x.base * (1 + noise)).to(x.base.dtype) if noise else x.base, x.views)]


def nearly_equal_with_tolerances(s):
    return nearly_equal(s) + [s.choice([0.0, 0.01, 0.5]), s.choice([0.0, 0.125])]


def is_close(x, y, *tolerances):
    """PyTorch subtracts integers in their own dtype, which overflows."""
    return torch.isclose(x.double(), y.double(), *tolerances)


methods("equal", nearly_equal)
for operands in nearly_equal, nearly_equal_with_tolerances:
    methods("", operands, isClose=is_close, allClose=lambda *arguments: bool(is_close(*arguments).all()))


# In place, on a view of a computed tensor, whose whole is then compared


def in_place(name, theirs, arguments):
    def draw(s):
        shape = s.shape(1)
        dim = s.randrange(len(shape))
        length = s.randint(0, shape[dim]) if s.flag() else shape[dim]
        inner = shape[:dim] + [length] + shape[dim + 1 :]

        def run(x, copy, write, rest):
            whole = copy(x)
            write(whole.narrow(dim, shape[dim] - length, length).transpose(0, -1), *rest)
            return whole

        inner[0], inner[-1] = inner[-1], inner[0]
        return (
            lambda api, x, *rest: run(x, lambda x: x.copy(), lambda v, *a: getattr(v, name)(*a), rest),
            lambda x, *rest: run(x, torch.clone, theirs, rest),
            s.tensor(shape),
            *arguments(s, inner),
        )

    CASES[f"{name} {arguments.__name__}"] = draw


def nothing(s, shape):
    return []


def number(s, shape):
    return [abs(s.number())]


def values(s, shape):
    return [s.tensor(s.broadcastable(shape), other_dtype(s))]


def bounds(s, shape):
    return [s.choice([0, 0.5]), 2]


def mask_and_number(s, shape):
    return [s.mask(shape[: s.randint(1, len(shape))]), abs(s.number())]


def distinct(s, size):
    picked = s.sample(range(size), s.randint(0, size))
    return Input(torch.tensor([k - s.choice([0, size]) for k in picked], dtype=torch.int64))


def index_and_values(s, shape):
    index = distinct(s, shape[0])
    return [index, s.tensor(s.broadcastable([len(index.base)] + shape[1:]))]


def indices_and_values(s, shape):
    first = distinct(s, shape[0])
    count = len(first.base)
    return [[first] + [s.index([count], size, True) for size in shape[1:2]], s.tensor([count] + shape[2:])]


def slice_and_number(s, shape):
    return ["::2"] + number(s, shape)


def slice_and_values(s, shape):
    return ["::2"] + values(s, [(shape[0] + 1) // 2] + shape[1:])


def set_item(x, key, value):
    value = value.detach() if torch.is_tensor(value) and not x.is_floating_point() else value
    x[slice(None, None, 2) if isinstance(key, str) else tuple(key) if isinstance(key, list) else key] = value


for name in "add_", "sub_", "mul_", "div_":
    in_place(name, getattr(torch.Tensor, name), number)
    in_place(name, getattr(torch.Tensor, name), values)
for name, operands in ("relu_", nothing), ("zero_", nothing), ("fill_", number), ("copy_", values), ("clamp_", bounds):
    in_place(name, getattr(torch.Tensor, name), operands)
for operands in mask_and_number, index_and_values, indices_and_values, slice_and_number, slice_and_values:
    in_place("set", set_item, operands)


# Reductions


def finite_only(x):
    """With a NaN or an infinity, PyTorch's gradient of a product depends on whether some other row has a 0."""
    return x if x.isfinite().all() else x.detach()


def prod(x, dims, keepdim):
    """PyTorch's takes one dimension."""
    x = finite_only(x)
    for dim in sorted((dim % max(1, x.dim()) for dim in dims), reverse=True):
        x = x.prod(dim, keepdim)
    return x


def truth(peer):
    """PyTorch gives UINT8 for UINT8."""
    return lambda x, dims, keepdim: peer(x, dims, keepdim).bool()


REDUCTIONS = {
    "sum": torch.sum,
    "mean": torch.mean,
    "prod": prod,
    "max": torch.amax,
    "min": torch.amin,
    "any": truth(torch.any),
    "all": truth(torch.all),
    "var": lambda x, dims, keepdim: x.var(dims, keepdim=keepdim),
    "std": lambda x, dims, keepdim: x.std(dims, keepdim=keepdim),
    "logSumExp": torch.logsumexp,
}


def everywhere(x):
    return list(range(max(1, x.dim())))


for name, peer in REDUCTIONS.items():
    methods("", alone, **{name: lambda x, peer=peer: peer(x, everywhere(x), False)})
    methods("", with_dims, **{name: lambda x, *dims, peer=peer: peer(x, dims, False)})
    methods("", with_dim_and_flag, **{name: lambda x, dim, keepdim, peer=peer: peer(x, [dim], keepdim)})
    methods("", with_dims_and_flag, **{name: peer})


def with_correction(s):
    x, dims, keepdim = with_dims_and_flag(s)
    return [x, dims, s.randint(0, 1), keepdim]


methods(
    "",
    with_correction,
    var=lambda x, dims, correction, keepdim: x.var(dims, correction=correction, keepdim=keepdim),
    std=lambda x, dims, correction, keepdim: x.std(dims, correction=correction, keepdim=keepdim),
)
methods("", with_dims, countNonzero=lambda x, *dims: x.count_nonzero(dims))
methods("argmax argmin", alone, norm=torch.linalg.vector_norm)
methods("argmax argmin cumsum", with_dim, cumprod=lambda x, dim: finite_only(x).cumprod(dim), diff=lambda x, dim: x.diff(dim=dim))
methods("softmax logSoftmax", floats_with_dim)
methods("argmax argmin", with_dim_and_flag)


@case
def norm(s):
    x, dims, keepdim = with_dims_and_flag(s)
    p = s.choice([0.0, 1.0, 2.0, 2.0, 3.0, 1.5, math.inf, -math.inf])
    rest, dims, keepdim = s.choice([(dims, dims, False), ([dims[0], keepdim], dims[:1], keepdim), ([dims, keepdim], dims, keepdim)])
    return lambda api, x: x.norm(p, *rest), lambda x: torch.linalg.vector_norm(x, p, dims, keepdim), x


# Order. Where PyTorch leaves the order of equal elements open, its stable sort decides.


def argsort(x, dim, descending=False):
    return x.argsort(dim=dim, descending=descending, stable=True)


def sort(x, dim, descending=False):
    return x.sort(dim=dim, descending=descending, stable=True).values


def median(x, dim, keepdim=False):
    """PyTorch's misreads an expanded tensor."""
    return x.contiguous().median(dim, keepdim).values


for operands in with_dim, with_dim_and_flag:
    methods("", operands, argsort=argsort, sort=sort, median=median)
methods(
    "nonzero",
    alone,
    median=lambda x: median(x.flatten(), 0),
    unique=untracked(lambda x: x.unique()),
    uniqueCounts=untracked(lambda x: x.unique(return_counts=True)[1]),
)


@case
def unique_inverse(s):
    """It is open which of several NaNs each stands for."""
    s.finite = True
    return method("uniqueInverse"), untracked(lambda x: x.unique(return_inverse=True)[1]), s.tensor()


@case
def long_softmax(s):
    return method("softmax"), torch.softmax, s.tensor([3, s.choice([256, 701])], s.dtype(FLOATS), lambda: s.choice([s.gauss(0, 9), -math.inf])), 1


@case
def long_sort(s):
    return method("argsort"), argsort, s.tensor([2, s.choice([49, 300, 4200])], grad=False), 1, s.flag()


@case
def topk(s):
    shape = s.shape(1)
    rest = [s.dim(shape), s.flag()][: s.randint(0, 2)]
    dim, largest = rest + [-1, True][len(rest) :]
    k = s.randint(0, shape[dim])

    def theirs(x, *_):
        indices = argsort(x, dim, largest).narrow(dim, 0, k)
        if x.dtype != torch.bool:
            torch.testing.assert_close(x.gather(dim, indices), x.topk(k, dim, largest).values, equal_nan=True)
        return [x.gather(dim, indices), indices]

    return method("topk"), theirs, s.tensor(shape), k, *rest


@case
def search_sorted(s):
    s.finite = True
    ordered = Input(s.tensor([s.randint(0, 20)], writable=True).base.flatten().sort().values)
    theirs = lambda x, values, right=False: torch.searchsorted(x, values.contiguous(), right=right)
    return method("searchSorted"), theirs, ordered, s.tensor(), *[s.flag()][: s.randint(0, 1)]


@case
def is_in(s):
    return method("isIn"), untracked(lambda x, y: torch.isin(x.contiguous(), y.contiguous())), s.tensor(), s.tensor()


# Shapes


def with_shape(s):
    shape = s.shape()
    sizes = s.sample(shape, len(shape)) if s.flag() else [math.prod(shape[:2])] + shape[2:] + [1]
    if sizes and s.flag():
        sizes[s.randrange(len(sizes))] = -1
    return [s.tensor(shape), *sizes]


def with_two_dims(s):
    shape = s.shape()
    return [s.tensor(shape), s.dim(shape), s.dim(shape)]


def up_to_matrix(s):
    return [s.tensor(s.shape(0, 2))]


def with_counts(s):
    return [s.tensor(s.shape(0, 3)), *(s.randint(0, 3) for _ in range(s.randint(1, 3)))]


def with_count_and_dim(s):
    shape = s.shape(1)
    return [s.tensor(shape), s.randint(1, 4), s.dim(shape)]


methods("contiguous detach flatten squeeze dim numel", alone, copy=torch.clone, shape=lambda x: list(x.shape))
methods("", alone, nbytes=lambda x: x.nbytes, requiresGrad=lambda x: x.requires_grad, isLeaf=lambda x: x.is_leaf)
methods("", with_shape, reshape=lambda x, *shape: x.reshape(shape))
methods("flatten unsqueeze unbind size", with_dim)
methods("transpose flatten moveDim", with_two_dims)
methods("squeeze", with_dims, flip=lambda x, *dims: x.flip(dims))
methods("t diag", up_to_matrix)
methods("tril triu", matrices, mT=lambda x: x.mT, diagonal=lambda x: x.diagonal(0, -2, -1))
methods("tril triu", matrices_with_offset, diagonal=lambda x, offset: x.diagonal(offset, -2, -1))
methods("tile", with_counts)
methods("split chunk roll repeatInterleave", with_count_and_dim)


@case
def view(s):
    x, *shape = with_shape(s)
    return method("view"), lambda x, *shape: x.view(shape), Input(x.build(x.base.clone(), False)[0].detach().clone(memory_format=torch.contiguous_format)), *shape


@case
def is_contiguous(s):
    x, a, b = with_two_dims(s)
    return lambda api, x: x.transpose(a, b).isContiguous(), lambda x: x.transpose(a, b).is_contiguous(), Input(x.base)


@case
def to(s):
    s.finite = True
    # C leaves open what a negative float becomes in an unsigned type.
    x = s.tensor(value=lambda: abs(s.value(s.dtype())))
    return method("to"), torch.Tensor.to, x, s.choice(ALL)


@case
def to_java(s):
    x = s.tensor([1] * s.randint(0, 2), value=lambda: s.randint(0, 9))
    return lambda api, x: [x.item(), x.toFloatArray()], lambda x: [float(x.item()), x.float().flatten().tolist()], x


@case
def permute(s):
    shape = s.shape(1)
    return method("permute"), torch.Tensor.permute, s.tensor(shape), *s.sample(range(len(shape)), len(shape))


@case
def expand(s):
    shape = s.shape(1)
    return method("expand"), torch.Tensor.expand, s.tensor(s.broadcastable(shape[:-1]) + shape[-1:]), 2, *shape[:-1], s.choice([-1, shape[-1]])


@case
def narrow_and_select(s):
    shape = s.shape(1)
    dim = s.dim(shape)
    start = s.randint(-shape[dim], shape[dim])
    name, rest = s.choice([("narrow", [s.randint(0, 2)]), ("select", [])])
    return method(name), getattr(torch, name), s.tensor(shape), dim, start, *rest


@case
def split(s):
    shape = s.shape(1)
    dim = s.dim(shape)
    cut = s.randint(0, shape[dim])
    return method("split"), torch.split, s.tensor(shape), *s.choice([[2], [[cut, shape[dim] - cut], dim]])


@case
def join(s):
    name, shape = s.choice(["cat", "stack"]), s.shape()
    dim = s.dim(shape)
    parts = []
    for _ in range(s.randint(1, 3)):
        if name == "cat" and shape:
            shape[dim] = s.randint(0, 3)
        parts.append(s.tensor(shape, other_dtype(s)))
    listed = s.flag()
    ours = lambda api, parts: getattr(api, name)(dim, *([parts] if listed else parts))
    return ours, lambda parts: getattr(torch, name)(parts, dim), parts


@case
def meshgrid(s):
    vectors = [s.tensor(s.shape(1, 1)) for _ in range(s.randint(1, 3))]
    return function("meshgrid"), lambda *vectors: torch.meshgrid(vectors, indexing="ij"), *vectors


# Indexing


@case
def get_view(s):
    shape = s.shape(1)
    if s.random() < 0.3:
        indices = [s.randint(-size, size) for size in shape[: s.randint(1, len(shape))]]
        return method("get"), lambda x, *indices: x[indices], s.tensor(shape), *indices
    bound = lambda: s.choice(["", s.randint(-6, 6)])
    terms = [s.choice(["0", "-1", f"{bound()}:{bound()}", f"{bound()}:{bound()}:2", "None"]) for _ in shape]
    terms[s.randrange(len(terms))] = s.choice(["...", ":"])
    return method("get"), lambda x, text: eval(f"x[{text}]"), s.tensor(shape), ", ".join(terms)


@case
def get_by_tensors(s):
    shape, picked = s.shape(1), s.shape(0, 2)
    covered = s.randint(1, len(shape))
    if s.flag():
        indices = [s.mask(shape[:covered])]
    else:
        indices = [s.index(s.broadcastable(picked), size, True) for size in shape[:covered]]
    return method("get"), lambda x, *indices: x[indices], s.tensor(shape), *indices


def indexed(s):
    shape = s.shape()
    dim = s.dim(shape)
    smaller = [s.randint(min(1, size), size) for size in shape]
    return shape, dim, smaller, shape[dim] if shape else 1


@case
def gather(s):
    shape, dim, smaller, size = indexed(s)
    if shape:
        smaller[dim] = s.randint(1, 9)
    return method("gather"), torch.gather, s.tensor(shape), dim, s.index(smaller, size)


@case
def index_select(s):
    shape = s.shape(1)
    dim = s.dim(shape)
    return method("indexSelect"), torch.index_select, s.tensor(shape), dim, s.index(s.shape(1, 1), shape[dim])


@case
def scatter_add(s):
    shape, dim, smaller, size = indexed(s)
    return method("scatterAdd"), torch.scatter_add, s.tensor(shape), dim, s.index(smaller, size), s.tensor(smaller)


@case
def scatter(s):
    shape, dim, smaller, _ = indexed(s)
    shuffled = torch.tensor([s.random() for _ in range(math.prod(smaller))]).reshape(smaller).argsort(dim)
    return method("scatter"), torch.scatter, s.tensor(shape), dim, Input(shuffled), s.tensor(smaller)


# Linear algebra and losses


@case
def matmul(s):
    batch = s.shape(0, 2)[:2]
    m, k, n = (s.choice([0, 1, 1, 2, 3, 5, 9, 20, 37]) for _ in range(3))
    a = s.broadcastable(batch) + [m, k] if s.random() < 0.8 else [k]
    b = s.broadcastable(batch) + [k, n] if s.random() < 0.8 else [k]
    dtype = s.dtype(NUMBERS + WIDE * 2)
    return method("matmul"), torch.matmul, s.tensor(a, dtype), s.tensor(b, dtype)


def vectors(s):
    shape = s.shape(1, 1)
    return [s.tensor(shape), s.tensor(shape)]


methods("dot outer", vectors)


@case
def tensordot(s):
    shared = s.shape(0, 2)[:2]
    a, b = (s.tensor(shape, s.dtype(NUMBERS)) for shape in [s.shape(0, 1) + shared, shared + s.shape(0, 1)])
    return function("tensordot"), torch.tensordot, a, b, len(shared)


def invertible(s, batch, n):
    s.finite = True
    noise = torch.tensor([s.gauss(0, 1) for _ in range(math.prod(batch) * n * n)]).reshape(batch + [n, n])
    rows = s.sample(range(n), n)
    return Input((noise + (2 * n + 3) * torch.eye(n))[..., rows, :].to(s.dtype(WIDE)), needs_grad=True)


@case
def solve(s):
    batch, n = s.shape(0, 1), s.randint(0, 12)
    b = s.choice([[n], batch + [n], s.broadcastable(batch) + [n, s.randint(0, 3)]])
    return method("solve"), torch.linalg.solve, invertible(s, batch, n), s.tensor(b, s.dtype(WIDE))


@case
def inv(s):
    return method("inv"), torch.linalg.inv, invertible(s, s.shape(0, 1), s.randint(0, 12))


@case
def cross_entropy(s):
    shape, dtype = s.shape(1, 3, empty=False), s.dtype(FLOATS)
    classes = shape[min(1, len(shape) - 1)]
    ignored = s.choice([0, 0, 0.3])
    labels = s.tensor(shape[:1] + shape[2:] if shape[1:] else [], torch.int64, lambda: -100 if s.random() < ignored else s.randrange(classes))
    if s.random() < 0.25:
        labels = s.tensor(shape, dtype, s.random)
    return function("crossEntropy"), F.cross_entropy, s.tensor(shape, dtype), labels


@case
def mse_loss(s):
    shape = s.shape()
    return function("mseLoss"), F.mse_loss, s.tensor(shape, s.dtype(FLOATS)), s.tensor(shape, s.dtype(FLOATS))


@case
def one_hot(s):
    return function("oneHot"), F.one_hot, s.index(s.shape(), 5), s.randint(4, 7)


# Creation


@case
def constants(s):
    name, shape, dtype = s.choice(["zeros", "ones", "full"]), s.shape(), s.choice([[], [s.dtype()]])
    value = [s.choice([2.0, 1]) if dtype else 2.0] * (name == "full")
    theirs = lambda: getattr(torch, name)(shape, *value, dtype=dtype[0] if dtype else None)
    return lambda api: getattr(api, name)(*value, *dtype, *shape), theirs


@case
def full(s):
    value, dtype = s.choice([(2**53 + 1, torch.int64), (0.5, s.dtype(FLOATS))])
    return lambda api: api.full(value, dtype, 2), lambda: torch.full([2], value, dtype=dtype)


@case
def constants_like(s):
    name, rest = s.choice([("zerosLike", []), ("onesLike", []), ("fullLike", [3])])
    return function(name), getattr(torch, snake(name)), s.tensor(), *rest


@case
def ranges(s):
    a, b, n = s.randint(-9, 9), s.randint(0, 9), s.randint(0, 12)
    name, *arguments = s.choice(
        [("arange", b), ("arange", a, b), ("arange", a, b, s.randint(-3, 3)), ("arange", a / 4, b / 2, s.choice([0.3, -0.25]))]
        + [("linspace", a / 3, b / 7, n), ("eye", n), ("eye", n, b)]
    )
    return function(name), getattr(torch, name), *arguments


@case
def undefined_elements(s):
    """Their values are checked where random numbers are."""
    x, dtype = s.tensor(dtype=s.dtype(FLOATS), grad=False), s.dtype(FLOATS)
    shape, name = s.shape(), s.choice(["empty", "rand", "randu", "randn"])
    if name != "randu" and s.random() < 0.4:
        return lambda api, x: getattr(api, name + "Like")(x).zero_(), torch.zeros_like, x
    given = s.choice([[], [dtype]])
    return lambda api: getattr(api, name)(*given, *shape).zero_(), lambda: torch.zeros(shape, dtype=dtype if given else None)
