"""One round: a short stretch in which a call is warmed up and timed many times."""

import time
from statistics import median
from typing import NamedTuple

from valfw.timing.stopwatch import Call, Lap, Stopwatch

# A batch is long beside the cost of reading a clock, and short beside a scheduler's time slice.
# So most batches run undisturbed even on a busy machine, and their median ignores the others.
_BATCH_SECONDS = 500e-6
_MOST_CALLS = 10_000
_WARM_UP_SECONDS, _ROUND_SECONDS = 0.003, 0.012
_FEWEST_BATCHES = 3
# After so long, a round no longer waits for those.
_LONG_ROUND_SECONDS = 0.1


class Work(NamedTuple):
    call: Call
    # Neither of these is timed. The first comes before each call, to restore what a call changes.
    prepare: Call | None = None
    # This comes before the last call of a round, to spoil the outputs or give new values.
    disturb: Call | None = None


class Round(NamedTuple):
    # For one call: the median of the batches.
    seconds: float
    # The last call, timed alone.
    last: Lap


def run_round(work: Work, stopwatch: Stopwatch) -> Round:
    """Nothing tells the call that it is the last, so a check of its result speaks for all."""

    def lap(count: int) -> Lap:
        if work.prepare:
            return stopwatch.time_prepared(work.call, count, work.prepare)
        return stopwatch.time(work.call, count)

    count, began = 1, time.perf_counter()
    fastest = lap(count).seconds
    # What the first call compiled or loaded does not count towards the warm-up.
    took, began = time.perf_counter() - began, time.perf_counter()
    slow = took > _LONG_ROUND_SECONDS
    while not slow and time.perf_counter() - began < _WARM_UP_SECONDS:
        fastest = min(fastest, lap(count).seconds)
        if stopwatch.batches:
            count = _calls_in_batch(fastest)

    times: list[float] = []
    began = time.perf_counter()
    while not slow and not _is_over(len(times), time.perf_counter() - began):
        times.append(lap(count).seconds)
    if work.disturb:
        work.disturb()
    last = lap(1)
    return Round(median([*times, last.seconds]), last)


def _calls_in_batch(seconds: float) -> int:
    return max(1, int(_BATCH_SECONDS / max(seconds, _BATCH_SECONDS / _MOST_CALLS)))


def _is_over(batches: int, seconds: float) -> bool:
    enough = batches >= _FEWEST_BATCHES
    return seconds > (_ROUND_SECONDS if enough else _LONG_ROUND_SECONDS)
