"""Judges a kernel's results against the reference's, honouring what the kernel declares."""

from typing import Literal, NamedTuple

import numpy as np

from valfw.bounds.precision import Precision
from valfw.compare import diagnose, evidence
from valfw.compare.expected import Expected
from valfw.compare.judge import judge
from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow, Failed
from valfw.harness import wrapping
from valfw.harness.context import CaseContext
from valfw.harness.description import Description, Infos
from valfw.harness.saving import with_saved_tensors
from valfw.harness.user_checks import objection
from valfw.model.case import Bound, Weakness
from valfw.model.failure import Failure, Remark, Why, WrongElements
from valfw.model.tolerance import Allowance, Tolerance, tolerance_for
from valfw.operators.operator import widened
from valfw.tensors.dtypes import Array, Tensors, bits, is_float, name_of

Kind = Literal["wrong", "unwritten", "different", "touched"]


class Mismatch(NamedTuple):
    """The wrong elements of one result, as a flat mask."""

    name: str
    wrong: Array
    kind: Kind = "wrong"
    # Those that other values get wrong, where that was tried.
    again: Array | None = None


class Comparator:
    def __init__(self, context: CaseContext, description: Description, outputs: Infos) -> None:
        assert context.kernel
        self._context, self._kernel = context, context.kernel
        self._operator, self._binding = context.operator, description.binding
        tensors = description.inputs | outputs
        self._dtypes = {n: tensors[n].dtype for n in description.signature.results if n in tensors}
        self.precision = Precision.of([info.dtype for info in tensors.values()])._replace(
            flush_to_zero=self._kernel.flush_to_zero, matmul_inputs=self._kernel.matmul_inputs
        )
        # The largest share of the allowed error, on the first values. None if not worked out.
        self.used: float | None = 0.0
        self._judged: list[ReferenceResult] = []
        self._wraps = ""

    def _tolerance(self, name: str) -> Tolerance:
        return tolerance_for(self._context.case.tolerance, name_of(self._dtypes[name]))

    def _added(self, name: str) -> Allowance | None:
        return self._kernel.tolerance.get(name_of(self._dtypes[name]))

    def expected(self, reference: ReferenceResult, name: str) -> Expected:
        dtype, tolerance = self._dtypes[name], self._tolerance(name)
        return reference.expected(name, dtype, tolerance, self.precision, self._added(name))

    def mismatch(self, reference: ReferenceResult, results: Tensors) -> Mismatch | None:
        """Raises Failed itself if the operator has a `check` of its own."""
        if reference not in self._judged:
            self._judged.append(reference)
        if self._operator.check:
            if why := self._objection(reference, results):
                failure = Failure(
                    "values", Remark(f"the operator's check rejects the result: {why}")
                )
                raise Failed(with_saved_tensors(failure, self._context, reference, results))
            return None
        wraps = wrapping.review(reference, self._dtypes, self.precision, self._binding)
        self._wraps = self._wraps or wraps
        for name, result in results.items():
            if mismatch := self._compare(reference, name, result):
                if wraps:
                    wrapping.refuse_if_exact(reference, results, wraps)
                return mismatch
        return None

    def _compare(self, reference: ReferenceResult, name: str, result: Array) -> Mismatch | None:
        result = _as_numbers(result)
        first = reference is self._judged[0]
        wrong, used = judge(result, self.expected(reference, name), measure=first)
        if wrong is not None and self.precision.flush_to_zero:
            other = judge(result, self.expected(reference.flushed, name)).wrong
            wrong = None if other is None or not (wrong & other).any() else wrong & other
        if wrong is not None:
            return Mismatch(name, wrong)
        if first:
            self.used = None if used is None or self.used is None else max(self.used, used)
        if name in reference.inputs and (touched := _touched(reference, name, result)).any():
            return Mismatch(name, touched, "touched")
        return None

    def _objection(self, reference: ReferenceResult, results: Tensors) -> str | None:
        operator = self._operator
        assert operator.check
        check = operator.check
        inputs = {name: widened(array) for name, array in reference.inputs.items()}
        tensors = [*map(inputs.get, operator.signature.inputs), *map(widened, results.values())]
        # A wild index is the kernel's doing.
        rejections = AssertionError, IndexError
        return objection(
            "check=", check, lambda: check(*tensors, **reference.attributes), rejections
        )

    def weakness(self) -> Weakness | None:
        """Why the results that have passed prove little, if that is so for each set of values."""
        found = self._weakness(self._judged[0])
        return found if found and all(map(self._weakness, self._judged[1:])) else None

    def _weakness(self, reference: ReferenceResult) -> Weakness | None:
        if self._operator.check:
            zeros = {n: np.zeros(reference.results[n].shape, d) for n, d in self._dtypes.items()}
            try:
                rejected = self._objection(reference, zeros)
            except BadRow:  # it was not written for zeros, and does not accept them
                return None
            return None if rejected or not any(a.size for a in zeros.values()) else "constant"
        found = (reference.weakness(self.expected(reference, name)) for name in self._dtypes)
        return next(filter(None, found), None)

    def bound(self) -> Bound:
        """How the results so far were judged."""
        operator = self._operator
        if operator.check:
            return Bound("check")
        by_auto = [name for name in self._dtypes if self._tolerance(name) == "auto"]
        if not by_auto:
            exact = all(self._tolerance(name) == "exact" for name in self._dtypes)
            return Bound("exact" if exact else "explicit", wraps=self._wraps)
        untracked = next((r.untracked for r in self._judged if r.untracked), "")
        if operator.bound:
            kind = "given"
        elif operator.exact:
            kind, untracked = "exact", ""
        else:
            kind = "estimated" if untracked else "derived"
        allowance = next(filter(None, map(self._added, by_auto)), None)
        return Bound(kind, allowance, untracked, self._wraps)

    def failure(
        self,
        check: str,
        reference: ReferenceResult,
        results: Tensors,
        mismatch: Mismatch,
        why: Why = "",
    ) -> Failed:
        signature, name = self._operator.signature, mismatch.name
        got, expected = _as_numbers(results[name]), self.expected(reference, name)
        wrong, sources = mismatch.wrong.reshape(got.shape), self._sources(reference, got.shape)
        axes = (
            "NCHW"[-got.ndim :] if signature.specs[name].has_layout and got.ndim in (3, 4) else ""
        )
        again = None if mismatch.again is None else mismatch.again.reshape(got.shape)
        place, likeness = diagnose.by_place(wrong, axes, again), None
        if check == "values" and mismatch.kind == "wrong":
            right = expected.rounded(expected.values)
            likeness = diagnose.by_value(got, right, wrong, got.dtype, [*sources.values()])
        if likeness and likeness.kind == "at special inputs":  # the fill chose where those lie
            place = None
        worst = evidence.worst_element(got, expected, wrong, sources)
        detail = WrongElements(
            name,
            several=len(results) > 1 or name in signature.mutates,
            kind=mismatch.kind,
            count=int(wrong.sum()),
            size=got.size,
            worst=worst,
            error_map=evidence.error_map(wrong),
            place=place,
            likeness=likeness,
            why=why,
        )
        witness: dict[str, object] = {
            f"{tensor}.fill": {"values": [number.value]} for tensor, number in worst.inputs.items()
        }
        failure = Failure(check, detail, witness=witness or None)
        return Failed(with_saved_tensors(failure, self._context, reference, results), self.bound())

    def _sources(self, reference: ReferenceResult, shape: tuple[int, ...]) -> Tensors:
        """The inputs behind each element, if the operator is elementwise."""
        if not self._operator.signature.elementwise:
            return {}
        return {
            name: np.broadcast_to(array.reshape(()) if array.size == 1 else array, shape)
            for name, array in reference.inputs.items()
        }


def _as_numbers(result: Array) -> Array:
    return bits(result) if result.dtype == bool else result


def _touched(reference: ReferenceResult, name: str, result: Array) -> Array:
    """The elements of an updated input that the reference leaves alone, and the kernel did not.

    Only a tolerance, a NaN's payload or the sign of a zero can have let those through so far.
    """

    def unchanged(other: ReferenceResult) -> Array:
        before, after = widened(other.inputs[name]), other.results[name]
        same: Array = (before == after) | (np.isnan(before) & np.isnan(after))
        return same.reshape(-1)

    before = reference.inputs[name]
    touched: Array = (bits(result) != bits(before)).reshape(-1) & unchanged(reference)
    # What it leaves alone stays so whatever it held, unlike what it happens to write again.
    for sign in (1, -1):
        if touched.any() and is_float(before.dtype):
            others = sign * np.random.default_rng(0).uniform(1, 2, before.shape)
            touched &= unchanged(reference.of({name: np.asarray(others, before.dtype)}))
    return touched
