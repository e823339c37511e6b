"""The JSON report. A field may be added; none may be removed or change its meaning."""

from typing import Any, Literal

from msgspec import Struct

from valfw.model.case import Allowance, ErrorMap, Row, Status

FORMAT = 1


class Record(Struct, omit_defaults=True, gc=False):
    """One case. The fields that it shares with `Outcome` mean the same."""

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
    # The places (file:line) of the known-failure entries that match, and the reason if xfailed.
    known: tuple[str, ...] = ()
    reason: str = ""
    # The rest is set on the first failure of a group only.
    # In a fresh process it fails: alone; only after earlier calls; or it comes and goes.
    reproduces: Literal["alone", "after", "sometimes"] | None = None
    shrunk: Row | None = None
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


class Report(Struct, kw_only=True):
    format: int
    seed: int
    # Versions, the platform, and under "backends" the device of each.
    environment: dict[str, Any]
    mode: str = "all"
    shard: Shard | None = None
    # A digest of what was selected before sharding: the shards of one run agree on it.
    selection: str = ""
    # False if the run was interrupted or stopped early.
    complete: bool = True
    # By operator, then backend: the cases left out because the kernel does not declare them.
    not_offered: dict[str, dict[str, int]] = {}
    # Backends that could not start, and how to get each.
    unavailable: dict[str, str] = {}
    # The user's own entries: those that ship with a backend never fail a run.
    known: list[Known] = []
    cases: list[Record]
