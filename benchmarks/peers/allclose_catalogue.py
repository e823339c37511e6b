"""What a careful author without valfw feeds to the kernels of benchmarks/kernels/faults/catalogue.

A few random, valid, dense inputs of ordinary sizes, with the common options on and off.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.kernels.faults import Fault
from benchmarks.kernels.plain import Array
from benchmarks.peers.allclose import IMAGE, ROWS, SHAPES, TOLERANCES
from valfw.operators.registry import find_operator
from valfw.tensors.dtypes import BY_NAME, is_float
from valfw.tensors.packing import packed
from valfw.tensors.quant import Quant, dequantised, quantised

# Elementwise operators of one or two inputs, where they have attributes.
OPTIONS = {
    "leaky_relu": [{}, {"alpha": 0.2}],
    "clamp": [{"low": -1.0, "high": 1.0}, {"low": 0.0, "high": 6.0}, {"low": None, "high": 1.0}],
    "elu": [{}, {"alpha": 0.5}],
    "softplus": [{}, {"beta": 2.0}],
    "compare": [{"relation": r} for r in ("lt", "le", "gt", "ge", "eq", "ne")],
}
BINARY = ("add", "sub", "div", "minimum", "maximum", "compare")
# These run on the shapes of ROWS.
ALONG_AXES = {
    **{
        name: [{"axes": (-1,)}, {"axes": (0, 1), "keepdims": True}]
        for name in ("reduce_max", "reduce_min", "reduce_mean")
    },
    **{name: [{}, {"axis": 0}] for name in ("argmin", "log_softmax")},
    "cumsum": [{}, {"axis": 0}, {"exclusive": True}, {"reverse": True}],
    "topk": [{"k": 1}, {"k": 5}, {"k": 5, "largest": False}],
    "slice": [{"slices": s} for s in [((1, 7, 1),), ((0, 2, 1), (0, 9, 2)), ((8, 2, -1),)]],
    "pad": [{"padding": ((1, 1), (2, 3)), "mode": m} for m in ("constant", "edge", "reflect")],
}
ON_IMAGES = {
    "avg_pool2d": [
        {"window": (2, 2), "stride": (2, 2)},
        {"window": (3, 3), "stride": (2, 2), "padding": (1, 1), "count_include_pad": False},
        {"window": (3, 3), "stride": (2, 2), "ceil_mode": True},
    ],
    "resize": [
        {"size": size, **options}
        for size in [(28, 28), (9, 10)]
        for options in ({}, {"coordinates": "align_corners"}, {"mode": "nearest"})
    ],
}
WITH_LAYOUTS = (*ON_IMAGES, "conv2d", "conv_transpose2d", "group_norm", "batch_norm")
# The positions of the inputs that are updated in place.
UPDATED = {"add_rms_norm": (0, 1), "cache_write": (2, 3)}
FOUR_BITS = (BY_NAME["u4"], BY_NAME["i4"], BY_NAME["f4e2m1"])
F16, F32, FP8 = BY_NAME["f16"], BY_NAME["f32"], BY_NAME["f8e4m3"]
ONE_FP8_STEP = {"f8e4m3": (0.125, 2e-3), "f8e5m2": (0.25, 2e-5)}
# M, K and N.
PRODUCTS = [(1, 256, 64), (64, 128, 64), (33, 512, 17)]


class Cases:
    """Yields inputs and attributes. Defaults are left out."""

    def __init__(self, dtype: np.dtype) -> None:
        self.rng, self.dtype = np.random.default_rng(0), dtype

    def of(self, operator: str) -> Iterator[tuple[list, dict[str, Any]]]:
        if hasattr(self, operator):
            yield from getattr(self, operator)()
        elif operator in ON_IMAGES:
            yield from (([self.data(*IMAGE)], options) for options in ON_IMAGES[operator])
        elif operator in ALONG_AXES:
            yield from (
                ([self.data(*s)], options) for s in ROWS for options in ALONG_AXES[operator]
            )
        else:
            shapes = [[shape] for shape in SHAPES]
            if operator in BINARY:
                shapes = [*(pair * 2 for pair in shapes), [(32, 64), (64,)], [(32, 64), (1,)]]
            for inputs in shapes:
                for options in OPTIONS.get(operator, [{}]):
                    yield [self.data(*shape) for shape in inputs], options

    def data(self, *shape: int, dtype: np.dtype | None = None) -> Array:
        dtype = self.dtype if dtype is None else dtype
        if dtype.kind in "iu":
            return self.rng.integers(0 if dtype.kind == "u" else -100, 100, shape, dtype)
        return self.rng.standard_normal(shape).astype(dtype)

    def positive(self, *shape: int, dtype: np.dtype = F32) -> Array:
        return self.rng.uniform(0.1, 1, shape).astype(dtype)

    def offsets(self, count: int, longest: int) -> Array:
        return np.cumsum([0, *self.rng.integers(1, longest + 1, count)], dtype=np.int32)

    def rsqrt(self):
        return (([self.positive(*shape, dtype=self.dtype)], {}) for shape in SHAPES)

    def where(self):
        for shape, of_condition in [*zip(SHAPES, SHAPES, strict=True), ((32, 64), (64,))]:
            yield [self.rng.random(of_condition) < 0.5, self.data(*shape), self.data(*shape)], {}

    def rms_norm(self, inputs=1):
        for tokens, width in [(1, 768), (7, 1000), (32, 4096)]:
            for offset in (0.0, 1.0):
                rows = [self.data(tokens, width) for _ in range(inputs)]
                yield [*rows, self.data(width)], {"weight_offset": offset}

    def add_rms_norm(self):
        return self.rms_norm(inputs=2)

    def group_norm(self):
        for groups in (1, 2, 8):
            yield [self.data(*IMAGE), self.data(8), self.data(8)], {"groups": groups}

    def batch_norm(self):
        for statistics in ([self.data(8), self.positive(8)], [None, None]):
            yield [self.data(*IMAGE), *statistics, self.data(8), self.data(8)], {}

    def concat(self):
        for shape in ROWS:
            yield [self.data(*shape), self.data(*shape), None], {"axis": 0}
            yield [self.data(*shape) for _ in "abc"], {}

    def gather(self):
        for shape in ROWS:
            for axis in (0, -1):
                yield [self.data(*shape), self.rng.integers(0, shape[axis], 20)], {"axis": axis}

    def scatter_add(self):
        for shape in ROWS:
            for axis in (0, -1):
                indices = self.rng.integers(0, shape[axis], shape)
                yield [self.data(*shape), indices, self.data(*shape)], {"axis": axis}

    def conv2d(self):
        for weight, options in [
            ((16, 8, 3, 3), {"padding": (1, 1)}),
            ((16, 8, 1, 1), {}),
            ((16, 4, 3, 3), {"stride": (2, 2), "groups": 2}),
        ]:
            yield [self.data(*IMAGE), self.data(*weight), self.data(16)], options

    def conv_transpose2d(self):
        doubling = {"stride": (2, 2), "padding": (1, 1), "output_padding": (1, 1)}
        for options in ({}, doubling, {"groups": 2}):
            bias = self.data(4 * options.get("groups", 1))
            yield [self.data(*IMAGE), self.data(8, 4, 3, 3), bias], options

    def linear(self):
        for m, k, n in PRODUCTS:
            for bias in (None, self.data(n)):
                yield [self.data(m, k), self.data(n, k), bias], {}

    def grouped_matmul(self):
        for groups, longest in [(4, 16), (8, 100)]:
            offsets = self.offsets(groups, longest)
            yield [self.data(offsets[-1], 64), self.data(groups, 64, 32), offsets], {}

    def attention(self):
        for heads, length in [(8, 64), (2, 200), (1, 128)]:
            inputs = [self.data(2, count, length, 64) for count in (8, heads, heads)]
            yield [*inputs, self.rng.random((2, 1, length, length)) < 0.8], {}
            for options in ({}, {"causal": True}, {"window": (32, 0)}, {"softcap": 30.0}):
                yield [*inputs, None], options

    def varlen_attention(self):
        for heads, causal in [(8, False), (2, True)]:
            offsets = self.offsets(4, 100)
            inputs = [self.data(offsets[-1], count, 64) for count in (8, heads, heads)]
            yield [*inputs, offsets, offsets], {"causal": causal}

    def paged_attention(self):
        for heads, pages, options in [(8, 4, {}), (2, 64, {}), (2, 16, {"window_left": 64})]:
            caches = [self.data(128, 16, heads, 64) for _ in "kv"]
            table = self.rng.integers(0, 128, (4, pages))
            lengths = self.rng.integers(1, 16 * pages + 1, 4)
            yield [self.data(4, 8, 64), *caches, table, lengths], options

    def cache_write(self):
        for tokens, heads, dim, padding in [(1, 8, 64, 0), (42, 8, 128, 0), (64, 2, 64, 5)]:
            slots = self.rng.permutation(32 * 16)[:tokens]
            slots[tokens - padding :] = -1
            new = [self.data(tokens, heads, dim) for _ in "kv"]
            yield [*new, *(self.data(32, 16, heads, dim) for _ in "kv"), slots], {}

    def rope(self):
        for pairs, positions in [(32, None), (16, self.rng.integers(0, 512, (2, 50)))]:
            angles = np.arange(512)[:, None] * 10000 ** (-np.arange(pairs) / pairs)
            tables = [f(angles).astype(self.dtype) for f in (np.cos, np.sin)]
            for interleaved in (False, True):
                yield [self.data(2, 8, 50, 64), *tables, positions], {"interleaved": interleaved}

    def gated_activation(self):
        for tokens, width in [(1, 768), (7, 1000), (32, 4096)]:
            for options in ({}, {"activation": "gelu"}, {"gate": "second"}):
                yield [self.data(tokens, 2 * width)], options

    def cross_entropy(self):
        for rows, classes in [(8, 10), (32, 1000), (8, 32000)]:
            for options in ({}, {"reduction": "none"}, {"label_smoothing": 0.1}):
                target = self.rng.integers(0, classes, rows)
                target[::5] = -100
                yield [self.data(rows, classes), target], options

    def scaled_matmul(self):
        for m, k, n in PRODUCTS:
            for a_block, b_block, a_scale, b_scale in [
                ((0, 0), (0, 0), (1, 1), (1, 1)),
                ((1, 0), (0, 1), (m, 1), (1, n)),
                ((1, 128), (128, 128), (m, k // 128), (k // 128, 1)),
            ]:
                scales = [self.positive(*shape) / 4 for shape in (a_scale, b_scale)]
                inputs = [self.data(m, k), self.data(k, n), *scales, self.data(n, dtype=F16)]
                yield inputs, {"a_block": a_block, "b_block": b_block, "to": F16}

    def int4_matmul(self):
        for m, k, n in PRODUCTS:
            for size in (32, 128):
                shapes = (n, k), (n, k // size)
                weight, zeros = (self.rng.integers(0, 16, s).astype(FOUR_BITS[0]) for s in shapes)
                scale = self.positive(*zeros.shape, dtype=self.dtype)
                for zero_point in (None, zeros):
                    yield [self.data(m, k), weight, scale, zero_point, None], {"group_size": size}

    def block_scaled_matmul(self):
        for m, k, n in PRODUCTS:
            for size, kind, overall in [(32, BY_NAME["f8e8m0"], None), (16, FP8, self.positive(1))]:
                scales = [self.positive(rows, k // size, dtype=kind) for rows in (m, n)]
                inputs = [self.data(m, k), self.data(n, k), *scales, overall]
                yield inputs, {"block_size": size, "scale_type": kind, "to": F16}

    def dequantize(self):
        for block, scales in [((0, 0), (1, 1)), ((1, 0), (32, 1)), ((1, 32), (32, 8))]:
            yield [self.data(32, 256), self.positive(*scales), None], {"block": block}

    def dynamic_quantize(self):
        for block in [(0, 0), (1, 0), (1, 128)]:
            for to in ("i8", "u8", "f8e4m3"):
                yield [self.data(32, 256)], {"block": block, "to": BY_NAME[to]}


def calibrate(x: Array, dtype: np.dtype) -> Quant:
    """From the range of x and of 0, as an observer of activations does."""
    low, high = min(x.min(), 0), max(x.max(), 0)
    scale = float(high - low) / 255
    return Quant(scale, np.iinfo(dtype).min - round(low / scale))


def quantise(operator: str, inputs: list, dtype: np.dtype) -> tuple[list, list, dict[str, Quant]]:
    """The integers, the numbers that they stand for, and the keyword `quant`."""
    names = "abc" if operator in (*BINARY, "concat") else ("x", "weight", "bias")
    codes, numbers, quant = [None] * len(inputs), [None] * len(inputs), {}
    for i, (name, x) in enumerate(zip(names, inputs, strict=False)):
        if x is None:
            continue
        quant[name] = calibrate(x, dtype)
        if name == "weight" and dtype == np.int8 and operator != "conv_transpose2d":
            # Symmetric, and by output channel, which is the first axis.
            scales = np.abs(x).reshape(len(x), -1).max(1) / 127
            quant[name] = Quant(scales, np.zeros(len(x), int), 0)
        if name == "bias":
            scale, zero_point, axis = quant["weight"]
            quant[name] = Quant(scale * quant["x"].scale, 0 * zero_point, axis)
        codes[i] = quantised(x, quant[name], BY_NAME["i32"] if name == "bias" else dtype)
        numbers[i] = dequantised(codes[i], quant[name])
    return codes, numbers, quant


def result_dtypes(operator: str, wanted: list[Array], dtype: np.dtype, to: Any) -> list[np.dtype]:
    if operator == "dynamic_quantize":
        return [to, F32, to]
    return [(dtype if to is None else to) if w.dtype == float else w.dtype for w in wanted]


def assert_close(got: Array, wanted: Array, slack: int) -> None:
    """`slack` is how many steps apart integers may be. fp8 may always be one apart."""
    name = next(name for name, dtype in BY_NAME.items() if dtype == got.dtype)
    tolerance = (TOLERANCES | ONE_FP8_STEP).get(name, (0, slack))
    np.testing.assert_allclose(got.astype(float), wanted.astype(float), *tolerance)


def check_case(fault: Fault, bug: bool, name: str, inputs: list, options: dict[str, Any]) -> None:
    operator, dtype = fault.operator, BY_NAME[name.removeprefix("q")]
    reference = find_operator(operator).reference.function
    attributes, numbers, quant = (reference.__kwdefaults__ or {}) | options, inputs, {}
    layout = attributes.pop("layout", None)
    if name.startswith("q"):
        inputs, numbers, quant = quantise(operator, inputs, dtype)
    wide = [x.astype(float) if x is not None and is_float(x.dtype) else x for x in numbers]
    returned = reference(*wide, **attributes)
    returned = () if returned is None else returned if type(returned) is tuple else (returned,)
    wanted = [np.asarray(result) for result in returned]
    if quant:
        attributes["quant"] = quant | {"out": calibrate(wanted[0], dtype)}
        wanted = [quantised(wanted[0], attributes["quant"]["out"], dtype)]
    if layout:
        attributes["layout"] = layout
    if layout == "NHWC":
        inputs = [inputs[0].transpose(0, 2, 3, 1).copy(), *inputs[1:]]
        wanted = [wanted[0].transpose(0, 2, 3, 1)]
    inputs = [packed(x) if x is not None and x.dtype in FOUR_BITS else x for x in inputs]
    dtypes = result_dtypes(operator, wanted, dtype, attributes.get("to"))
    # Zeros, where a user might write `empty`, so that the benchmark's count is repeatable.
    outputs = [np.zeros(w.shape, d) for w, d in zip(wanted, dtypes, strict=True)]
    fault.twin(bug)(*inputs, *outputs, **attributes)
    if operator == "topk":  # ties may come in any order, so the indices are judged by their values
        outputs[1], wanted[1] = np.take_along_axis(inputs[0], outputs[1], -1), wanted[0]
    updated = [(inputs[i], wide[i]) for i in UPDATED.get(operator, ())]
    for got, right in [*zip(outputs, wanted, strict=True), *updated]:
        assert_close(got, right, slack=1 if quant or operator == "dynamic_quantize" else 0)


def check(fault: Fault, bug: bool) -> None:
    """Raises, or dies, if the kernel is found wrong."""
    signature = find_operator(fault.operator).signature
    taken = signature.specs[signature.lead].dtypes or ("f32",)
    names = fault.options.get("dtypes") or [name for name in taken if name in TOLERANCES] or taken
    for name in next(iter(names.values())) if isinstance(names, dict) else names:
        for layout in ("NCHW", "NHWC") if fault.operator in WITH_LAYOUTS else [None]:
            cases = Cases(F32 if name.startswith("q") else BY_NAME[name])
            for inputs, options in cases.of(fault.operator):
                check_case(fault, bug, name, inputs, options | {"layout": layout})
