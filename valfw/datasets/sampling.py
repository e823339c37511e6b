"""Draws rows from a run without going through it, the same ones on every machine."""

from random import Random

from valfw.datasets.sequences import Picked, Run
from valfw.errors import Location, SpecError
from valfw.limits import MAX_CASES, MAX_DRAWS, MAX_SCANNED_ROWS


def below(random: Random, bound: int) -> int:
    """A number in range(bound). Only `random()` is sure to stay the same in later Pythons."""
    if bound < 2**43:
        return int(random.random() * bound)
    number = bits = 0
    while bits < bound.bit_length() + 10:
        number, bits = number << 53 | int(random.random() * 2**53), bits + 53
    return number * bound >> bits


def sample(run: Run, size: int, key: str, location: Location) -> Run:
    """`size` rows, or all if there are fewer, in their order. `key` decides which."""
    if size >= run.span:
        return run
    if size > MAX_CASES:
        raise SpecError(location, f"a sample is past the limit of {MAX_CASES:,} rows")
    random = Random(key)
    if run.has_gaps:
        found = _reject(run, size, random)
        if len(found) == size:
            return Picked(run, sorted(found))
        try:
            run = run.dense()
        except SpecError as error:
            if run.span <= MAX_SCANNED_ROWS:
                raise
            cause = (
                f"sample found {len(found):,} of {size:,} rows within the limit of {MAX_DRAWS:,} "
                f"draws: the filter keeps too few; narrow the columns, or compute one with let"
            )
            raise SpecError(location, cause) from error
    # Floyd's algorithm: one draw a row, however close the size is to the span.
    chosen: set[int] = set()
    for top in range(max(run.span - size, 0), run.span):
        position = below(random, top + 1)
        chosen.add(top if position in chosen else position)
    return Picked(run, sorted(chosen))


def _reject(run: Run, size: int, random: Random) -> set[int]:
    found: set[int] = set()
    # Past a quarter of the span, a scan is the cheaper way.
    for _ in range(min(run.span // 4, MAX_DRAWS)):
        if len(found) == size:
            break
        position = below(random, run.span)
        if run.at(position) is not None:
            found.add(position)
    return found
