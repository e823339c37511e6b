"""Confirms a failure in a fresh process, and finds a small case that shows it."""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from valfw.engine.executor import Executor
from valfw.engine.shrink import Need, Shrinker
from valfw.model.case import Case, Outcome, Row
from valfw.model.catalog import Catalog

_REPEATS = 3
_MAX_SECONDS = 60

# Gives an executor that has run nothing yet.
Fresh = Callable[[], Executor]


class Replay(NamedTuple):
    """A failed case, and the calls of the same kernel that came before it in its process."""

    case: Case
    earlier: list[Case]


class Finding(NamedTuple):
    reproduces: Literal["alone", "after", "sometimes"]
    # The calls that must come first.
    after: tuple[Case, ...] = ()
    shrunk: Row | None = None
    needs: tuple[Need, ...] = ()


def investigate(fresh: Fresh, catalog: Catalog, replay: Replay) -> Finding:
    case = replay.case
    with fresh() as executor:
        outcome = executor.run(case)
        if outcome.status != "failed":
            return _with_history(fresh, case, replay.earlier)
        if case.mode == "huge":  # a smaller block makes no smaller case
            return Finding("alone")
        fatal = outcome.check in ("crash", "timeout")
        if not fatal and not _always_fails(lambda: executor.run(case)):
            # A kernel that is wrong on its first call alone is not flaky.
            steady = _always_fails(lambda: _last(fresh, [case]))
            return Finding("alone" if steady else "sometimes")
        if case.fixture != "run":
            return Finding("alone")
        shrinker = Shrinker(executor, catalog, case, outcome)
        start, shrunk = shrinker.row, shrinker.shrink()
    # The candidates shared a process, so the smallest may owe its failure to the others.
    small = replace(case, row=shrunk)
    if shrunk != start and not fatal and _last(fresh, [small]).check != outcome.check:
        return Finding("alone", shrunk=start)
    return Finding("alone", shrunk=shrunk, needs=tuple(shrinker.needs()))


def _always_fails(run: Callable[[], Outcome]) -> bool:
    for _ in range(_REPEATS):
        outcome = run()
        if outcome.status != "failed":
            return False
    return True


def _with_history(fresh: Fresh, case: Case, earlier: list[Case]) -> Finding:
    def fails_after(history: list[Case]) -> bool:
        return _last(fresh, [*history, case]).status == "failed"

    def first_that_shows_it(*histories: list[Case]) -> list[Case]:
        for history in histories:
            if fails_after(history):
                return history
        return []

    if not earlier:
        return Finding("sometimes")
    history = first_that_shows_it(earlier[:1], earlier[-1:], earlier)
    deadline = time.monotonic() + _MAX_SECONDS
    while len(history) > 1 and time.monotonic() < deadline:
        half = len(history) // 2
        # The middle half keeps together the calls that the cut would part.
        middle = history[half // 2 : half // 2 + half]
        part = first_that_shows_it(history[:half], history[half:], middle)
        if not part:
            break
        history = part
    if not history or not fails_after(history):
        return Finding("sometimes")
    # A flaky kernel could get this far by chance, and would then fail alone too.
    for _ in range(2):
        if fails_after([]):
            return Finding("sometimes")
    return Finding("after", tuple(history))


def _last(fresh: Fresh, cases: list[Case]) -> Outcome:
    with fresh() as executor:
        for earlier in cases[:-1]:
            executor.run(earlier)
        return executor.run(cases[-1])
