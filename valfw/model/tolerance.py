"""Tolerances, and how they are written in suites and in a kernel's options."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from valfw.errors import suggest
from valfw.names import choose, dtype_name

_Amount = Annotated[float, Meta(ge=0, le=1e300)]
# The names that NumPy and torch use.
SYNONYMS = {"rtol": "rel", "atol": "abs"}


class Allowance(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Errors that add up to what an element may miss by, and the share that may miss by more."""

    ulp: _Amount = 0.0
    rel: _Amount = 0.0
    abs: _Amount = 0.0
    mismatch: Annotated[float, Meta(ge=0, le=1)] = 0.0


Tolerance = Literal["auto", "exact"] | Allowance
# One for all results, or one for each dtype. A dtype that is left out has "auto".
Tolerances = Tolerance | dict[str, Tolerance]

_KEYS = (*Allowance.__struct_fields__, *SYNONYMS)


def tolerance_for(tolerances: Tolerances, dtype: str) -> Tolerance:
    return tolerances.get(dtype, "auto") if isinstance(tolerances, dict) else tolerances


def read_tolerances(value: Any) -> Tolerances:
    """Raises ValueError."""
    if _is_by_dtype(value):
        return {dtype_name(dtype): _read_tolerance(item) for dtype, item in value.items()}
    return _read_tolerance(value)


def _is_by_dtype(value: Any) -> bool:
    if not isinstance(value, Mapping) or value.keys() & set(_KEYS):
        return False
    return any(isinstance(item, Mapping) or item in ("auto", "exact") for item in value.values())


def _read_tolerance(value: Any) -> Tolerance:
    if isinstance(value, str):
        return "auto" if choose("tolerance", value, ("auto", "exact")) == "auto" else "exact"
    if not isinstance(value, Mapping) or not value:
        raise ValueError(f"tolerance is auto, exact or a mapping of {', '.join(_KEYS)}")
    return read_allowance(value)


def read_allowance(value: Mapping[str, Any]) -> Allowance:
    """Raises ValueError."""
    for name in value:
        if name not in _KEYS:
            raise ValueError(f"unknown key {name!r} in tolerance{suggest(name, _KEYS)}")
        if SYNONYMS.get(name) in value:
            raise ValueError(f"{name} is another name for {SYNONYMS[name]}; give one of them")
    amounts = {SYNONYMS.get(name, name): amount for name, amount in value.items()}
    try:
        allowance = msgspec.convert(amounts, Allowance, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"bad tolerance {dict(value)!r:.60}: {error}") from None
    if allowance.mismatch == 1:
        raise ValueError("a mismatch of 1 lets every element be wrong; it is a share, such as 0.01")
    return allowance
