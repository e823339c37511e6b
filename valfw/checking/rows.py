"""The rows that `valfw.check` makes from its example: few enough to take about a second."""

from collections.abc import Callable, Collection, Iterator
from itertools import combinations, cycle
from typing import NamedTuple

from valfw.generation.rows import Rows, distinct
from valfw.generation.space import Space
from valfw.model.case import Row
from valfw.model.resizing import Axis, lengths, resized
from valfw.names import EXAMPLE, VARIED_FILLS
from valfw.planning.vary import single_variations

# All unequal, and none a whole number of vectors.
_INNER, _OUTER = (67, 35, 19, 21), (5, 3, 7, 2, 6)
_ALONG_OUTER = (1, 2, 17, 65, 257, 0)
_LONG_FILLS = ("uniform", "positive", "large_mean", "integers")
# An example up to this size is itself the base of other rows.
_SMALL = 20_000
# Past this, other values at the example's own size would each cost as much as the example did.
_AFFORDABLE = 1 << 18


class _Sizes(NamedTuple):
    ordinary: tuple[int, int]
    # Every path along the axis that vectors run along.
    along_inner: tuple[int, ...]
    tiles: tuple[tuple[int, int], ...]
    long: int


_ODD = _Sizes(
    (5, 67), (1, 2, 7, 8, 17, 33, 64, 65, 129, 257, 1025, 4097, 0), ((33, 65), (131, 133)), 1025
)
# For a kernel that takes only whole vectors.
_ROUND = _Sizes(
    (5, 64),
    (1, 4, 8, 16, 24, 32, 72, 96, 128, 136, 256, 1032, 4096, 0),
    ((33, 64), (131, 128)),
    1024,
)


def bases(space: Space, example: Row) -> Iterator[Row]:
    """Small rows to vary, the most telling first. More and more sizes stay as in the example,
    since a reference may have one built in, and a kernel may refuse others."""
    if space.elements(example) <= _SMALL:
        yield example
        return
    binding, rows = space.bind(example), Rows(space, [example])
    now, axes, inner_axes = lengths(binding), rows.axes(example), rows.inner_axes(example)
    inner, outer = cycle(_INNER), cycle(_OUTER)
    small = {axis: min(now[axis], next(inner if axis in inner_axes else outer)) for axis in axes}
    kept: tuple[Axis, ...]
    for kept in (some for count in range(3) for some in combinations(axes, count)):
        odd = {axis: n for axis, n in small.items() if axis not in kept}
        # Powers of two divide each other, as the heads of grouped queries must.
        even = {axis: min(now[axis], 1 << (n - 1).bit_length()) for axis, n in odd.items()}
        for changes in (odd, even):
            row = space.repaired(resized(binding, changes), kept)
            if row and space.elements(row) <= _AFFORDABLE and space.affordable(row):
                yield row


def made_up(
    space: Space, base: Row, kinds: Collection[str], is_taken: Callable[[Row], bool]
) -> list[Row]:
    """Those that stay inside the guard bands come first. `is_taken` tries a row on the kernel."""
    if "fill" not in kinds:
        base = base | {"fill": EXAMPLE}
    if space.elements(base) > _AFFORDABLE:
        forms = ("padded", "transposed") if "memory" in kinds else ()
        return [base, *(base | {"memory": form} for form in forms)]
    rows, may_resize = Rows(space, [base]), "shape" in kinds
    ordinary, sizes = _ordinary(rows, base, is_taken) if may_resize else (base, _ODD)
    found: list[Row | None] = [base, ordinary]
    found += [ordinary | extra for extra in single_variations(ordinary, space.signature, kinds)]
    if may_resize:
        found += rows.each_axis(base, sizes.along_inner, _ALONG_OUTER)
        found += rows.uniform(base, (1, 16))
        found += [rows.shaped(base, *shape) for shape in sizes.tiles]
    if may_resize and "fill" in kinds:
        # Short rows have tight bounds, and long ones show a narrow sum.
        if short := rows.shaped(base, 32, 8):
            found += [short | {"fill": fill} for fill in VARIED_FILLS]
        for long in rows.along(base, rows.inner_axes(base), [sizes.long]):
            found += [long | {"fill": fill} for fill in _LONG_FILLS]
    lead = space.signature.specs[space.signature.lead]
    if not space.signature.builtin:
        fills = VARIED_FILLS if "fill" in kinds else [EXAMPLE]
        found += [ordinary | {"dtype": d, "fill": fill} for d in lead.dtypes[1:] for fill in fills]
    return distinct(found)


def _ordinary(rows: Rows, base: Row, is_taken: Callable[[Row], bool]) -> tuple[Row, _Sizes]:
    """The row that meets every fill and memory form. If it were refused, none would be tried."""
    for sizes in (_ODD, _ROUND):
        if (row := rows.shaped(base, *sizes.ordinary)) and is_taken(row):
            return row, sizes
    return base, _ROUND
