"""Judges a kernel's results against the reference's, honouring what the kernel declares."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from valfw.bounds.precision import Precision
from valfw.compare import diagnose, evidence, quantised
from valfw.compare.expected import Expected
from valfw.compare.reference_result import ReferenceResult
from valfw.compare.standard import Comparison, Standard
from valfw.errors import BadRow, Failed
from valfw.harness import wrapping
from valfw.harness.context import CaseContext
from valfw.harness.description import Description, Infos
from valfw.harness.saving import with_saved_tensors
from valfw.harness.severity import Grader
from valfw.harness.user_checks import objection
from valfw.model.case import Bound, Outcome, Weakness
from valfw.model.failure import Failure, Remark, Why, WrongElements
from valfw.tensors.dtypes import Array, Tensors, bits, is_float, name_of, widened
from valfw.tensors.info import as_real
from valfw.tensors.quant import Quant, dequantised

Kind = Literal["wrong", "unwritten", "different", "touched"]


class Mismatch(NamedTuple):
    """The wrong elements of one result, as a flat mask."""

    name: str
    wrong: Array
    kind: Kind = "wrong"
    # Those that other values get wrong, where that was tried.
    again: Array | None = None
    comparison: Comparison | None = None


class Comparator:
    def __init__(self, context: CaseContext, description: Description, outputs: Infos) -> None:
        assert context.backend
        assert context.kernel
        self._context, self._kernel = context, context.kernel
        self._operator, self._binding = context.operator, description.binding
        self._description = description
        tensors = description.inputs | outputs
        self._quantised = {name: info for name, info in tensors.items() if info.quant}
        self._dtypes = {n: tensors[n].dtype for n in description.signature.results if n in tensors}
        self._all_dtypes = [as_real(info).dtype for info in tensors.values()]
        self._declared = self._kernel.declared
        flushed = context.backend._flushed_dtypes()
        if any(name_of(dtype) in flushed for dtype in self._all_dtypes):
            self._declared = self._declared._replace(flush_to_zero=True)
        precision = Precision.of(self._all_dtypes, self._declared)
        self.precision = precision._replace(nearest=context.backend._rounds_to_nearest())
        self._standard = Standard(
            self._dtypes,
            context.case.tolerance,
            self._kernel.tolerance,
            self.precision,
            quantised=self._quantised,
        )
        # For each set of values so far, the comparisons of the results that passed first.
        self._judged: dict[ReferenceResult, dict[str, Comparison]] = {}
        self._wraps = ""

    def expected(self, reference: ReferenceResult, name: str) -> Expected:
        """The limits that a result has passed, or else the worst case."""
        passed = self._judged.get(reference, {}).get(name)
        return passed.expected if passed else self._standard.expected(reference, name)

    def mismatch(self, reference: ReferenceResult, results: Tensors) -> Mismatch | None:
        """Raises Failed itself if the operator has a `check` of its own."""
        self._judged.setdefault(reference, {})
        if self._operator.check:
            if why := self._objection(reference, results):
                failure = Failure(
                    "values", Remark(f"the operator's check rejects the result: {why}")
                )
                raise Failed(self._saved(failure, reference, results))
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
        is_first = reference is next(iter(self._judged))
        comparison = self._standard.compare(reference, name, result, thorough=is_first)
        if comparison.wrong is not None:
            return Mismatch(name, comparison.wrong, comparison=comparison)
        self._judged[reference].setdefault(name, comparison)
        updated = name in reference.inputs and name not in self._quantised
        if updated and (touched := _touched(reference, name, result)).any():
            return Mismatch(name, touched, "touched")
        return None

    def _objection(self, reference: ReferenceResult, results: Tensors) -> str | None:
        operator = self._operator
        assert operator.check
        check = operator.check
        inputs = {name: widened(array) for name, array in reference.inputs.items()}
        real = [self._dequantised(name, result) for name, result in results.items()]
        tensors = [*map(inputs.get, operator.signature.inputs), *map(widened, real)]
        # A wild index is the kernel's doing.
        rejections = AssertionError, IndexError
        return objection(
            "check=", check, lambda: check(*tensors, **reference.attributes), rejections
        )

    def _quant(self, name: str) -> Quant | None:
        return self._quantised[name].quant if name in self._quantised else None

    def _dequantised(self, name: str, result: Array) -> Array:
        quant = self._quant(name)
        return dequantised(result, quant) if quant else result

    def _saved(self, failure: Failure, reference: ReferenceResult, results: Tensors) -> Failure:
        return with_saved_tensors(failure, self._context, reference, results, self._quantised)

    def passed(self) -> Outcome:
        """Its figures are those of the first values."""
        first = next(iter(self._judged.values())).values()
        shares = [comparison.used for comparison in first if comparison.used is not None]
        ratios = [comparison.typical for comparison in first if comparison.typical is not None]
        # It proves little only if that is so for each set of values.
        weaknesses = map(self._weakness, self._judged)
        weakness = next(weaknesses)
        return Outcome(
            "passed",
            bound=self.bound(),
            used=round(max(shares, default=0.0), 3) if len(shares) == len(first) else None,
            typical=round(max(ratios), 3) if ratios else None,
            weakness=weakness if weakness and all(weaknesses) else None,
        )

    def _weakness(self, reference: ReferenceResult) -> Weakness | None:
        if self._operator.check:
            zeros = {n: np.zeros(reference.results[n].shape, d) for n, d in self._dtypes.items()}
            try:
                rejected = self._objection(reference, zeros)
            except BadRow:  # it was not written for zeros, and does not accept them
                return None
            return None if rejected or not any(a.size for a in zeros.values()) else "constant"
        found = [reference.weakness(self.expected(reference, name)) for name in self._dtypes]
        if "unspecified" in found:
            return "unspecified"
        # One result may well be constant, as symmetric zero points are, if the others are not.
        return "constant" if found and all(found) else None

    def bound(self) -> Bound:
        """How the results so far were judged."""
        operator = self._operator
        if operator.check:
            return Bound("check")
        by_auto = [name for name in self._dtypes if self._standard.tolerance(name) == "auto"]
        if not by_auto:
            exact = all(self._standard.tolerance(name) == "exact" for name in self._dtypes)
            return Bound("exact" if exact else "explicit", wraps=self._wraps)
        untracked = next((r.untracked for r in self._judged if r.untracked), "")
        if operator.bound:
            kind = "given"
        elif operator.exact:
            kind, untracked = "exact", ""
        else:
            kind = "estimated" if untracked else "derived"
        allowance = next(filter(None, map(self._standard.allowance, by_auto)), None)
        return Bound(kind, allowance, untracked, self._wraps)

    def failure(
        self,
        check: str,
        reference: ReferenceResult,
        results: Tensors,
        mismatch: Mismatch,
        why: Why = "",
        rerun: Callable[[ReferenceResult], Tensors | None] | None = None,
    ) -> Failed:
        """`rerun` gives the kernel's results for other inputs."""
        signature, name, comparison = self._operator.signature, mismatch.name, mismatch.comparison
        got = _as_numbers(results[name])
        expected = comparison.expected if comparison else self.expected(reference, name)
        wrong, sources = mismatch.wrong.reshape(got.shape), self._sources(reference, got.shape)
        axes = (
            "NCHW"[-got.ndim :] if signature.specs[name].has_layout and got.ndim in (3, 4) else ""
        )
        again = None if mismatch.again is None else mismatch.again.reshape(got.shape)
        place, likeness = diagnose.by_place(wrong, axes, again), None
        if check == "values" and mismatch.kind == "wrong":
            right = expected.rounded(expected.values)
            if quant := self._quant(name):
                likeness = quantised.likeness(got, expected, wrong, quant)
            elif expected.within:
                likeness = diagnose.by_range(got[wrong], right[wrong], expected.within)
            likeness = likeness or diagnose.by_value(
                got, right, wrong, got.dtype, [*sources.values()]
            )
        if likeness and likeness.kind == "at special inputs":  # the fill chose where those lie
            place = None
        sample_size = comparison.sample_size if comparison else None
        worst = evidence.worst_element(got, expected, wrong, sources)
        detail = WrongElements(
            name,
            several=len(results) > 1 or name in signature.mutates,
            kind=mismatch.kind,
            count=int(wrong.sum()),
            size=sample_size or got.size,
            worst=worst,
            error_map=evidence.error_map(wrong),
            place=None if sample_size else place,
            likeness=likeness,
            why="biased" if comparison and comparison.biased else why,
            excess=comparison.excess if comparison and mismatch.kind == "wrong" else None,
        )
        witness: dict[str, object] = {
            f"{tensor}.fill": {"values": [number.value]} for tensor, number in worst.inputs.items()
        }
        failure = Failure(check, detail, witness=witness or None)
        failure = self._saved(failure, reference, results)
        bound = self.bound()
        if check == "values" and mismatch.kind == "wrong":
            grader = Grader(self._standard, self._declared, self._all_dtypes, rerun)
            grade = grader.grade(reference, results, detail, mismatch.wrong)
            failure = replace(failure, severity=grade.severity, declaration=grade.declaration)
        return Failed(failure, bound)

    def _sources(self, reference: ReferenceResult, shape: tuple[int, ...]) -> Tensors:
        """The inputs behind each element, if the operator is elementwise."""
        if not self._operator.signature.elementwise:
            return {}
        inputs = {n: self._description.stored(n, array) for n, array in reference.inputs.items()}
        return {
            name: np.broadcast_to(array.reshape(()) if array.size == 1 else array, shape)
            for name, array in inputs.items()
        }


