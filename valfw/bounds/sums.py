"""Error through sums, products and contractions, whatever order a kernel takes them in."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from valfw.bounds.interval import Interval, as_operand, fitting, most_terms, opened
from valfw.bounds.precision import MATMUL_FORMATS, Precision
from valfw.tensors.dtypes import Array, Format, format_of, is_float


def total(add_up: Callable[[Array], Array], x: Interval, n: int, precision: Precision) -> Interval:
    """A sum of n terms is off by at most n*u*sum(|terms|); that is doubled, like every allowance.

    With sqrt(n) in place of n, a plain sequential sum is blamed from n = 256 on.
    """
    value = np.asarray(add_up(x.value))
    precision = precision.within(value.dtype)
    form, x = precision.sum_format, x.floats()

    def spread(end: Array) -> tuple[Array, Array, Array]:
        mass = add_up(np.abs(end))
        slack = mass * (n * form.eps)
        if precision.flush_to_zero or precision.accumulator:
            slack = slack + np.minimum(mass, n * _lost_to_underflow(precision))
        overflows = mass > form.max
        if not math.isfinite(np.vdot(mass, mass)):
            finite = np.isfinite(mass)
            slack, overflows = np.where(finite, slack, 0.0), overflows & finite
        return value if x.exact else add_up(end), slack, overflows

    low, below, overflows = lower = spread(x.low)
    high, above, overflows_too = lower if x.exact else spread(x.high)
    low, high = np.asarray(low - below), np.asarray(high + above)
    terms = n * most_terms(x)
    whole = None if x.whole is None else _exact_sum(x.whole * n, precision)
    unsure = overflows | overflows_too
    if precision.opposed_infinities:
        unsure = unsure | (add_up(1.0 * (x.high == np.inf)) * add_up(1.0 * (x.low == -np.inf)) > 0)
    return opened(Interval(value, low, high, terms, whole=whole), unsure)


def _lost_to_underflow(precision: Precision) -> float:
    """By one addition."""
    return max(precision.tiny, precision.sum_format.subnormal)


def _exact_sum(limit: float, precision: Precision) -> float | None:
    held = precision.accumulator is None or limit <= 2 / precision.sum_format.eps
    return fitting(limit, precision) if held else None


def product(
    multiply_up: Callable[[Array], Array], x: Interval, n: int, precision: Precision
) -> Interval:
    value = np.asarray(multiply_up(x.value))
    precision, x = precision.within(value.dtype), x.floats()
    size, radius = np.abs(x.value), x.radius()
    most = multiply_up(size + radius)
    # The largest partial product, in any order: it may overflow, or magnify an underflow.
    peak = multiply_up(np.fmax(np.where(np.isinf(size), 1, size + radius), 1))
    error = most - multiply_up(size) + n * (precision.format.eps * most + precision.tiny * peak)
    unsure = (peak > precision.format.max) | ~np.isfinite(value) & (multiply_up(size + 1) > 0)
    return opened(_around(value, np.where(np.isfinite(value), error, 0.0)), unsure)


def contraction(
    contract: Callable[..., Array], operands: Sequence[Interval], n: int, precision: Precision
) -> Interval:
    """A sum of n products, such as matmul. `contract` is linear in each operand."""
    value = np.asarray(contract(*(operand.value for operand in operands)))
    precision = precision.within(value.dtype) if is_float(value.dtype) else precision
    in_floats = is_float(value.dtype)
    operands = [as_operand(x, precision) if in_floats else x.floats() for x in operands]
    if precision.matmul_inputs and len(operands) > 1 and is_float(value.dtype):
        operands = [_narrowed(operand, precision) for operand in operands]
    radii = [None if operand.exact else operand.radius() for operand in operands]
    sizes, specials = [], {}
    for i, (operand, radius) in enumerate(zip(operands, radii, strict=True)):
        size = np.abs(operand.value)
        if not operand.tame and (special := ~np.isfinite(size)).any():
            size, specials[i] = np.where(special, 0.0, size), special
        sizes.append(size if radius is None else size + radius)
    mass = contract(*sizes)
    steps = n + len(operands) - 2 if is_float(value.dtype) else 0
    aligned = mass
    if precision.half:  # tensor cores align the terms as if a subnormal operand were normal
        normal = MATMUL_FORMATS["f16"].normal
        lifted = [(size > 0) & (size < normal) for size in sizes]
        if any(mask.any() for mask in lifted):
            aligned = contract(
                *(np.where(m, normal, s) for m, s in zip(lifted, sizes, strict=True))
            )
    error = steps * (
        precision.sum_format.eps * aligned + _lost_to_underflow(precision) * (mass > 0)
    )
    narrow = None if precision.narrow is None or not in_floats else format_of(precision.narrow)
    if narrow:  # each product may be rounded as an intermediate is, or each of a few partial sums
        error = error + narrow.eps / 2 * mass + np.minimum(mass, n * narrow.subnormal / 2)
    for i, radius in enumerate(radii):
        if radius is not None:
            error = error + contract(*sizes[:i], radius, *sizes[i + 1 :])
    unsure = mass > precision.sum_format.max
    if precision.opposed_infinities and specials:
        marks = [np.isnan(operand.value) * 1.0 for operand in operands]
        met = sum(contract(*_with_ones(marks, i)) for i in range(len(marks)))
        unsure = unsure | (np.isnan(value) & (met == 0))
    for i, special in specials.items():
        unsure = unsure | _meets_zero(contract, operands, i, special)
    if specials and len(operands) > 2:  # inf*(a + b) is not inf*a + inf*b
        unsure = unsure | ~np.isfinite(value)

    limits = [operand.whole for operand in operands if operand.whole is not None]
    whole = _exact_sum(n * math.prod(limits), precision) if len(limits) == len(operands) else None
    if narrow and whole is not None and whole > 2 / narrow.eps:
        whole = None
    return opened(_around(value, error), unsure)._replace(terms=max(n, 1), whole=whole)


def _with_ones(arrays: list[Array], kept: int) -> list[Array]:
    return [array if i == kept else np.ones_like(array) for i, array in enumerate(arrays)]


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
    # A kernel may round a multiple of a computed operand, so only one that is sure is spared.
    spared = (operand.low == operand.high) & holds(form, operand.value)
    low = np.where(spared, operand.low, _moved(operand.low, -1, form))
    high = np.where(spared, operand.high, _moved(operand.high, 1, form))
    size = np.maximum(np.abs(low), np.abs(high))
    fits = operand.whole is not None and operand.whole <= 2 / form.eps
    result = Interval(operand.value, low, high, whole=operand.whole if fits else None)
    return opened(result, np.isfinite(size) & (size > form.max))


def _moved(end: Array, way: int, form: Format) -> Array:
    """Matrix units may flush subnormal operands."""
    moved = end * (1 + way * np.sign(end) * form.eps)
    return np.where(np.abs(end) < form.normal, way * form.normal, moved)


def holds(form: Format, values: Array) -> Array:
    """Where a value is zero, or a normal number that the format has exactly."""
    scaled = np.ldexp(np.frexp(values)[0], 1 - round(math.log2(form.eps)))
    held: Array = (scaled == np.rint(scaled)) & ((np.abs(values) >= form.normal) | (values == 0))
    return held


def _around(value: Array, error: Array) -> Interval:
    result = Interval(value, np.asarray(value - error), np.asarray(value + error))
    return opened(result, ~np.isfinite(error))
