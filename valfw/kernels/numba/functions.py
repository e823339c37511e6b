"""The scalar functions of the elementwise loop, and the template that runs one over a tile.

A function names what it needs: x, y and z are elements of the operands, and alpha and beta are
attributes. A bare constant would widen float32 to float64, so constants take the type of x.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, compiler
from numba.extending import intrinsic


def _clamp(x: Any, alpha: Any, beta: Any) -> Any:
    raised = alpha if x < alpha else x
    return beta if raised > beta else raised


def _gelu(x: Any) -> Any:
    real = type(x)
    return real(0.5) * x * math.erfc(real(-math.sqrt(0.5)) * x)


def _gelu_tanh(x: Any) -> Any:
    real = type(x)
    # (1 + tanh(t)) / 2 is the sigmoid of 2t.
    twice = real(math.sqrt(8 / math.pi)) * x * (real(1) + real(0.044715) * x * x)
    return x / (real(1) + math.exp(-twice))


def _hard_swish(x: Any) -> Any:
    real = type(x)
    return x if x >= 3 else x * max(x + real(3), real(0)) / real(6)


def _softplus(x: Any, alpha: Any, beta: Any) -> Any:
    """alpha is the slope, and beta the threshold."""
    return x if alpha * x > beta else math.log1p(math.exp(alpha * x)) / alpha


_FOR_EVERY_DTYPE: dict[str, Callable[..., Any]] = {
    "copy": lambda x: x,
    "where": lambda x, y, z: x if z else y,
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "neg": lambda x: -x,
    "abs": lambda x: abs(x),
    "minimum": lambda x, y: x if x < y or x != x else y,
    "maximum": lambda x, y: x if x > y or x != x else y,
    "clamp": _clamp,
    "lt": lambda x, y: x < y,
    "le": lambda x, y: x <= y,
    "eq": lambda x, y: x == y,
    "ne": lambda x, y: x != y,
}
_FOR_FLOATS: dict[str, Callable[..., Any]] = {
    **_FOR_EVERY_DTYPE,
    "div": lambda x, y: x / y,
    "pow": lambda x, y, alpha, beta: (alpha * x + beta) ** y,
    "exp": lambda x: math.exp(x),
    "log": lambda x: math.log(x),
    "sqrt": lambda x: math.sqrt(x),
    "rsqrt": lambda x: type(x)(1) / math.sqrt(x),
    "sin": lambda x: math.sin(x),
    "cos": lambda x: math.cos(x),
    "erf": lambda x: math.erf(x),
    "floor": lambda x: np.floor(x),
    "round": lambda x: np.rint(x),
    # Storing the result saturates it.
    "quantize": lambda x, alpha, beta: np.rint(x / alpha) + beta,
    "tanh": lambda x: math.tanh(x),
    "sigmoid": lambda x: type(x)(1) / (type(x)(1) + math.exp(-x)),
    "silu": lambda x: x / (type(x)(1) + math.exp(-x)),
    "gelu": _gelu,
    "gelu_tanh": _gelu_tanh,
    "leaky_relu": lambda x, alpha: x if x > 0 else alpha * x,
    "elu": lambda x, alpha: x if x > 0 else alpha * math.expm1(x),
    "hard_swish": _hard_swish,
    "softplus": _softplus,
}

CODES = {name: code for code, name in enumerate(_FOR_FLOATS)}


def _call(context: Any, builder: Any, function: Any, signature: Any, args: list[Any]) -> Any:
    """Emit a call of a Python function, in which a division by zero raises nothing."""
    flags: Any = compiler.Flags()  # type: ignore[no-untyped-call]
    flags.error_model = "numpy"
    callee = context.compile_subroutine(builder, function, signature, flags=flags)
    return context.call_internal(builder, callee.fndesc, signature, args)


def _apply_typing(
    context: Any, code: Any, count: Any, x: Any, y: Any, z: Any, alpha: Any, beta: Any
) -> Any:
    """`apply` overwrites `count` elements of the tile x with the function that has this code.

    It is a switch with a loop in each arm, so the choice is made once a tile and each loop can be
    vectorised. numba takes twice as long over the same loops written in Python.
    """
    scalar = x.dtype
    functions = _FOR_FLOATS if isinstance(scalar, types.Float) else _FOR_EVERY_DTYPE

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen, length, *tiles, first_attribute, second_attribute = args
        starts = [context.make_array(x)(context, builder, tile).data for tile in tiles]
        done = builder.append_basic_block()
        switch = builder.switch(chosen, done)
        for name, function in functions.items():
            arm = builder.append_basic_block()
            switch.add_case(CODES[name], arm)
            builder.position_at_end(arm)
            with cgutils.for_range(builder, length) as loop:
                places = [builder.gep(start, [loop.index]) for start in starts]
                values = dict(zip("xyz", map(builder.load, places), strict=True))
                values |= {"alpha": first_attribute, "beta": second_attribute}
                needed = [values[each] for each in inspect.signature(function).parameters]
                typed = scalar(*[scalar] * len(needed))
                builder.store(_call(context, builder, function, typed, needed), places[0])
            builder.branch(done)
        builder.position_at_end(done)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, x, x, x, scalar, scalar), emit


apply: Any = intrinsic(_apply_typing)
