"""Memory forms: the strides that lay a tensor out in an allocation."""

import math
import random
from functools import lru_cache
from typing import NamedTuple

from valfw.model.patterns import Shape

ALIGNMENT = 64
# In elements. A far tensor has a gap after each row, and before it lies all that a negative 32-bit
# offset can reach, so that such a kernel gives wrong results and harms nothing.
FAR_GAP, FAR_LEAD = 128, 2**31
# The bytes that the smallest far tensor of 16 bits needs.
FAR_ROOM = 2 * (FAR_LEAD + 2**32)
_FAR_AXES, _FAR_SLICES = 3, 1024


class Geometry(NamedTuple):
    """In elements, measured from the lowest address that the tensor uses."""

    strides: Shape
    first: int
    span: int
    # There are no gaps between its elements.
    dense: bool
    # For the form `far`, what the kernel sees added to the strides of the leading axes.
    leaps: Shape = ()


@lru_cache(maxsize=64)  # the backends of a row follow each other
def geometry(form: str, shape: Shape, padding: int, key: str) -> Geometry:
    """`key` chooses the axes that the form affects. `padding` lengthens the innermost one."""
    sizes = [*shape[:-1], shape[-1] + padding] if shape else []
    if form == "far":
        return _far(tuple(sizes)) or geometry("contiguous", shape, padding, "")
    order = list(range(len(shape)))  # outermost in memory first
    steps, gaps = [1] * len(shape), [0] * len(shape)
    if form not in ("contiguous", "offset") and shape:
        rng = random.Random(key)
        if form == "transposed":
            order = _shuffled(shape, rng)
        elif form == "padded":
            for axis in _some_axes(shape[:-1], rng):
                gaps[axis] = 1 + int(rng.random() * 9)
        else:
            step = {"stepped": 2 + (rng.random() < 0.3), "reversed": -1, "broadcast": 0}[form]
            for axis in _some_axes(shape, rng)[: 2 if form == "stepped" else None]:
                steps[axis] = step

    strides, extent = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = (extent + gaps[axis]) * steps[axis]
        extent = abs(strides[axis]) * max(sizes[axis], 1) or extent
    if 0 in shape:
        return Geometry(tuple(strides), 0, 0, dense=True)
    return with_strides(tuple(sizes), tuple(strides), dense=form not in ("padded", "stepped"))


def with_strides(sizes: Shape, strides: Shape, dense: bool) -> Geometry:
    reaches = [stride * (n - 1) for stride, n in zip(strides, sizes, strict=True)]
    first = -sum(reach for reach in reaches if reach < 0)
    span = 1 + sum(map(abs, reaches))
    return Geometry(strides, first, span, dense)


def _far(sizes: Shape) -> Geometry | None:
    """Each leading axis passes 2^31 elements, and together they pass 2^32. Rows stay dense."""
    leading = [axis for axis, n in enumerate(sizes[:-1]) if n > 1][:_FAR_AXES]
    leading = [axis for axis in leading if math.prod(sizes[: axis + 1]) <= _FAR_SLICES]
    if not leading or 0 in sizes:
        return None
    pitches = (*sizes[:-1], sizes[-1] + FAR_GAP)
    strides = tuple(math.prod(pitches[axis + 1 :]) for axis in range(len(sizes)))
    # Leaps are multiples of the whole tensor, so no two slices can meet.
    unit = ALIGNMENT * math.ceil(math.prod(pitches) / ALIGNMENT)
    reach = max(2**31, 2**32 // len(leading))
    leaps = [0] * (leading[-1] + 1)
    for axis in leading:
        leaps[axis] = unit * math.ceil(reach / (sizes[axis] - 1) / unit)
        if sizes[axis] > 2:  # Triton computes in 32 bits only while the stride itself fits them
            leaps[axis] = min(leaps[axis], unit * ((2**31 - 1 - strides[axis]) // unit))
    return with_strides(sizes, strides, dense=False)._replace(leaps=tuple(leaps))


def _some_axes(shape: Shape, rng: random.Random) -> list[int]:
    """A random, non-empty choice of the axes on which a stride matters."""
    axes = [axis for axis, n in enumerate(shape) if n > 1] or list(range(len(shape)))
    # Python promises the same sequence in every version for `random()` alone.
    axes.sort(key=lambda _: rng.random())
    return axes[: 1 + int(rng.random() ** 2 * len(axes))]


def _shuffled(shape: Shape, rng: random.Random) -> list[int]:
    """An order of the axes that is not the same as the plain one, if there is any."""
    order = sorted(range(len(shape)), key=lambda _: rng.random())
    long = [axis for axis in order if shape[axis] > 1]
    return order[::-1] if long == sorted(long) else order
