"""The JSON report. A field may be added; none may be removed or change its meaning."""

from typing import Any, Literal

from msgspec import Struct

from valfw.model.case import Row, Status, Timing, Weakness, WorstError
from valfw.model.failure import ErrorMap, Severity
from valfw.model.tolerance import Allowance

FORMAT = 1


class Record(Struct, omit_defaults=True, gc=False):
    """One case. The fields that it shares with `Outcome` and `Bound` mean the same."""

    id: str
    operator: str
    backend: str
    fixture: str
    # The row. Numbers that JSON lacks are the texts "nan", "inf" and "-inf".
    params: Row
    status: Status
    check: str | None = None
    message: str = ""
    repro: str = ""
    cause: str = ""
    bound: str = ""
    used: float | None = None
    weak: bool = False
    allowance: Allowance | None = None
    error_map: ErrorMap | None = None
    weakness: Weakness | None = None
    untracked: str = ""
    wraps: str = ""
    typical: float | None = None
    # In the mode `exhaustive`.
    worst: WorstError | None = None
    # Of a case that `valfw bench` timed.
    time: Timing | None = None
    # Of a failure, with the least that the kernel would have to declare to pass.
    severity: Severity | None = None
    declaration: dict[str, Any] = {}
    # The sizes of the operator's named dimensions, and whether an input has no elements.
    dimensions: dict[str, int] = {}
    empty: bool = False
    # The values of the columns that the row leaves out. Older reports do not say.
    defaults: Row = {}
    # Its test has the mode `disabled`, so it was never meant to run.
    disabled: bool = False
    # What the kernel printed, if it failed.
    output: str = ""
    # The places (file:line) of the known-failure entries that match, and the reason if xfailed.
    known: tuple[str, ...] = ()
    reason: str = ""
    # The rest is set on the first failure of a group only.
    # In a fresh process it fails: alone; only after earlier calls; or it is flaky.
    reproduces: Literal["alone", "after", "sometimes"] | None = None
    shrunk: Row | None = None
    shrunk_dimensions: dict[str, int] = {}
    # Columns that the shrinker could not make plain: "memory=padded (passes when contiguous)".
    needs: tuple[str, ...] = ()


class Known(Struct):
    """A known-failure entry, and how many cases it matches before sharding and `-k`."""

    location: str
    reason: str
    cases: int


class Shard(Struct, frozen=True):
    index: int
    count: int


class Scope(Struct, kw_only=True):
    """What a run set out to check, and what stood in its way."""

    # Versions, the platform, and under "backends" the device of each.
    environment: dict[str, Any] = {}
    # A digest of what was selected before sharding: the shards of one run agree on it.
    selection: str = ""
    # By operator, then backend: the cases left out because the kernel does not declare them.
    not_offered: dict[str, dict[str, int]] = {}
    # Backends that could not start, and how to get each.
    unavailable: dict[str, str] = {}
    # The user's own entries: those that ship with a backend never fail a run.
    known: list[Known] = []
    # A sentence for each suite, backend or kernel that was named and has no case.
    unchecked: list[str] = []
    # Mistakes in the project's files, and crashes that no one case explains.
    errors: list[str] = []


class Report(Scope, kw_only=True):
    format: int
    seed: int
    # When the run began, in ISO 8601 and UTC. Older reports do not say.
    started: str = ""
    mode: str = "all"
    shard: Shard | None = None
    # False if the run was interrupted or stopped early, or has not ended yet.
    complete: bool = True
    cases: list[Record]
