"""Cases and outcomes: small frozen values that cross between processes and hold no arrays."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from valfw.errors import Location

Row = dict[str, Any]
Status = Literal["passed", "failed", "skipped", "xfailed"]

_Amount = Annotated[float, Meta(ge=0, le=1e300)]


class Allowance(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Errors that add up to what an element may miss by, and the share that may miss by more."""

    ulp: _Amount = 0.0
    rel: _Amount = 0.0
    abs: _Amount = 0.0
    mismatch: Annotated[float, Meta(ge=0, le=1)] = 0.0


Tolerance = Literal["auto", "exact"] | Allowance


class Case(Struct, frozen=True, gc=False):
    """One row of one test on one backend."""

    id: str
    operator: str
    backend: str
    fixture: str
    row: Row
    tolerance: Tolerance = "auto"
    seed: int = 0
    timeout: float | None = None
    location: Location | None = None


class ErrorMap(Struct, frozen=True):
    """Where the wrong elements lie: the output as a grid, its innermost axis running across."""

    shape: list[int]
    # One string a grid row. A digit is the share of that cell that is wrong: 0 none, 9 all.
    cells: list[str]


class Outcome(Struct, frozen=True, omit_defaults=True, gc=False):
    """What running a case showed."""

    status: Status
    check: str | None = None
    # Why it failed or was skipped: one line, then indented details.
    message: str = ""
    # Tells apart failures of one check that have different causes, such as two exceptions.
    cause: str = ""
    # Where the allowed error came from: derived, estimated, given, explicit, exact or check.
    bound: str = ""
    # The largest share of its allowed error that any element used.
    used: float | None = None
    # A constant output would have passed.
    weak: bool = False
    # What the kernel declared on top of the derived bound.
    allowance: Allowance | None = None
    error_map: ErrorMap | None = None
    # Columns that pin the inputs of the worst element, for the shrinker to try.
    witness: Row | None = None
    # What the kernel printed.
    output: str = ""


def jsonable(value: Any) -> Any:
    """A row or value for strict JSON, with "nan", "inf" and "-inf" for the numbers it lacks."""
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
