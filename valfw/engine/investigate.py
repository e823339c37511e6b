"""Confirms a failure in a fresh process, and finds a small case that shows it."""

import time
from dataclasses import replace as replace_field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from valfw.engine.shrink import Shrinker
from valfw.engine.supervisor import Supervisor
from valfw.model.case import Case, Outcome, Row
from valfw.model.catalog import Catalog
from valfw.settings import Settings

_REPEATS = 3
_MAX_SECONDS = 60


class Finding(NamedTuple):
    reproduces: Literal["alone", "after", "sometimes"]
    # The calls that must come first.
    after: tuple[Case, ...] = ()
    shrunk: Row | None = None
    needs: tuple[str, ...] = ()


def investigate(settings: Settings, catalog: Catalog, case: Case, earlier: list[Case]) -> Finding:
    """`earlier` are calls of the same kernel that came before it in its process."""
    settings = replace_field(settings, save=None)
    with Supervisor(settings) as runner:
        outcome = runner.run(case)
        if outcome.status != "failed":
            return _with_history(settings, case, earlier)
        dead = outcome.check in ("crash", "timeout")
        if not dead and any(runner.run(case).status != "failed" for _ in range(_REPEATS)):
            # A kernel that is wrong on its first call alone is not one that comes and goes.
            steady = all(_fresh(settings, [case]).status == "failed" for _ in range(_REPEATS))
            return Finding("alone" if steady else "sometimes")
        if case.fixture != "run":
            return Finding("alone")
        shrinker = Shrinker(runner, catalog, case, outcome)
        start, shrunk = shrinker.row, shrinker.shrink()
    # The candidates shared a process, so the smallest may owe its failure to the others.
    small = replace(case, row=shrunk)
    if shrunk != start and not dead and _fresh(settings, [small]).check != outcome.check:
        return Finding("alone", shrunk=start)
    return Finding("alone", shrunk=shrunk, needs=tuple(shrinker.needs()))


def _with_history(settings: Settings, case: Case, earlier: list[Case]) -> Finding:
    def fails_after(history: list[Case]) -> bool:
        return _fresh(settings, [*history, case]).status == "failed"

    history = next(filter(fails_after, (earlier[:1], earlier[-1:], earlier)), []) if earlier else []
    deadline = time.monotonic() + _MAX_SECONDS
    while len(history) > 1 and time.monotonic() < deadline:
        half = len(history) // 2
        # The middle half keeps together the calls that the cut would part.
        parts = history[:half], history[half:], history[half // 2 : half // 2 + half]
        if not (part := next(filter(fails_after, parts), None)):
            break
        history = part
    # A fault that comes and goes could get this far by chance, and would then fail alone too.
    if history and fails_after(history) and not any(fails_after([]) for _ in range(2)):
        return Finding("after", tuple(history))
    return Finding("sometimes")


def _fresh(settings: Settings, cases: list[Case]) -> Outcome:
    """The last case's outcome, in a new process."""
    with Supervisor(settings) as runner:
        return [runner.run(case) for case in cases][-1]
