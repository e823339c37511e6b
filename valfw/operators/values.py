"""What an input may hold: `valfw.numbers`, `valfw.indices`, `valfw.offsets`, or a function."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from valfw.errors import BadRow, raised
from valfw.model.binding import Binding
from valfw.names import AXIS_ATTRIBUTES, DTYPES, EXAMPLE
from valfw.syntax.expressions import Expression
from valfw.tensors import fills
from valfw.tensors.domain import Domain
from valfw.tensors.dtypes import BY_NAME, Array, Tensors, integer_range, is_float, name_of, round_to
from valfw.tensors.info import TensorInfo
from valfw.tensors.quant import quantised

# A number, or an expression over dimensions and attributes.
Amount = float | str
Limits = tuple[float, float]


@cache
def expression(text: str) -> Expression:
    return Expression(text, None)


def evaluate(amount: Any, binding: Binding) -> Any:
    return expression(amount)(binding.names) if isinstance(amount, str) else amount


class Request(NamedTuple):
    """One input to draw."""

    name: str
    info: TensorInfo
    binding: Binding
    rng: np.random.Generator
    # A case makes two draws, 0 and 1.
    draw: int
    # The inputs that have been drawn before it.
    others: Tensors
    # The range that the kernel is limited to, if any.
    limits: Limits | None = None


class Values(ABC):
    # The column `fill`, and `vary`, apply.
    varied = False
    # They stay valid when one slice is repeated.
    repeatable = False
    integers = False

    def amounts(self) -> list[Any]:
        """Its numbers and expressions, to be checked when the operator is defined."""
        return []

    def conditions(self, name: str) -> Iterator[str]:
        """What the sizes must meet for there to be such values."""
        yield from ()

    def domain(self, binding: Binding) -> Domain:
        """For the fills that a row names."""
        return Domain()

    def draw(self, request: Request) -> Array:
        """A fill that the row gives the tensor comes first."""
        fill = request.binding.fill(request.name)
        return (
            self._default(request) if fill in ("uniform", EXAMPLE) else self._filled(fill, request)
        )

    @abstractmethod
    def _default(self, request: Request) -> Array: ...

    def _filled(self, fill: Any, request: Request) -> Array:
        domain = self.domain(request.binding)
        if request.limits:
            domain = domain.within(*request.limits)
        position = request.binding.signature.inputs.index(request.name)
        generate = fills.generate_quantised if request.info.quant else fills.generate
        return generate(fill, request.info, domain, request.rng, position, request.draw)


@dataclass(frozen=True)
class Numbers(Values):
    within: tuple[Amount, Amount] | None = None
    usual: tuple[Amount, Amount] | None = None
    span: float = 0.3
    along: tuple[int, ...] | None = None
    finite: bool = False
    rounds_to: Amount | None = None
    steers: bool = False
    # What is known of an input that its operator says nothing of.
    cautious: bool = False

    repeatable = True

    @property
    def varied(self) -> bool:  # type: ignore[override]
        return not self.steers

    @property
    def integers(self) -> bool:  # type: ignore[override]
        """A range such as (1, "S"), which ends at a dimension, is one of lengths or counts."""
        return any(isinstance(end, str) for end in self.within or ())

    def amounts(self) -> list[Any]:
        return [*(self.within or ()), *(self.usual or ()), self.rounds_to]

    def conditions(self, name: str) -> Iterator[str]:
        if self.within and self.integers:
            yield f"{name}.size == 0 or ({self.within[0]}) <= ({self.within[1]})"

    def domain(self, binding: Binding) -> Domain:
        target = evaluate(self.rounds_to, binding)
        domain = Domain(
            span=self.span,
            ordinary=self.finite,
            axes=self.along or _named_axes(binding),
            rounds_to=BY_NAME[target] if target in DTYPES else target,
        )
        if self.cautious:
            alone = len(binding.signature.inputs) == 1
            domain = replace(domain, integers=None if self.within else (-100, 99), subnormals=alone)
        low, high = (evaluate(end, binding) for end in self.usual or self.within or (-2, 2))
        if math.isfinite(high - low):
            domain = replace(domain, low=low, high=high)
        if self.within:
            domain = domain.within(*(evaluate(end, binding) for end in self.within))
        return domain

    def _default(self, request: Request) -> Array:
        data = self._filled("uniform", request)
        if self.within and not is_float(data.dtype) and not request.info.quant:
            limits = self.domain(request.binding).limits
            assert limits
            _place_ends(data, *limits, request.rng)
        return data


@dataclass(frozen=True)
class Indices(Values):
    below: Amount
    unique: bool = False

    integers = True

    @property
    def repeatable(self) -> bool:  # type: ignore[override]
        return not self.unique

    def amounts(self) -> list[Any]:
        return [self.below]

    def conditions(self, name: str) -> Iterator[str]:
        if self.unique:
            yield f"{name}.size <= {self.below}"
        else:
            yield f"{name}.size == 0 or {self.below} > 0"

    def domain(self, binding: Binding) -> Domain:
        return Domain(limits=(0, evaluate(self.below, binding) - 1))

    def _default(self, request: Request) -> Array:
        info, rng = request.info, request.rng
        count = _count(self.below, request)
        if not info.size:
            return np.empty(info.shape, info.dtype)
        if self.unique:
            data = rng.choice(count, info.size, replace=False).reshape(info.shape)
        else:
            data = np.asarray(rng.integers(count, size=info.shape))
        _place_ends(data, 0, count - 1, rng)
        return data.astype(info.dtype)


@dataclass(frozen=True)
class Offsets(Values):
    total: Amount

    integers = True

    def amounts(self) -> list[Any]:
        return [self.total]

    def conditions(self, name: str) -> Iterator[str]:
        yield f"{name}.shape[-1] > 1 or ({name}.shape[-1] == 1 and {self.total} == 0)"

    def _default(self, request: Request) -> Array:
        info, rng = request.info, request.rng
        total = _count(self.total, request)
        cuts = np.sort(rng.integers(total + 1, size=info.shape))
        cuts[..., 0], cuts[..., -1] = 0, total
        if info.shape[-1] > 2 and rng.random() < 0.5:  # an empty sequence: first, last or between
            place = rng.integers(1, info.shape[-1] - 1)
            cuts[..., place] = cuts[..., place + rng.choice([-1, 1])]
        return cuts.astype(info.dtype)


class Named(dict[str, Any]):
    """A mapping whose items are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no {name!r} among {', '.join(self) or 'none'}")
        return self[name]


