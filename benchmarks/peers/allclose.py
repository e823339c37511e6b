"""The test that people write without valfw: random dense tensors, a formula and assert_allclose."""

import multiprocessing
import os
from collections.abc import Callable
from inspect import isclass
from typing import Any

import numpy as np

import valfw
from benchmarks.kernels import plain
from benchmarks.kernels.faults import Fault
from benchmarks.kernels.plain import Array
from benchmarks.peers import allclose_own
from valfw.tensors.dtypes import BY_NAME

# Relative and absolute. Integers must be equal.
TOLERANCES = {"f16": (1e-2, 1e-2), "bf16": (2e-2, 2e-2), "f32": (1e-4, 1e-4), "f64": (1e-7, 1e-9)}
SHAPES = [(1000,), (32, 64), (2, 3, 17, 19)]
ROWS = [(8, 10), (4, 1000), (2, 16, 768)]
IMAGE = (2, 8, 14, 14)
SAME = {"stride": (1, 1), "padding": (1, 1), "dilation": (1, 1), "groups": 1}

# By operator: the shapes of the inputs, and the attributes.
CASES: dict[str, list[tuple[list[tuple[int, ...]], dict[str, Any]]]] = {
    **{
        name: [([shape], {}) for shape in SHAPES]
        for name in ("exp", "log", "sqrt", "tanh", "sigmoid", "gelu")
    },
    **{
        name: [([shape, shape], {}) for shape in SHAPES] + [([(32, 64), (64,)], {})]
        for name in ("add", "mul")
    },
    "pow": [([shape, shape], {"scale": 1.0, "shift": 0.0}) for shape in SHAPES]
    + [([(32, 64), (1,)], {"scale": 2.0, "shift": 1.0})],
    "softmax": [([shape], {"axis": axis}) for shape in ROWS for axis in (-1, 0)],
    "argmax": [([shape], {"axis": axis}) for shape in ROWS for axis in (-1, 0)],
    "layer_norm": [([shape, shape[-1:], shape[-1:]], {"epsilon": 1e-5}) for shape in ROWS],
    "l2_normalize": [
        ([shape], {"axes": axes, "epsilon": 1e-4}) for shape in ROWS for axes in [(-1,), (0, 1)]
    ],
    "reduce_sum": [
        ([shape], {"axes": axes, "keepdims": keep})
        for shape in ROWS
        for axes, keep in [((-1,), False), ((0, 1), True)]
    ],
    "matmul": [
        ([(64, 64), (64, 64)], {}),
        ([(33, 100), (100, 17)], {}),
        ([(4, 16, 256), (4, 256, 32)], {}),
    ],
    "conv2d": [
        ([IMAGE, (16, 8, 3, 3), (16,)], SAME),
        ([IMAGE, (16, 8, 1, 1), (16,)], SAME | {"padding": (0, 0)}),
        ([IMAGE, (8, 4, 3, 3), (8,)], SAME | {"stride": (2, 2), "groups": 2}),
    ],
    "max_pool2d": [
        ([IMAGE], {"window": (2, 2), "stride": (2, 2), "padding": (0, 0)}),
        ([IMAGE], {"window": (3, 3), "stride": (2, 2), "padding": (1, 1)}),
    ],
    "transpose": [([(32, 64)], {"perm": (1, 0)}), ([(2, 3, 17, 19)], {"perm": (0, 2, 3, 1)})],
    "channel_shuffle": [([IMAGE], {"groups": 2}), ([(1, 12, 7, 9)], {"groups": 3})],
    "cast": [([(32, 64)], {"to": BY_NAME[to]}) for to in TOLERANCES],
    "quantize": [
        ([(32, 64)], {"scale": 0.02, "zero_point": zero, "to": BY_NAME[to]})
        for zero, to in [(0, "i8"), (128, "u8")]
    ],
    "crop_resize": [
        ([(2, 16, 20, 3), (5, 4), (5,)], {"crop_size": (7, 7), "method": m, "extrapolation": 0.0})
        for m in ("nearest", "bilinear")
    ],
}


