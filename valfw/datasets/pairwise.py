"""Covering arrays: few rows in which every two levels of different factors meet.

Rows are built greedily, then a local search takes some away. Work is counted, never timed, and
chance has a fixed seed: the rows are the same on every machine.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

from valfw.datasets.covering.constraints import Rule
from valfw.datasets.covering.greedy import Greedy
from valfw.datasets.covering.model import Model
from valfw.datasets.covering.thinning import thin
from valfw.limits import MAX_PAIRS, MAX_PAIRWISE_FACTORS, MAX_PAIRWISE_LEVELS

__all__ = ["Rule", "check_size", "cover"]

Levels = tuple[int, ...]


def cover(sizes: Sequence[int], rules: Sequence[Rule] = ()) -> Sequence[Levels]:
    """Sorted rows that obey the rules and hold every pair of levels that any such row can hold.

    Factor i has the levels range(sizes[i]). Raises ValueError past a limit.
    """
    check_size(sizes)
    if 0 in sizes:
        return ()
    return _search(sizes, rules) if rules else _unconstrained(tuple(sizes))


def check_size(sizes: Sequence[int]) -> None:
    pairs = (sum(sizes) ** 2 - sum(size * size for size in sizes)) // 2
    for found, limit, what in (
        (len(sizes), MAX_PAIRWISE_FACTORS, "datasets"),
        (sum(sizes), MAX_PAIRWISE_LEVELS, "rows in its datasets"),
        (pairs, MAX_PAIRS, "pairs"),
    ):
        if found > limit:
            raise ValueError(f"it is past the limit of {limit:,} {what}")


@lru_cache(maxsize=256)
def _unconstrained(sizes: Levels) -> Sequence[Levels]:
    varied = sorted((f for f, size in enumerate(sizes) if size > 1), key=lambda f: -sizes[f])
    if len(varied) <= 2:
        return tuple(product(*map(range, sizes)))
    if len(varied) > 3:
        return _search(sizes, ())
    # A Latin rectangle, which no array beats.
    first, second, third = varied
    rows, row = [], [0] * len(sizes)
    for a, b in product(range(sizes[first]), range(sizes[second])):
        row[first], row[second], row[third] = a, b, (a + b) % sizes[third]
        rows.append(tuple(row))
    return tuple(sorted(rows))


def _search(sizes: Sequence[int], rules: Sequence[Rule]) -> Sequence[Levels]:
    model = Model(sizes, rules)
    if len(sizes) < 2:
        rows = product(*map(range, sizes))
        return [row for row in rows if model.solver.complete(list(row)) is not None]
    return tuple(sorted(map(tuple, thin(model, list(Greedy(model).rows())))))