def _as_numbers(result: Array) -> Array:
    return bits(result) if result.dtype == bool else result


def _touched(reference: ReferenceResult, name: str, result: Array) -> Array:
    """The elements of an updated input that the reference leaves alone, and the kernel did not.

    Only a tolerance, a NaN's payload or the sign of a zero can have let those through so far.
    """

    def unchanged(other: ReferenceResult) -> Array:
        before, after = widened(other.inputs[name]), other.results[name]
        same: Array = (before == after) & (np.signbit(before) == np.signbit(after))
        same |= np.isnan(before) & np.isnan(after)
        return same.reshape(-1)

    before = reference.inputs[name]
    touched: Array = (bits(result) != bits(before)).reshape(-1) & unchanged(reference)
    # What it leaves alone stays so whatever the values, unlike what it happens to write again.
    specs, rng = reference.operator.signature.specs, np.random.default_rng(0)
    floats = {n: a for n, a in reference.inputs.items() if is_float(a.dtype) and specs[n].varied}
    if touched.any() and floats:
        # Each input has a range of its own, so that a copy of one is never another's old value.
        others = {
            name: np.asarray(rng.uniform(1, 1.5, array.shape) / 2**i, array.dtype)
            for i, (name, array) in enumerate(floats.items())
        }
        with suppress(BadRow):  # it takes only some values
            touched &= unchanged(reference.of(others))
    return touched
