"""Whether the limit on typical error blames a right kernel: many styles, sizes, fills and seeds.

Each case goes to that limit alone, even where the worst case would have made it needless. To show
that the limit can fail, each set of inputs is also given to a kernel that is slightly wrong.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import valfw
from benchmarks.drive import share
from benchmarks.kernels.correct import more_sums, sums
from valfw.bounds.precision import Precision
from valfw.compare.reference_result import ReferenceResult
from valfw.compare.typical import TypicalError
from valfw.model.declared import Declared
from valfw.operators.registry import find_operator
from valfw.tensors.dtypes import BY_NAME, Array

DOTS = {
    "sequential": sums.in_sequence,
    "fused": sums.with_fma,
    "pairwise": sums.in_pairs,
    "blocked": sums.in_blocks,
    "Kahan": more_sums.compensated,
    "truncating": more_sums.truncating,
    "matrix unit": more_sums.matrix_unit,
}
FILLS = {
    "uniform": lambda rng, shape: rng.uniform(-2, 2, shape),
    "positive": lambda rng, shape: rng.uniform(0.25, 1, shape),
    "from zero": lambda rng, shape: rng.uniform(0, 1, shape),
    "normal": lambda rng, shape: rng.normal(0, 1, shape),
    "mean 1": lambda rng, shape: rng.normal(1, 1, shape),
    "small": lambda rng, shape: rng.normal(0, 0.02, shape),
}
# The dtype, and what the kernel declares. A fast 16-bit kernel rounds each step, like eager code.
MODES = [
    ("f32", "strict"),
    ("f32", "fast"),
    *itertools.product(("f16", "bf16"), ("strict", "fast")),
]
ROWS, LENGTHS = (1, 2, 5, 16, 40), (3, 32, 67, 256, 1000, 4096)


@valfw.operator("typical_rms_norm")
def rms_norm(x, weight):
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 1e-6) * weight


@valfw.operator("typical_attention")
def attention(q, k, v):
    scores = q @ k.T / np.sqrt(q.shape[-1])
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True) @ v


@valfw.operator("typical_linear_relu")
def linear_relu(x, weight, bias):
    return np.maximum(x @ weight + bias, 0)


class Style(NamedTuple):
    """Its methods are the kernels. They take and give float32."""

    dot: Callable[[Array, Array], Array]
    # What becomes of an intermediate value.
    kept: Callable[[Array], Array]

    def total(self, x):
        return self.dot(x, np.ones(x.shape[-1], x.dtype))[..., None]

    def reduce_sum(self, x):
        return self.total(x)[..., 0]

    def matmul(self, a, b):
        return self.dot(a[:, None, :], b.T[None])

    def linear_relu(self, x, weight, bias):
        return np.maximum(self.kept(self.matmul(x, weight)) + bias, 0)

    def softmax(self, x):
        powers = self.kept(np.exp(self.kept(x - x.max(-1, keepdims=True))))
        return powers / self.kept(self.total(powers))

    def rms_norm(self, x, weight):
        scale = self.kept(1 / np.sqrt(self.dot(x, x)[..., None] / x.shape[-1] + 1e-6))
        return x * self.kept(weight * scale)

    def layer_norm(self, x, weight, bias):
        centred = self.kept(x - self.kept(self.total(x) / x.shape[-1]))
        scale = self.kept(1 / np.sqrt(self.dot(centred, centred)[..., None] / x.shape[-1] + 1e-5))
        return self.kept(self.kept(centred * scale) * weight) + bias

    def attention(self, q, k, v):
        """It divides last, as flash attention does."""
        scores = self.kept(self.kept(self.matmul(q, k.T)) * q.shape[-1] ** -0.5)
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        return self.matmul(self.kept(powers), v) / self.total(powers)


# By kernel: the operator, its attributes, and the shapes for m rows and sums of n terms.
WORK: dict[str, tuple[str, dict[str, Any], Callable[[int, int], list[tuple[int, ...]]]]] = {
    "reduce_sum": ("reduce_sum", {"axes": (-1,), "keepdims": False}, lambda m, n: [(m, n)]),
    "matmul": ("matmul", {}, lambda m, n: [(m, n), (n, 6)]),
    "linear_relu": ("typical_linear_relu", {}, lambda m, n: [(m, n), (n, 6), (6,)]),
    "softmax": ("softmax", {"axis": -1}, lambda m, n: [(m, n)]),
    "rms_norm": ("typical_rms_norm", {}, lambda m, n: [(m, n), (n,)]),
    "layer_norm": ("layer_norm", {"epsilon": 1e-5}, lambda m, n: [(m, n), (n,), (n,)]),
    "attention": ("typical_attention", {}, lambda m, n: [(m, 12), (n // 2, 12), (n // 2, 8)]),
}


def trials(seed: int) -> Iterator[tuple[str, bool, bool]]:
    """For one set of inputs: each kernel's name, whether it is right, and whether it fails."""
    rng = np.random.default_rng(seed)
    work, fill = rng.choice([*WORK]), rng.choice([*FILLS])
    (name, declared), m, n = MODES[rng.integers(len(MODES))], rng.choice(ROWS), rng.choice(LENGTHS)
    operator, dtype = find_operator(WORK[work][0]), BY_NAME[name]
    arrays = [FILLS[fill](rng, shape).astype(dtype) for shape in WORK[work][2](m, n)]
    inputs = dict(zip(operator.signature.inputs, arrays, strict=True))
    reference = ReferenceResult(operator, inputs, WORK[work][1])
    precision = Precision.of([dtype], Declared(declared))
    spread, expected = (
        reference.spread({"out": dtype}, precision),
        reference.expected("out", dtype, "auto", precision),
    )

    def kept(x: Array) -> Array:
        return x.astype(dtype).astype(np.float32) if declared == "fast" else x

    def fails(result: Array) -> bool:
        return TypicalError(spread, "out", expected, result.astype(dtype)).finding() is not None

    case = f"{work} {m}x{n} {name} {declared} {fill}, seed {seed}"
    for style, dot in DOTS.items():
        result = getattr(Style(dot, kept), work)(*(array.astype(np.float32) for array in arrays))
        yield f"{style} {case}", True, fails(result)
    if seed % 10 == 0:
        yield (
            case,
            False,
            fails(result * (1.002 if name == "f32" else 1.02 if name == "f16" else 1.15)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30_000, help="each has 7 right kernels")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    counts = Counter[tuple[bool, bool]]()
    with np.errstate(all="ignore"):
        for seed in range(arguments.first, arguments.first + arguments.seeds):
            for name, right, failed in trials(seed):
                counts[right, failed] += 1
                if right and failed:
                    print("BLAMED", name, flush=True)
    for right, what in ((True, "right kernels blamed"), (False, "wrongly scaled results caught")):
        print(f"{what}: {share(counts[right, True], counts[right, True] + counts[right, False])}")


if __name__ == "__main__":
    main()
