"""Error through sums, products and contractions, whatever order a kernel takes them in."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from valfw.compare.interval import Interval, fitting, opened
from valfw.compare.precision import MATMUL_FORMATS, Precision
from valfw.tensors.dtypes import Array


def total(add_up: Callable[[Array], Array], x: Interval, n: int, precision: Precision) -> Interval:
    """A sum of n terms is off by at most n*u*sum(|terms|); that is doubled, like every allowance.

    With sqrt(n) in place of n, a plain sequential sum is blamed from n = 256 on.
    """
    value = np.asarray(add_up(x.value))
    form = precision.format

    def spread(end: Array) -> tuple[Array, Array, Array]:
        mass = add_up(np.abs(end))
        finite = np.isfinite(mass)
        slack = np.where(finite, mass * (n * form.eps), 0.0)
        if precision.flush_to_zero:
            slack += n * form.normal
        return value if x.exact else add_up(end), slack, finite & (mass > form.max)

    low, below, overflows = lower = spread(x.low)
    high, above, overflows_too = lower if x.exact else spread(x.high)
    whole = None if x.whole is None else fitting(x.whole * n, precision)
    result = Interval(value, np.asarray(low - below), np.asarray(high + above), n * x.terms, whole)
    return opened(result, overflows | overflows_too)


def product(
    multiply_up: Callable[[Array], Array], x: Interval, n: int, precision: Precision
) -> Interval:
    value = np.asarray(multiply_up(x.value))
    size, radius = np.abs(x.value), x.radius()
    most = multiply_up(size + radius)
    # The largest partial product, in any order: it may overflow, or magnify an underflow.
    peak = multiply_up(np.fmax(np.where(np.isinf(size), 1, size + radius), 1))
    error = most - np.abs(value) + n * (precision.format.eps * most + precision.tiny * peak)
    unsure = (peak > precision.format.max) | ~np.isfinite(value) & (multiply_up(size + 1) > 0)
    return opened(_around(value, np.where(np.isfinite(value), error, 0.0)), unsure)


def contraction(
    contract: Callable[..., Array], operands: Sequence[Interval], n: int, precision: Precision
) -> Interval:
    """A sum of n products, such as matmul. `contract` is linear in each operand."""
    value = np.asarray(contract(*(operand.value for operand in operands)))
    if precision.matmul_inputs:
        operands = [_narrowed(operand, precision) for operand in operands]
    specials = [~np.isfinite(operand.value) for operand in operands]
    radii = [None if operand.exact else operand.radius() for operand in operands]
    sizes = [
        np.where(special, 0.0, np.abs(operand.value)) + (0.0 if radius is None else radius)
        for operand, special, radius in zip(operands, specials, radii, strict=True)
    ]
    mass = contract(*sizes)
    steps = n + len(operands) - 2
    error = steps * (precision.format.eps * mass + precision.tiny)
    for i, radius in enumerate(radii):
        if radius is not None:
            error = error + contract(*sizes[:i], radius, *sizes[i + 1 :])
    unsure = mass > precision.format.max
    for i, special in enumerate(specials):
        if special.any():
            unsure = unsure | _meets_zero(contract, operands, i, special)

    limits = [operand.whole for operand in operands if operand.whole is not None]
    whole = fitting(n * math.prod(limits), precision) if len(limits) == len(operands) else None
    return opened(_around(value, error), unsure)._replace(terms=max(n, 1), whole=whole)


def _meets_zero(
    contract: Callable[..., Array], operands: Sequence[Interval], i: int, special: Array
) -> Array:
    """Where a NaN or infinity of operand i is multiplied by zero, which a kernel may skip."""

    def count(others: list[Array]) -> Array:
        others[i] = special
        return contract(*(mask.astype(np.float64) for mask in others))

    nonzero = [~((operand.low <= 0) & (operand.high >= 0)) for operand in operands]
    met: Array = count([np.ones_like(mask) for mask in nonzero]) > count(nonzero)
    return met


def _narrowed(operand: Interval, precision: Precision) -> Interval:
    """Rounded, or truncated, to the format of the kernel's matrix unit."""
    form = MATMUL_FORMATS[str(precision.matmul_inputs)]
    # Matrix units may flush subnormal operands.
    low, high = (
        np.where(
            np.abs(end) < form.normal, way * form.normal, end * (1 + way * np.sign(end) * form.eps)
        )
        for end, way in ((operand.low, -1), (operand.high, 1))
    )
    size = np.maximum(np.abs(low), np.abs(high))
    fits = operand.whole is not None and operand.whole <= 2 / form.eps
    result = Interval(operand.value, low, high, whole=operand.whole if fits else None)
    return opened(result, np.isfinite(size) & (size > form.max))


def _around(value: Array, error: Array) -> Interval:
    result = Interval(value, np.asarray(value - error), np.asarray(value + error))
    return opened(result, ~np.isfinite(error))
