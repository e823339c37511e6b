"""What a tracked run of a reference notices on its way, beside the errors themselves."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from valfw.errors import Untracked, users_line
from valfw.tensors.dtypes import Array, is_float, width


class Wrap(NamedTuple):
    line: str
    bits: int


@dataclass
class Notes:
    # The first line at which tracked integers became plain ones, and whether a whole array did.
    escape: str | None = None
    array_escaped: bool = False
    # The narrowest integer arithmetic that overflowed.
    wrap: Wrap | None = None
    # The most terms in one sum, and whether some step may be rounded to 16 bits.
    longest_sum: int = 0
    narrowed: bool = False
    # Such a step may overflow.
    overflowed: bool = False


NOTES: ContextVar[Notes] = ContextVar("notes")


@contextmanager
def taking_notes(notes: Notes) -> Iterator[Notes]:
    token = NOTES.set(notes)
    try:
        yield notes
    finally:
        NOTES.reset(token)


def note_escape(array: Array) -> None:
    notes = NOTES.get(Notes())
    if notes.escape is None or (array.ndim and not notes.array_escaped):
        notes.escape = _current_line()
    notes.array_escaped |= array.ndim > 0


def refuse_if_lost(constant: Any) -> None:
    """After `TABLE[index]`, plain floats may come from the inputs by unseen arithmetic."""
    notes = NOTES.get(None)
    if not notes or notes.escape is None or not isinstance(constant, np.ndarray | np.generic):
        return
    suspect = is_float(constant.dtype) and (constant.ndim or notes.array_escaped)
    if suspect and (np.rint(constant) != constant).any():  # masks and counts are exact
        raise Untracked("it indexes a plain array with a tensor", notes.escape)


def note_sum(terms: int) -> None:
    if notes := NOTES.get(None):
        notes.longest_sum = max(notes.longest_sum, terms)


def note_narrowing(overflows: bool) -> None:
    if notes := NOTES.get(None):
        notes.narrowed = True
        notes.overflowed |= overflows


def note_wrap(value: Array, in_floats: Any) -> None:
    """`in_floats` is the same integer result, computed in float64."""
    bits, notes = width(value.dtype), NOTES.get(Notes())
    if notes.wrap and notes.wrap.bits <= bits:
        return
    if (np.abs(in_floats - value.astype(np.float64)) > 2.0 ** (bits - 1)).any():
        notes.wrap = Wrap(_current_line(), bits)


def _current_line() -> str:
    stack = traceback.walk_stack(sys._getframe())
    return users_line(traceback.StackSummary.extract(stack, lookup_lines=False)[::-1])
