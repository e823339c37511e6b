"""The rows that an operator is timed on when no suite says: one for each level of memory."""

import math
from collections.abc import Iterable, Iterator

from valfw.generation.rows import Rows, distinct
from valfw.generation.space import Measure, Space
from valfw.generation.start import start_rows
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import Capabilities
from valfw.model.resizing import Axis, axes_of, lengths, resized
from valfw.model.signature import Signature

# Elements of the inputs. In f32 these fit a first-level cache, a second, and hardly a third.
_ELEMENTS = (1 << 12, 1 << 17, 1 << 22)
# The reference has to take them too.
_STEPS_AN_ELEMENT = 32
# For a built-in operator this stands for about four million elements of output.
_MOST_EFFORT = 900 << 20
# An innermost axis is about so many times as long as the others.
_INNER_WEIGHT = 4
_FEW_AXES, _HEAD = 4, 64


def bench_rows(
    signature: Signature, kernels: Iterable[Capabilities], measure: Measure
) -> list[Row]:
    """Kernels that take the same sizes get the same rows. Raises BadRow."""
    kinds = {(k.where, tuple(_columns(signature, k).items())) for k in kernels} or {((), ())}
    rows: list[Row] = []
    for where, columns in sorted(kinds, key=str):
        space = Space(signature, where, measure)
        rows += _grown(Rows(space, start_rows(space, dict(columns))))
    return sorted(distinct(rows), key=Space(signature).elements)


def _columns(signature: Signature, kernel: Capabilities) -> Row:
    """What a kernel needs beyond the lead's dtype, which `retype` sees to."""
    columns: Row = {}
    if signature.has_layouts and "NCHW" not in kernel.layouts:
        columns["layout"] = "NHWC"
    usual = Binding(signature, {})
    declared = {name: d for name, d in kernel.dtypes.items() if name in signature.inputs and d}
    if declared.keys() <= {signature.lead}:
        return columns
    if usual.dtype(signature.lead) not in declared.get(
        signature.lead, [usual.dtype(signature.lead)]
    ):
        columns["dtype"] = declared[signature.lead][0]
    typed = Binding(signature, columns)
    return columns | {f"{n}.dtype": d[0] for n, d in declared.items() if typed.dtype(n) not in d}


def _grown(rows: Rows) -> Iterator[Row]:
    """Lengths are powers of two where the rules allow, and the shortest is doubled first."""
    space, row, inner = rows.space, rows.matrix(), rows.inner_axes(rows.matrix())
    longest = _longest(rows, row)
    for axis, limit in longest.items():
        length = min(limit, lengths(space.bind(row))[axis])
        row = _with_length(space, row, axis, 1 << max(0, length.bit_length() - 1)) or row

    for most in _ELEMENTS:
        growing = list(longest)
        while growing:
            now = lengths(space.bind(row))
            axis = min(growing, key=lambda a: now[a] / (_INNER_WEIGHT if a in inner else 1))
            larger = _with_length(space, row, axis, 1 << now[axis].bit_length())
            larger = larger or _with_length(space, row, axis, 2 * now[axis])
            if larger and now[axis] < longest[axis] and _fits(space, larger, most):
                row = larger
            else:
                growing.remove(axis)
        yield row


def _longest(rows: Rows, row: Row) -> dict[Axis, int]:
    """The axes to grow, and how far. One with a default that the lead lacks is a window's."""
    signature = rows.signature
    of_lead = axes_of(rows.space.bind(row), signature.lead)
    axes = [a for a in rows.axes(row) if a in of_lead or not signature.dimensions.get(a.name)]
    longest = dict.fromkeys(axes, max(_ELEMENTS))
    if len(rows.axes(row)) > _FEW_AXES:
        # As in attention. Short heads and a batch of one leave room for the other lengths.
        longest |= {axis: _HEAD for axis in rows.inner_axes(row) if axis in longest}
        if len(of_lead) >= _FEW_AXES:
            longest[of_lead[0]] = 1
    return longest


def _with_length(space: Space, row: Row, axis: Axis, length: int) -> Row | None:
    """Other lengths may have to follow, but none may shrink, so that growing comes to an end."""
    before = lengths(space.bind(row))
    found = space.repaired(resized(space.bind(row), {axis: length}), [axis])
    if found is None:
        return None
    after = lengths(space.bind(found))
    kept = all(after[other] >= size for other, size in before.items() if other != axis)
    return found if kept and after[axis] == length else None


def _fits(space: Space, row: Row, most: int) -> bool:
    """Beyond the `most` elements, there are some to spare for weights and the like."""
    if space.elements(row) > 1.1 * most or _steps(space.bind(row)) > _STEPS_AN_ELEMENT * most:
        return False
    if not space.signature.builtin:
        return space.affordable(row)
    effort = space.effort(row)
    return effort is not None and effort.bytes <= _MOST_EFFORT


def _steps(binding: Binding) -> int:
    """Those of a contraction: the product of its lengths.

    A built-in operator's joins its first two inputs. Of another's, nothing is known.
    """
    if not binding.signature.builtin:
        return math.prod(lengths(binding).values())
    axes = {axis for name in [*binding.inputs][:2] for axis in axes_of(binding, name)}
    return math.prod(n for axis, n in lengths(binding).items() if axis in axes)