@dataclass(frozen=True)
class Drawn(Values):
    """By the user's function of a random generator, the dimensions and the other inputs."""

    function: Callable[[np.random.Generator, Named, Named], Any]
    integers: bool = False

    def _default(self, request: Request) -> Array:
        binding, info = request.binding, request.info
        sizes = Named(binding.attributes | binding.dimensions)
        others = Named(dict.fromkeys(_absent(binding)))
        others |= {name: array.copy() for name, array in request.others.items()}
        try:
            data = np.broadcast_to(self.function(request.rng, sizes, others), info.shape)
        except Exception as error:
            raise BadRow(f"its values= function failed: {raised(error)}") from error
        if info.quant:
            return quantised(data, info.quant, info.dtype)
        held = np.array(round_to(data, info.dtype), order="C")
        if not is_float(info.dtype) and not np.array_equal(held, data):
            raise BadRow(f"its values= function gave what {name_of(info.dtype)} cannot hold")
        return held


@dataclass(frozen=True, eq=False)
class Kept(Values):
    """Always those of an example."""

    example: Array

    def _default(self, request: Request) -> Array:
        return self.example.copy()


def numbers(
    within: tuple[Amount, Amount] | None = None,
    *,
    usual: tuple[Amount, Amount] | None = None,
    span: float = 0.3,
    along: tuple[int, ...] | None = None,
    finite: bool = False,
    rounds_to: Amount | None = None,
    steers: bool = False,
) -> Values:
    """How to fill an input with ordinary numbers, for an operator's `values`.

    Every value lies `within` a closed range. The default fill draws floats from `usual`. `span`
    is the share of the exponent range that fills reach, and `along` the axes that their rows lie
    along. `finite` leaves out NaN, infinities and subnormals. The fill `ties` aims between
    multiples of `rounds_to`, or between the values of that dtype. An input that `steers` the
    operator is not varied, and what the reference computes from it alone counts as exact.
    """
    return Numbers(within, usual, span, along, finite, rounds_to, steers)


def indices(*, below: Amount, unique: bool = False) -> Values:
    """Integers from 0 up to but not including `below`: a number, or an expression such as "S"."""
    return Indices(below, unique)


def offsets(*, total: Amount) -> Values:
    """Cumulative lengths along the last axis, from 0 to `total`. Some sequences are empty."""
    return Offsets(total)


def _absent(binding: Binding) -> list[str]:
    return [name for name in binding.signature.inputs if name not in binding.inputs]


def _named_axes(binding: Binding) -> tuple[int, ...]:
    for name in AXIS_ATTRIBUTES:
        value = binding.attributes.get(name)
        axes: list[Any] = value if isinstance(value, list) else [value]
        if all(isinstance(axis, int) for axis in axes):
            return tuple(axes)
    return (-1,)


def _count(amount: Amount, request: Request) -> int:
    count, dtype = int(evaluate(amount, request.binding)), request.info.dtype
    if not is_float(dtype) and count - 1 > integer_range(dtype)[1]:
        raise BadRow(f"{name_of(dtype)} cannot hold values up to {count:,}")
    return count


def _place_ends(data: Array, low: float, high: float, rng: np.random.Generator) -> None:
    """Kernels go wrong at the first and the last, which chance alone seldom draws."""
    limits = integer_range(data.dtype) if data.dtype != bool else None
    for place, end in zip(rng.permutation(data.size), rng.permutation([low, high]), strict=False):
        fits = limits and limits[0] <= end <= limits[1] and end == int(end)
        if fits and end not in data and rng.random() < 0.6:
            data.flat[place] = end
