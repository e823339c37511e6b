"""Maths functions, activations and arithmetic."""

from collections.abc import Callable
from typing import Any

import numpy as np

from valfw.errors import Unsupported
from valfw.kernels.onnxruntime.adapter import (
    FLOATS,
    NUMBERS,
    UP_TO_F32,
    WITHOUT_16_BIT_INTEGERS,
    backend,
)
from valfw.kernels.onnxruntime.quantised import BYTES, Quants, operand, scaling
from valfw.kernels.onnxruntime.session import CONTRIB, run
from valfw.tensors.dtypes import Array

_RELATIONS = {
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
}


def _plain(op: str, **attributes: Any) -> Callable[..., None]:
    return lambda *tensors: run(op, tensors[:-1], tensors[-1], **attributes)


def _arithmetic(op: str) -> Callable[..., None]:
    def kernel(a: Array, b: Array, out: Array, *, quant: Quants) -> None:
        if quant:
            operands = [*operand(a, quant["a"]), *operand(b, quant["b"])]
            run(f"{CONTRIB}.QLinear{op}", [*operands, *scaling(out, quant["out"])], out)
        else:
            run(op, [a, b], out)

    return kernel


def _activate(op: str, x: Array, out: Array, quant: Quants, **attributes: Any) -> None:
    if quant:
        inputs = [*operand(x, quant["x"]), *scaling(out, quant["out"])]
        run(f"{CONTRIB}.QLinear{op}", inputs, out, **attributes)
    else:
        run(op, [x], out, **attributes)


for _op in ("Add", "Mul"):
    backend.kernel(_op.lower(), dtypes=[*NUMBERS, *BYTES])(_arithmetic(_op))
for _op in ("Exp", "Log", "Sqrt", "Sin", "Cos", "Tanh", "Floor", "Round", "Div"):
    backend.kernel(_op.lower(), dtypes=FLOATS)(_plain(_op))
for _op in ("Abs", "Sub"):
    backend.kernel(_op.lower(), dtypes=NUMBERS)(_plain(_op))
for _op in ("Erf", "Gelu"):
    backend.kernel(_op.lower(), dtypes=UP_TO_F32)(_plain(_op))
backend.kernel("neg", dtypes=[*FLOATS, "i8", "i16", "i32", "i64"])(_plain("Neg"))
backend.kernel("relu", dtypes=[*FLOATS, "i8", "i32"])(_plain("Relu"))
backend.kernel("gelu_tanh", dtypes=UP_TO_F32)(_plain("Gelu", approximate="tanh"))
backend.kernel("hard_swish", dtypes=UP_TO_F32)(_plain("HardSwish"))
# The kernel into which ONNX Runtime fuses x * sigmoid(x).
backend.kernel("silu", dtypes=UP_TO_F32)(_plain(f"{CONTRIB}.QuickGelu", alpha=1.0))
backend.kernel("minimum", dtypes=WITHOUT_16_BIT_INTEGERS)(_plain("Min"))
backend.kernel("maximum", dtypes=WITHOUT_16_BIT_INTEGERS)(_plain("Max"))
backend.kernel("where", dtypes={"a": [*FLOATS, "i8", "i32", "i64", "u8", "u32"]})(_plain("Where"))


@backend.kernel("sigmoid", dtypes=[*FLOATS, *BYTES])
def sigmoid(x: Array, out: Array, *, quant: Quants) -> None:
    _activate("Sigmoid", x, out, quant)


@backend.kernel("leaky_relu", dtypes=[*UP_TO_F32, *BYTES])
def leaky_relu(x: Array, out: Array, *, alpha: float, quant: Quants) -> None:
    _activate("LeakyRelu", x, out, quant, alpha=float(alpha))


@backend.kernel("elu", dtypes=UP_TO_F32)
def elu(x: Array, out: Array, *, alpha: float) -> None:
    run("Elu", [x], out, alpha=float(alpha))


# Softplus has no threshold. Past 20, float32 cannot tell its result from x.
@backend.kernel("softplus", dtypes=UP_TO_F32, where="beta == 1 and threshold >= 20")
def softplus(x: Array, out: Array, *, beta: float, threshold: float) -> None:
    run("Softplus", [x], out)


@backend.kernel("clamp", dtypes=WITHOUT_16_BIT_INTEGERS)
def clamp(x: Array, out: Array, *, low: float | None, high: float | None) -> None:
    limits = [None if limit is None else np.array(limit, x.dtype) for limit in (low, high)]
    run("Clip", [x, *limits], out)


@backend.kernel("pow", dtypes=FLOATS)
def power(x: Array, y: Array, out: Array, *, scale: float, shift: float) -> None:
    if (scale, shift) != (1, 0):
        raise Unsupported("Pow has no scale or shift")
    run("Pow", [x, y if y.shape == x.shape else y.reshape(())], out)


@backend.kernel("compare", dtypes=NUMBERS, where=f"relation in {list(_RELATIONS)}")
def compare(a: Array, b: Array, out: Array, *, relation: str) -> None:
    run(_RELATIONS[relation], [a, b], out)
