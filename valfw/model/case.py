"""Cases and outcomes: small frozen values that cross between processes and hold no arrays."""

import math
from typing import Any, Literal

from msgspec import Struct

from valfw.errors import Location
from valfw.model.failure import Failure
from valfw.model.tolerance import Allowance, Tolerances

Row = dict[str, Any]
Status = Literal["passed", "failed", "skipped", "xfailed"]
# Why a pass proves little: one value would pass everywhere, or most elements are unspecified.
Weakness = Literal["constant", "unspecified"]
# What the caches hold when a timed call starts: its tensors, or other data.
Cache = Literal["warm", "cold"]


class Case(Struct, frozen=True, gc=False):
    """One row of one test on one backend."""

    id: str
    operator: str
    backend: str
    fixture: str
    row: Row
    tolerance: Tolerances = "auto"
    seed: int = 0
    timeout: float | None = None
    location: Location | None = None
    # In these modes a `run` case has one call, of another kind.
    mode: Literal["", "huge", "exhaustive"] = ""
    # For so many seconds the call is repeated, to look for a race.
    repeat_for: float = 0
    # Each configuration of the kernel is checked, and not only the one that it chooses.
    every_config: bool = False
    # Its outcome is to say which way the kernel went.
    traced: bool = False
    # It is one turn of timed calls, with such caches. The usual ones depend on the device.
    timed: Cache | Literal["usual"] | None = None


class WorstError(Struct, frozen=True):
    """Of a unary kernel, over so many inputs."""

    ulp: float
    # Where it lies. As in a row, the numbers that JSON lacks are texts.
    x: float | str
    inputs: int


class Timing(Struct, frozen=True):
    """Seconds for one call of a kernel: the median, and an interval around it."""

    median: float
    low: float
    high: float
    # Of the inputs and outputs, each counted once.
    bytes: int = 0
    # What measured it, in words.
    clock: str = ""
    cache: Cache = "warm"
    # The time in each round. Those of one row's backends were measured in turn.
    rounds: tuple[float, ...] = ()
    # The medians of fixed workloads that were timed between its rounds, if it ran on the host.
    yardsticks: tuple[float, ...] = ()
    # It runs on several threads, and other processes were taking cores from them.
    crowded: bool = False
    # The kernel answers far sooner when its inputs repeat, so these are times on new values.
    memoizes: bool = False


class Turn(Struct, frozen=True):
    """What one round of a timed case measured. Its fields are as those of `Timing`."""

    seconds: float
    # Of its last call, which had new values.
    on_new_values: float
    bytes: int
    clock: str
    cache: Cache
    # The hardware, without versions of software.
    device: str
    yardsticks: tuple[float, ...]
    # The share of all cores that other processes had.
    crowding: float


class Bound(Struct, frozen=True, gc=False):
    """How results were judged."""

    # Where the allowed error came from: derived, estimated, given, explicit, exact or check.
    kind: str = ""
    # What the kernel declared on top of a derived bound.
    allowance: Allowance | None = None
    # What in the reference kept the bound from being derived, with its line.
    untracked: str = ""
    # The line at which integers wrap in the reference, if the operator does not declare it.
    wraps: str = ""


class Outcome(Struct, frozen=True, gc=False):
    """What running a case showed."""

    status: Status
    failure: Failure | None = None
    # Why it was skipped.
    reason: str = ""
    bound: Bound = Bound()
    # The largest share of its worst-case bound that any element used, beyond the last rounding.
    used: float | None = None
    # The error in units of the typical error, where that limit was applied.
    typical: float | None = None
    weakness: Weakness | None = None
    # What the kernel printed.
    output: str = ""
    worst: WorstError | None = None
    # Of a traced case: a number for each branch that the kernel took, and each kernel it launched.
    # The two ways out of one fork differ in the lowest bit alone.
    branches: frozenset[int] = frozenset()
    turn: Turn | None = None

    @property
    def check(self) -> str | None:
        return self.failure.check if self.failure else None


def printable(text: str) -> str:
    """Text that UTF-8 can hold. File names and exceptions may carry lone surrogates."""
    return text.encode(errors="backslashreplace").decode()


def jsonable(value: Any) -> Any:
    """A row or value for strict JSON, with "nan", "inf" and "-inf" for the numbers it lacks."""
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
