"""The generated tests of the modes `huge` and `exhaustive`."""

from collections.abc import Iterator, Sequence

from valfw.generation.rows import Rows
from valfw.model.case import Row

_PART = 2**24
_HALVES = ("f16", "bf16")


def huge_rows(rows: Rows, retyped: Sequence[Row]) -> list[Row | None]:
    """Blocks whose size is no power of two, so that an offset which wraps meets other values.

    `retyped` has the columns of each other dtype. One of 16 bits needs half the memory.
    """
    matrix = rows.matrix()
    is_matrix = len(rows.space.bind(matrix).shapes[rows.signature.lead]) == 2
    block = rows.shaped(matrix, 67, 1024) if is_matrix else rows.wide()
    block = block or rows.wide() or rows.plain
    if block.get("dtype") in _HALVES:
        return [block]
    halves = [columns for columns in retyped if columns.get("dtype") in _HALVES]
    untyped = {column: value for column, value in block.items() if not column.endswith("dtype")}
    return [block, *(untyped | columns for columns in halves[:1])]


def exhaustive_rows(rows: Rows) -> Iterator[Row]:
    """Together they hold every f32."""
    if not rows.signature.is_unary:
        return
    # Not by `shaped`, which keeps rows quick.
    small = rows.shaped(rows.matrix(), 64, 64) or rows.plain
    row = {c: v for c, v in small.items() if not c.endswith(("shape", "dtype"))} | {"dtype": "f32"}
    for shape in ([4096, 4096], [_PART]):
        if rows.space.broken(row | {"shape": shape}) == []:
            for first in range(0, 2**32, _PART):
                yield row | {"shape": shape, "fill": {"bits": [first]}}
            return
