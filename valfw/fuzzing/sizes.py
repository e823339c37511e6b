"""Lengths to try, and what a case costs. No clock is read, so a seed decides every choice."""

import math
from collections.abc import Iterable
from itertools import combinations, product, zip_longest
from typing import NamedTuple

from valfw.fuzzing.dice import Dice
from valfw.model.binding import Binding
from valfw.model.patterns import Shape
from valfw.model.resizing import axes_of, lengths
from valfw.names import INTEGERS

# Costs are in elements. Any case takes about as long as so many of them.
OVERHEAD = 6000
# A matrix product does about so many multiplications in the time that one element takes.
_PRODUCTS_AN_ELEMENT = 32
# Each slice of a tensor in the form `far` has pages of its own.
_FAR_SLICE, _MOST_FAR_SLICES = 300, 1024
# A reference loops over segments, such as the sequences of a packed batch.
_SEGMENT = 2000
_SHORT = (1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 16, 17)


class Band(NamedTuple):
    """Cases of about one size."""

    # The range of the product of their long axes.
    low: int
    high: int
    # The most that one may cost.
    limit: int
    # Their share of the search.
    share: float


BANDS = (
    Band(1, 2**11, 2**14, 0.4),
    Band(2**10, 2**15, 2**17, 0.25),
    # Past what 16 bits can count, with a sign and without.
    Band(2**15, 2**17 + 2**15, 2**19, 0.25),
    Band(2**17, 2**21, 2**23, 0.1),
)


def short_length(dice: Dice) -> int:
    return 0 if dice.chance(0.005) else dice.pick(_SHORT)


def long_lengths(dice: Dice, band: Band, count: int) -> list[int]:
    """So many lengths, whose product lies in the band or near it."""
    left, found = dice.magnitude(band.low, band.high), []
    for others in range(count - 1, 0, -1):
        even = left ** (1 / (others + 1))
        found.append(dice.magnitude(even**0.5, even**1.5))
        left = max(1, left // found[-1])
    return [near(dice, n) for n in (*found, left)]


def near(dice: Dice, n: int) -> int:
    """Kernels choose their paths by whole vectors and tiles, so half are on or beside those."""
    if dice.chance(0.45):
        return n
    power = 1 << round(math.log2(max(n, 1)))
    step = min(power, dice.pick((2, 4, 8, 16, 32, 64, 128, 256, power, power, power)))
    return max(1, max(1, round(n / step)) * step + dice.pick((0, 0, 0, 0, 1, -1)))


def cost(binding: Binding, output_shapes: list[Shape]) -> int:
    """The elements of the tensors, and of what lies between inputs and outputs."""
    elements = sum(map(_extent, [*binding.shapes.values(), *output_shapes]))
    elements += _gathered(binding) + _padded(binding) + _SEGMENT * _segments(binding)
    taps = _taps(binding)
    if not taps:
        return elements + _products(binding)
    if not output_shapes:
        return elements
    sizes, (_, channels, height, width) = binding.dimensions, output_shapes[0][-4:]
    return elements + _extent([sizes["N"], max(sizes["C"], channels), height, width, taps])


def far_cost(binding: Binding) -> int:
    """What that form adds. An output is taken to be like the lead."""
    far = [name for name in binding.signature.tensors if binding.memory(name) == "far"]
    shapes = (binding.shapes.get(name, binding.shapes[binding.signature.lead]) for name in far)
    return _FAR_SLICE * sum(min(math.prod(shape[:-1]), _MOST_FAR_SLICES) for shape in shapes)


def _extent(shape: Iterable[int]) -> int:
    """The other axes of an empty tensor still cost: a sum along it has that many zeros."""
    return math.prod(max(n, 1) for n in shape)


def _gathered(binding: Binding) -> int:
    """Each index is taken to fetch a slice of an input with which it shares no axis."""
    specs, most = binding.signature.specs, 0
    indices = [n for n in binding.inputs if not specs[n].varied and binding.dtype(n) in INTEGERS]
    for index, table in product(indices, binding.inputs):
        axes, shape = axes_of(binding, table), binding.shapes[table]
        if axes and shape and set(axes).isdisjoint(axes_of(binding, index)):
            slices = shape[0] if axes[0].place is None else max(shape)
            most = max(most, _extent(binding.shapes[index]) * _extent(shape) // max(slices, 1))
    return most


def _segments(binding: Binding) -> int:
    """Their offsets have a shape such as `B+1`."""
    patterns = {name: binding.signature.specs[name].shape for name in binding.inputs}
    offsets = [n for n, p in patterns.items() if p and p.terms and p.terms[-1].text.endswith("+1")]
    return max((binding.shapes[name][-1] - 1 for name in offsets), default=0)


def _padded(binding: Binding) -> int:
    """A list such as the size of a block may have the last axes of an input padded out to it."""
    most = 0
    for value, shape in product(binding.attributes.values(), binding.shapes.values()):
        if isinstance(value, list) and all(type(n) is int for n in value):
            pairs = zip_longest(reversed(shape), reversed(value[: len(shape)]), fillvalue=0)
            most = max(most, _extent(map(max, pairs)) - _extent(shape))
    return most


def _taps(binding: Binding) -> int:
    """Those of one window, if it is a built-in operator that slides one over an image."""
    signature, sizes = binding.signature, binding.dimensions
    if not (signature.builtin and signature.has_layouts):
        return 0
    if "KH" in sizes:
        return sizes["KH"] * sizes["KW"]
    return int(math.prod(binding.attributes.get("window", [0])))


def _products(binding: Binding) -> int:
    """Two inputs that share an axis which no result has are taken to be multiplied along it."""
    signature, sizes = binding.signature, lengths(binding)
    patterns = (signature.specs[name].shape for name in signature.results)
    kept = {name for pattern in patterns if pattern for name in pattern.names}
    axes = [set(axes_of(binding, name)) & sizes.keys() for name in binding.inputs]
    most = 0
    for some, others in combinations(axes, 2):
        if summed := [sizes[axis] for axis in some & others if axis.name not in kept]:
            products = _extent(sizes[axis] for axis in some | others)
            most = max(most, products // min(_extent(summed), _PRODUCTS_AN_ELEMENT))
    return most
