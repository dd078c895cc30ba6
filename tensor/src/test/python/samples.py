"""Seeded random inputs that both libraries can build, with the same strides."""

import math
import random
from dataclasses import dataclass, field

import torch
from remote import DTYPES

ALL = list(DTYPES.values())
FLOATS = [dtype for dtype in ALL if dtype.is_floating_point]
NUMBERS = [dtype for dtype in ALL if dtype != torch.bool]
WIDE = [torch.float32, torch.float64]
SPECIAL = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.5]


@dataclass
class Input:
    """A dense tensor, and the views that lead from it to an op's input."""

    base: torch.Tensor
    views: list = field(default_factory=list)
    needs_grad: bool = False
    view_is_leaf: bool = False

    def build(self, base, ours):
        """Returns the input, and the tensor that collects its gradient."""
        mark = (lambda x: x.requiresGrad_()) if ours else (lambda x: x.requires_grad_())
        x = mark(base) if self.needs_grad and not self.view_is_leaf else base
        for view in self.views:
            x = view[0 if ours else 1](x)
        if self.needs_grad and self.view_is_leaf:
            base = x = mark(x)
        return x, base if self.needs_grad else None

    def __repr__(self):
        return f"{self.build(self.base.clone(), False)[0]!r} from {list(self.base.shape)}"


class Sampler(random.Random):
    def __init__(self, seed, round):
        super().__init__(seed)
        # Each dtype has its turn, whatever the seed.
        self.round = round
        self.finite = self.random() < 0.55

    def dtype(self, choices=ALL):
        return choices[self.round % len(choices)]

    def shape(self, least_rank=0, most_rank=4, empty=True):
        shape = [self.choice([1, 2, 3, 4, 5]) for _ in range(self.randint(least_rank, most_rank))]
        if shape and self.random() < 0.25:
            shape[self.randrange(len(shape))] = self.choice([8, 17, 33, 70])
        if shape and empty and self.random() < 0.1:
            shape[self.randrange(len(shape))] = 0
        return shape

    def broadcastable(self, shape):
        return [size if self.random() < 0.75 else 1 for size in shape[self.choice([0, 0, 0, 1, 9]) :]]

    def dim(self, shape):
        return self.randrange(-max(1, len(shape)), max(1, len(shape)))

    def dims(self, shape):
        rank = max(1, len(shape))
        return [dim - self.choice([0, rank]) for dim in self.sample(range(rank), self.randint(1, rank))]

    def flag(self):
        return self.random() < 0.5

    def number(self):
        return self.choice([self.randint(-3, 5), self.randint(0, 3), round(self.uniform(-3, 3), 1), 0.5, -0.5, 2.0])

    def value(self, dtype):
        if dtype == torch.bool:
            return self.flag()
        if dtype.is_floating_point:
            roll = self.random()
            if not self.finite and roll < 0.15:
                return self.choice(SPECIAL)
            return float(self.randint(-2, 2)) if roll > 0.9 else self.gauss(0, 1.5)
        info = torch.iinfo(dtype)
        if not self.finite and self.random() < 0.1:
            return self.choice([info.min, info.max, self.randint(info.min, info.max)])
        return self.randint(max(info.min, -6), 9)

    def tensor(self, shape=None, dtype=None, value=None, writable=False, grad=True):
        shape = self.shape() if shape is None else list(shape)
        dtype = dtype or self.dtype()
        views = []
        for _ in range(self.choice([0, 1, 1, 2]) if shape else 0):
            shape, view = self.view_to(shape, writable)
            views.insert(0, view)
        values = [value() if value else self.value(dtype) for _ in range(math.prod(shape))]
        base = torch.tensor(values, dtype=dtype).reshape(shape)
        return Input(base, views, grad and dtype.is_floating_point and self.random() < 0.85, self.random() < 0.2)

    def index(self, shape, size, negative=False):
        return self.tensor(shape, torch.int64, lambda: self.randrange(-size if negative else 0, max(1, size)))

    def mask(self, shape):
        return self.tensor(shape, torch.bool)

    def view_to(self, shape, writable):
        """A view, for both libraries, that gives this shape, and the shape that it starts from."""
        dim = self.randrange(len(shape))
        before = ":, " * dim
        match self.choice(["permute", "step", "reverse"] + ([] if writable else ["expand"])):
            case "permute":
                order = self.sample(range(len(shape)), len(shape))
                source = [shape[order.index(k)] for k in range(len(shape))]
                return source, (lambda x: x.permute(*order),) * 2
            case "step":
                step = self.choice([1, 2])
                source = shape[:dim] + [shape[dim] * step + 1] + shape[dim + 1 :]
                key = (slice(None),) * dim + (slice(1, None, step),)
                return source, (lambda x: x.get(f"{before}1::{step}"), lambda x: x[key])
            case "reverse":
                return shape, (lambda x: x.get(before + "::-1"), lambda x: x.flip(dim))
            case _:
                return shape[:dim] + [1] + shape[dim + 1 :], (lambda x: x.expand(*shape),) * 2
