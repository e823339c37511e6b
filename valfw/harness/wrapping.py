"""Integers that overflow inside a reference whose operator does not declare `wraps=True`.

A result no wider than the arithmetic that wrapped may be meant so, as in a hash: it is judged,
and the report names the line. One that is wider, or a float, has simply lost its high bits.
"""

from collections.abc import Mapping

import numpy as np

from valfw.bounds.precision import Precision
from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow, Unsupported
from valfw.model.binding import Binding
from valfw.tensors.dtypes import DType, Tensors, facts_of, is_float, round_to, width
from valfw.tensors.integers import saturated

_ADVICE = "widen them first, as by astype(np.int64), or declare wraps=True"
# Following each step of a larger case, for the sake of its indices, would take most of its time.
_LARGE = 1 << 20


def review(
    reference: ReferenceResult, dtypes: Mapping[str, DType], precision: Precision, binding: Binding
) -> str:
    """The line at which integers wrap, if any. Raises if the results cannot be meant so."""
    operator = reference.operator
    known = operator.wraps or operator.exact or operator.signature.builtin
    if known or not _integers(reference):
        return ""
    if reference.elements > _LARGE and all(map(is_float, dtypes.values())):
        return operator.signature.source if _depends_on_width(reference) else ""
    reference.track(precision)
    wrap = reference.notes.wrap
    if not wrap:
        unseen = reference.untracked or reference.notes.array_escaped
        return operator.signature.source if unseen and _depends_on_width(reference) else ""
    if all(not is_float(dtype) and width(dtype) <= wrap.bits for dtype in dtypes.values()):
        return wrap.line
    text = f"{wrap.line}: {wrap.bits}-bit integers wrap in the reference; {_ADVICE}"
    fills = [binding.fill(name) for name in binding.inputs]
    # Those fills reach the limits of the type, where not every reference has a right result.
    if any(isinstance(fill, str) and fill != "uniform" for fill in fills):
        raise Unsupported(text)
    raise BadRow(text)


def refuse_if_exact(reference: ReferenceResult, results: Tensors, line: str) -> None:
    """A kernel that gives what the reference would have, had it not wrapped, is not to blame."""
    if (wide := _in_64_bits(reference)) is None:
        return
    for name, result in results.items():
        convert = round_to if is_float(result.dtype) else saturated
        if result.dtype == bool or not np.array_equal(result, convert(wide[name], result.dtype)):
            return
    raise BadRow(f"{line}: integers wrap in the reference, and not in the kernel; {_ADVICE}")


def _integers(reference: ReferenceResult) -> Tensors:
    return {n: a for n, a in reference.inputs.items() if facts_of(a.dtype).kind == "integer"}


def _in_64_bits(reference: ReferenceResult) -> Tensors | None:
    integers = _integers(reference).items()
    wide = {name: a.astype(np.int64) for name, a in integers if width(a.dtype) < 64}
    try:
        return reference.of(wide).results if wide else None
    except BadRow:  # it is written for its own dtypes
        return None


def _depends_on_width(reference: ReferenceResult) -> bool:
    wide = _in_64_bits(reference) or {}
    return not all(np.array_equal(r, reference.results[n], equal_nan=True) for n, r in wide.items())