def make_inputs(operator: str, shapes: list, dtype: np.dtype, rng: np.random.Generator) -> list:
    if dtype.kind in "iu":
        inputs = [rng.integers(0 if dtype.kind == "u" else -100, 100, shape) for shape in shapes]
    elif operator in ("log", "sqrt", "pow"):
        inputs = [rng.uniform(0.1, 3, shape) for shape in shapes]
    else:
        inputs = [rng.standard_normal(shape) for shape in shapes]
    inputs = [x.astype(dtype) for x in inputs]
    if operator == "crop_resize":
        boxes, index = rng.random(shapes[1], np.float32), rng.integers(0, 2, shapes[2], np.int32)
        inputs[1:] = boxes, index
    return inputs


def expect(operator: str, inputs: list[Array], attributes: dict[str, Any]) -> Array:
    """The float64 result, and so the output's shape and dtype."""
    formula = getattr(plain, operator)
    if operator in ("cast", "quantize", "crop_resize") or inputs[0].dtype.kind in "iu":
        return formula(*inputs, **attributes)
    return formula(*(x.astype(float) for x in inputs), **attributes)


def call(fault: Fault, backend: Any, bug: bool, tensors: list[Array], attributes: dict) -> Array:
    code, out = fault.twin(bug), tensors[-1]
    if fault.function:
        return code(*tensors[:-1], **attributes)
    if fault.opencl:
        buffers = [backend.upload(t.reshape(-1).view(np.uint8)) for t in tensors]
        pairs = zip(buffers, tensors, strict=True)
        code(
            backend,
            *(valfw.View(b, 0, t.shape, t.strides, t.dtype) for b, t in pairs),
            **attributes,
        )
        return np.frombuffer(backend.download(buffers[-1]), out.dtype).reshape(out.shape)
    if isclass(code):
        infos = [valfw.TensorInfo(t.shape, t.dtype) for t in tensors]
        code, attributes = code(*infos, **attributes), {}
        out = np.pad(out, [(0, 0)] * (out.ndim - 1) + [(0, infos[-1].padding)])[
            ..., : out.shape[-1]
        ]
    code(*tensors[:-1], out, **attributes)
    return out


def check(fault: Fault, bug: bool) -> None:
    """Raises, or dies, if the kernel is found wrong."""
    rng, operator, backend = np.random.default_rng(0), fault.operator, fault.backend(bug)
    backend.start()
    has_layouts = operator in ("conv2d", "max_pool2d", "channel_shuffle")
    layouts = fault.options.get("layouts", ["NCHW", "NHWC"]) if has_layouts else [None]
    for name in fault.options.get("dtypes", ["f32"]):
        for layout in layouts:
            for shapes, attributes in CASES[operator]:
                if layout:
                    attributes = attributes | {"layout": layout}
                inputs = make_inputs(operator, shapes, BY_NAME[name], rng)
                inputs[0] = plain.laid_out(inputs[0], layout).copy()
                wanted = np.asarray(expect(operator, inputs, attributes))
                rounded = wanted.dtype == float and operator != "cast"
                out = np.empty(wanted.shape, BY_NAME[name] if rounded else wanted.dtype)
                try:
                    got = call(fault, backend, bug, [*inputs, out], attributes)
                except valfw.Unsupported:
                    continue
                exact = wanted.dtype.kind in "iu" or operator == "cast"
                tolerance = (0, 0) if exact else TOLERANCES.get(name, TOLERANCES["f32"])
                np.testing.assert_allclose(got.astype(float), wanted.astype(float), *tolerance)


def check_own(fault: Fault, bug: bool) -> None:
    """The same for a user's operator, whose results may differ in dtype."""
    for got, wanted in allclose_own.trials(fault, bug):
        name = next(name for name, dtype in BY_NAME.items() if dtype == got.dtype)
        tolerance = TOLERANCES.get(name, (0, 0))
        np.testing.assert_allclose(got.astype(float), wanted.astype(float), *tolerance)


def fails(fault: Fault, bug: bool, test: Callable[[Fault, bool], None] | None = None) -> bool:
    def quietly() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        (test or (check if fault.operator in CASES else check_own))(fault, bug)

    # In a process of its own, as some kernels crash.
    child = multiprocessing.get_context("fork").Process(target=quietly)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode != 0
