"""What a careful user without valfw feeds to kernels of their own operators.

A few random, valid, dense inputs of ordinary sizes, with each option both on and off.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.kernels.faults import Fault
from benchmarks.kernels.faults.own.operators import REFERENCES
from benchmarks.kernels.plain import Array
from valfw.tensors.dtypes import BY_NAME

# The positions of the inputs that are updated in place.
UPDATED = {"kv_store": (2, 3), "fused_add_norm": (0, 1), "adamw_step": (0, 2, 3)}
INTEGER = ("int8_gemm", "pack_codes")
F32_RESULTS = ("moe_route", "token_loss")


class Cases:
    """Each operator's method yields inputs and attributes. Defaults are left out."""

    def __init__(self, dtype: np.dtype) -> None:
        self.rng, self.dtype = np.random.default_rng(0), dtype

    def data(self, *shape: int) -> Array:
        if self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype if self.dtype.itemsize == 1 else np.int8)
            return self.rng.integers(limits.min, limits.max, shape, self.dtype, endpoint=True)
        return self.rng.standard_normal(shape).astype(self.dtype)

    def integers(self, low: int, high: int, *shape: int) -> Array:
        return self.rng.integers(low, high, shape, np.int32)

    def offsets(self, count: int, longest: int) -> Array:
        return np.cumsum([0, *self.integers(1, longest + 1, count)], dtype=np.int32)

    def paged_gqa(self):
        for heads, groups, pages, options in [
            (8, 8, 4, {}),
            (8, 2, 64, {}),
            (8, 2, 16, {"window": 64}),
            (4, 1, 16, {"softcap": 30.0}),
        ]:
            caches = [self.data(128, 16, groups, 64) for _ in "kv"]
            table, lengths = self.integers(0, 128, 4, pages), self.integers(1, 16 * pages + 1, 4)
            yield [self.data(4, heads, 64), *caches, table, lengths], options

    def kv_store(self):
        for tokens, heads, dim, padding in [(1, 8, 64, 0), (42, 8, 128, 0), (64, 2, 64, 5)]:
            slots = self.rng.permutation(32 * 16)[:tokens]
            slots[tokens - padding :] = -1
            new = [self.data(tokens, heads, dim) for _ in "kv"]
            yield [*new, *(self.data(32, 16, heads, dim) for _ in "kv"), slots], {}

    def rotary(self):
        for tokens, heads, dim, pairs in [(16, 8, 64, 32), (100, 32, 128, 64), (7, 4, 64, 16)]:
            angles = np.arange(2048)[:, None] * 10000 ** (-np.arange(pairs) / pairs)
            tables = [f(angles).astype(self.dtype) for f in (np.cos, np.sin)]
            for interleaved in (False, True):
                x, positions = self.data(tokens, heads, dim), self.integers(0, 2048, tokens)
                yield [x, *tables, positions], {"interleaved": interleaved}

    def fused_add_norm(self):
        for tokens, width in [(1, 768), (7, 1000), (32, 4096)]:
            for offset in (0.0, 1.0):
                rows = [self.data(tokens, width) for _ in range(2)]
                yield [*rows, self.data(width)], {"weight_offset": offset}

    def moe_route(self):
        for tokens, experts, k in [(1, 8, 2), (33, 16, 1), (128, 64, 6)]:
            for renormalize in (False, True):
                yield [self.data(tokens, experts)], {"k": k, "renormalize": renormalize}

    def prefix_sum(self):
        for shape in [(8, 10, 1), (4, 1000, 1), (2, 64, 16)]:
            for options in ({}, {"exclusive": True}, {"reverse": True}):
                yield [self.data(*shape)], options

    def segment_reduce(self):
        for count, longest, width in [(4, 10, 8), (32, 100, 64)]:
            for reduction in ("sum", "mean", "max"):
                offsets = self.offsets(count, longest)
                yield [self.data(offsets[-1], width), offsets], {"reduction": reduction}

    def embedding_bag(self):
        for rows, width, count in [(10, 4, 4), (1000, 64, 32)]:
            for weighted, options in [
                (False, {}),
                (True, {}),
                (False, {"mean": True}),
                (False, {"mean": True, "padding_index": 0}),
            ]:
                offsets = self.offsets(count, 20)
                indices = self.integers(0, rows, offsets[-1])
                weights = self.data(offsets[-1]) if weighted else None
                yield [self.data(rows, width), indices, offsets, weights], options

    def token_loss(self):
        for rows, classes in [(8, 10), (32, 1000), (8, 32000)]:
            for options in ({}, {"mean": True}, {"smoothing": 0.1}):
                target = self.rng.integers(0, classes, rows)
                target[::5] = -100
                yield [self.data(rows, classes), target], options

    def adamw_step(self):
        for size in (1000, 4096, 256 * 256):
            for options in ({"step": 1}, {"step": 100, "decay": 0.1}, {"grad_scale": 1024.0}):
                m, v = self.rng.standard_normal(size, np.float32), self.rng.random(size, np.float32)
                yield [self.data(size), self.data(size), m, v], options

    def int8_gemm(self):
        for m, k, n in [(1, 256, 64), (64, 64, 64), (33, 100, 17)]:
            for biased, options in [
                (False, {}),
                (True, {"a_zero": 7, "out_zero": -10}),
                (True, {"relu": True}),
            ]:
                bias = self.integers(-1000, 1000, n) if biased else None
                multiplier = self.integers(2**10, 2**14, n)
                yield [self.data(m, k), self.data(k, n), multiplier, bias], options

    def pack_codes(self):
        for shape in [(4, 64), (3, 37), (16, 1024)]:
            for bits in (1, 2, 4):
                for high_first in (False, True):
                    yield [self.data(*shape)], {"bits": bits, "high_first": high_first}

    def depthwise_conv(self):
        for channels, size, taps, biased, options in [
            (8, 14, 3, True, {}),
            (32, 28, 3, True, {"stride": 2, "relu6": True}),
            (24, 15, 5, False, {"pad": 2}),
            (16, 14, 3, True, {"pad": 2, "dilation": 2}),
        ]:
            x, weight = self.data(2, channels, size, size), self.data(taps, taps, channels)
            yield [x, weight, self.data(channels) if biased else None], options


