"""The rounding errors that one careful kernel might make, drawn at random: Monte Carlo arithmetic.

Each step errs by as much as the worst case allows it, but in random directions. What a kernel may
get wrong in the same way everywhere has one sign for the whole step. The formulas use operators
alone, so they serve NumPy's arrays and torch's.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from valfw.bounds.arrays import Arrays
from valfw.bounds.precision import EXPONENTIALS, MATMUL_FORMATS, Precision
from valfw.tensors.dtypes import BY_NAME, DType, format_of, width

# Hardware may truncate each of so many additions in a row. A longer sum is taken to round to
# nearest or to go in blocks, and a matrix unit truncates once for every few terms at the most.
_TRUNCATED_STEPS, _TERMS_A_STEP = 4096, 4
# What truncation loses on average, in units of the unit roundoff.
_TRUNCATION = 0.75
# In a matrix product, so many terms take as long as one element of any other step.
_PRODUCTS_A_STEP = 256
# These turn an error, however small, into a jump.
_JUMPING = frozenset(
    [
        *("floor", "ceil", "rint", "trunc", "floor_divide", "remainder", "fmod"),
        *("sign", "signbit", "copysign", "heaviside"),
        *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    ]
)
_CLAMPING = frozenset(["maximum", "minimum", "fmax", "fmin", "clip"])


class Sampler:
    """One replay of a reference. It also takes note of what the reference does."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        # The elements that it has computed.
        self.work = 0
        # A result may jump, or start to move, where a rounded value crosses a threshold.
        self.jumps = self.kinks = False
        # Some step has a single number for an operand, and some step may be rounded to 16 bits.
        self.constants = self.narrowed = False

    def note(self, name: str, operands: Sequence[Any]) -> None:
        """Of a function, and those of its operands that are floats."""
        self.kinks |= name in _CLAMPING
        self.constants |= any(not x.ndim for x in operands)
        if name in _JUMPING:
            self.note_jump(operands)

    def note_jump(self, operands: Sequence[Any]) -> None:
        """Inputs are the same for every kernel, and no rounding reaches an infinity."""
        if any(not x.ndim and abs(x) == math.inf for x in operands):
            return
        for x in (x for x in operands if x.ndim or len(operands) == 1):
            self.jumps |= bool((abs(self.arrays.rounded(x, BY_NAME["f32"]) - x) > 0).any())

    def operand(self, name: str, x: Any, precision: Precision) -> Any:
        """A fast exponential first multiplies its operand by a constant."""
        if precision.fast and name in EXPONENTIALS and "power" not in name:
            eps = precision.format.eps
            return self.arrays.scaled(x, 1 + eps * self.arrays.sign(), eps)
        return x

    def step(self, name: str, value: Any, precision: Precision) -> Any:
        """The result of a function, which may be off by its allowance in any pattern."""
        self.work += math.prod(value.shape)
        self.narrowed |= precision.narrow is not None
        allowance = precision.ulps(name) / 2 * precision.format.eps  # the worst case doubles it
        if absolute := precision.absolute_error(name):
            value = value + absolute * (self.arrays.sign() + self.arrays.uniform(value))
        spread = math.hypot(math.sqrt(3) * allowance, _roundoff(precision.narrow))
        value = self.arrays.scaled(value, 1 + allowance * self.arrays.sign(), spread)
        return self._underflow(value, precision.narrow)

    def stored(self, value: Any, dtype: DType | None) -> Any:
        """A value that may have been rounded to `dtype`. One that it holds exactly stays."""
        if dtype is None or width(dtype) == 64:
            return value
        error = self.arrays.rounded(value, dtype) - value
        if not value.ndim:  # it is shared by all that follows, so its true error matters
            return value + self.arrays.sign() * self.arrays.where(abs(error) < math.inf, error, 0.0)
        noisy = self._underflow(self.arrays.scaled(value, 1, _roundoff(dtype)), dtype)
        return self.arrays.where(abs(error) > 0, noisy, value)

    def total(self, add_up: Callable[[Any], Any], x: Any, n: int, precision: Precision) -> Any:
        """`add_up` sums n terms of `x` for each result."""
        value, squares = add_up(x), add_up(x * x)
        steps = 0 if precision.nearest and not precision.accumulator else min(n, _TRUNCATED_STEPS)
        # One large term may come first, and then the sum has its full size from the start.
        noisy = self._summed(value, squares, n, steps, 1.0, precision)
        if n > _TRUNCATED_STEPS and math.prod(value.shape):
            # Even rounding to nearest drops the terms that are below half an ULP of the sum.
            smallest = precision.sum_format.eps / 2 * abs(value).max()
            noisy = noisy + self.arrays.sign() * add_up(x * (abs(x) < smallest))
        return self._narrowed(noisy, precision.narrow)

    def scan(self, add_up: Callable[[Any], Any], x: Any, n: int, precision: Precision) -> Any:
        """A running sum. Each rounding stays in all later results, so whole rows err together."""
        value = add_up(x)
        roundings = self.arrays.where(abs(value) < math.inf, value, 0.0)
        roundings = roundings * self.arrays.uniform(value) * (precision.sum_format.eps / 2)
        return self.total(add_up, x, n, precision) + add_up(roundings)

    def contraction(
        self, contract: Callable[..., Any], operands: Sequence[Any], n: int, precision: Precision
    ) -> Any:
        """`contract` sums n products for each result, and is linear in each operand."""
        if precision.matmul_inputs and len(operands) > 1:
            operands = [self._matrix_operand(x, precision.matmul_inputs) for x in operands]
        value, squares = contract(*operands), contract(*(x * x for x in operands))
        self.work += math.prod(value.shape) * n // _PRODUCTS_A_STEP
        steps = max(min(n, _TRUNCATED_STEPS), n / _TERMS_A_STEP)
        # Each product may be rounded as an intermediate is, or each of a few partial sums.
        rounded_terms = _roundoff(precision.narrow) ** 2 / 3
        noisy = self._summed(value, squares, n + 1, steps, 0.5, precision, rounded_terms)
        return self._narrowed(noisy, precision.narrow)

    def product(self, value: Any, n: int, precision: Precision) -> Any:
        """`value` is a product of n factors."""
        eps = precision.format.eps
        spread = math.sqrt(n) * (eps + _roundoff(precision.narrow))
        return self.arrays.scaled(value, 1 + n * eps / 2 * self.arrays.sign(), spread)

    def _summed(
        self,
        value: Any,
        squares: Any,
        n: int,
        steps: float,
        level: float,
        precision: Precision,
        further: float = 0.0,
    ) -> Any:
        """Adds the error of a sum, given the sum of the squares of its terms.

        On its way from 0 to `value`, a sum of terms in a random order strays like a Brownian
        bridge. Each of its n roundings errs in proportion to where it then stands. Truncation
        pulls the same way for `steps` of them: by `level` of the value, and by the mean stray.
        """
        self.work += math.prod(value.shape)
        unit = precision.sum_format.eps / 2
        nearest, drift = n * unit**2 / 3, _TRUNCATION * steps * unit
        pull: Any = level * drift
        if isinstance(precision.accumulator, str):
            # It rounds to nearest, but stalls as its spacing nears the size of the terms.
            stall = (4 * unit**2 * n * value * value / abs(squares).clip(min=1e-300)) ** 0.75
            drift, pull = 0.0, stall.clip(max=1)
        variance = value * value
        variance *= nearest / 3
        variance += abs(squares) * (nearest / 2 + drift**2 / 12 + further)
        variance **= 0.5
        variance *= self.arrays.normal(value)
        variance += value * (1 + pull * self.arrays.sign())
        # An infinite sum has no spread.
        return self.arrays.where(abs(value) < math.inf, variance, value)

    def _matrix_operand(self, x: Any, name: str) -> Any:
        """Rounded or truncated, unless the matrix unit holds it exactly."""
        eps = MATMUL_FORMATS[name].eps
        # Veltkamp's splitting: this is x with only as many bits as the format has.
        wide = x * (eps * 2.0**52 + 1)
        held = wide - (wide - x) == x
        noisy = self.arrays.scaled(x, 1 + eps / 2 * self.arrays.sign(), eps / 2)
        return self.arrays.where(held, x, noisy)

    def _narrowed(self, value: Any, dtype: DType | None) -> Any:
        if dtype is None:
            return value
        return self._underflow(self.arrays.scaled(value, 1, _roundoff(dtype)), dtype)

    def _underflow(self, value: Any, dtype: DType | None) -> Any:
        """Only f16 has subnormals that ordinary data reach."""
        if dtype is None or dtype != BY_NAME["f16"]:
            return value
        return value + self.arrays.uniform(value) * abs(value).clip(
            max=format_of(dtype).subnormal / 2
        )


def _roundoff(dtype: DType | None) -> float:
    return 0.0 if dtype is None else format_of(dtype).eps / 2