def results(fault: Fault, bug: bool, inputs: list, options: dict[str, Any]) -> list[tuple]:
    """The kernel's and the reference's version of each output and each updated input."""
    reference, options = REFERENCES[fault.operator], dict(options)
    layout = options.pop("layout", None)
    attributes = (reference.__kwdefaults__ or {}) | options
    wide = [x if x is None or x.dtype.kind in "iu" else x.astype(float) for x in inputs]
    returned = reference(*wide, **attributes)
    returned = () if returned is None else returned if type(returned) is tuple else (returned,)
    wanted = [np.asarray(result) for result in returned]
    if layout:
        attributes["layout"] = layout
    if layout == "NHWC":
        inputs = [inputs[0].transpose(0, 2, 3, 1).copy(), *inputs[1:]]
        wanted = [wanted[0].transpose(0, 2, 3, 1)]
    floats = np.float32 if fault.operator in F32_RESULTS else inputs[0].dtype
    # Zeros, where a user might write `empty`, so that the benchmark's count is repeatable.
    outputs = [np.zeros(w.shape, floats if w.dtype == float else w.dtype) for w in wanted]
    fault.twin(bug)(*inputs, *outputs, **attributes)
    updated = [(inputs[i], wide[i]) for i in UPDATED.get(fault.operator, ())]
    return [*zip(outputs, wanted, strict=True), *updated]


def trials(fault: Fault, bug: bool) -> Iterator[tuple[Array, Array]]:
    has_layouts = fault.operator == "depthwise_conv"
    layouts = fault.options.get("layouts", ["NCHW", "NHWC"]) if has_layouts else [None]
    for name in fault.options.get("dtypes", ["i8" if fault.operator in INTEGER else "f32"]):
        for layout in layouts:
            for inputs, options in getattr(Cases(BY_NAME[name]), fault.operator)():
                yield from results(fault, bug, inputs, options | {"layout": layout})
