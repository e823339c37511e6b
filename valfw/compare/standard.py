"""What the results of one case are held to: the worst case, and under `auto` the typical error."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from valfw.bounds.precision import Precision
from valfw.compare import quantised
from valfw.compare.expected import Expected
from valfw.compare.flushing import with_copies_flushed
from valfw.compare.judge import BLOCK, judge
from valfw.compare.reference_result import ReferenceResult
from valfw.compare.spread import Spread, is_sampled
from valfw.compare.typical import STAGES, TypicalError
from valfw.model.failure import Excess
from valfw.model.tolerance import Allowance, Tolerance, Tolerances, tolerance_for
from valfw.tensors.dtypes import BY_NAME, Array, DType, bits, is_float, name_of
from valfw.tensors.info import TensorInfo

# A case with more elements is replayed first. If one replay computes more than `_HEAVY` elements,
# the typical error alone judges it: the worst case would take minutes, and is far wider.
_LARGE, _HEAVY = 1 << 17, 1 << 23
# In a shorter sum, the worst case is within a small factor of the typical error.
_LONG_SUM = 32
_SAMPLE = 4 * BLOCK


class Comparison(NamedTuple):
    # A flat mask of the wrong elements, if there are any.
    wrong: Array | None
    # The limits that decided.
    expected: Expected
    # The largest share of the worst case that an element used. None if not worked out.
    used: float | None = None
    # The error over the typical error. None if not worked out.
    typical: float | None = None
    excess: Excess | None = None
    # Only so many elements, the first ones, were looked at.
    sample_size: int | None = None
    # Each element passes, but their errors lean one way.
    biased: bool = False


@dataclass(frozen=True)
class Standard:
    # Of the results.
    dtypes: Mapping[str, DType]
    tolerances: Tolerances
    # By dtype, the kernel's own allowance.
    allowances: Mapping[str, Allowance]
    precision: Precision
    # With fewer, a result that is not cleared by then counts as wrong.
    most_replays: int = STAGES[-1]
    # The quantised tensors, inputs too.
    quantised: Mapping[str, TensorInfo] = field(default_factory=dict)

    def _dtype_name(self, name: str) -> str:
        info = self.quantised.get(name)
        return info.dtype_name if info else name_of(self.dtypes[name])

    def tolerance(self, name: str) -> Tolerance:
        return tolerance_for(self.tolerances, self._dtype_name(name))

    def allowance(self, name: str) -> Allowance | None:
        return self.allowances.get(self._dtype_name(name))

    def expected(self, reference: ReferenceResult, name: str) -> Expected:
        if name in self.quantised:
            return self._expected_steps(reference, name)
        dtype, tolerance = self.dtypes[name], self.tolerance(name)
        return reference.expected(name, dtype, tolerance, self.precision, self.allowance(name))

    def _expected_steps(self, reference: ReferenceResult, name: str) -> Expected:
        """A tolerance that is typed counts in steps."""
        info, tolerance = self.quantised[name], self.tolerance(name)
        assert info.quant
        auto = tolerance == "auto"
        real = reference.expected(name, BY_NAME["f32"], "auto" if auto else "exact", self.precision)
        typed = tolerance if isinstance(tolerance, Allowance) else None
        allowance = self.allowance(name) if auto else typed
        key = info.dtype, allowance, pickle.dumps(info.quant)
        if key not in real.memo:
            inputs = [self.quantised[n] for n in reference.inputs if n in self.quantised]
            margin = quantised.margin(info.quant, inputs, auto and self.precision.fixed_point)
            real.memo[key] = quantised.expected_steps(
                real, info.dtype, info.quant, margin, allowance
            )
        steps: Expected = real.memo[key]
        return steps

    def compare(
        self, reference: ReferenceResult, name: str, got: Array, thorough: bool = True
    ) -> Comparison:
        """Unless it is `thorough`, the quicker of the two limits will do."""
        expected = self.expected(reference, name)
        got = bits(got) if got.dtype == bool else got
        sampled = bool(got.size) and self._may_sample(reference, expected)
        if sampled and reference.elements > _LARGE and not reference.blockwise and reference.random:
            spread = reference.spread(self.dtypes, self.precision)
            if spread and spread.sampler.work >= _HEAVY:
                typical = self._typical(spread, name, got, Comparison(None, expected))
                if typical.wrong is None and reference.is_elementwise(_SAMPLE):
                    return self._of_sample(reference, name, got, typical)
                return typical
        wrong, used = judge(got, expected, measure=thorough)
        if wrong is not None:
            wrong = self._unexcused(reference, name, got, wrong)
        elif name in self.quantised and expected.allowance:
            quant = self.quantised[name].quant
            if quant and (wrong := quantised.biased(got, expected, quant)) is not None:
                return Comparison(wrong, expected, biased=True)
        worst_case = Comparison(wrong, expected, used)
        if wrong is not None or not (sampled and thorough and self._is_loose(reference, used)):
            return worst_case
        if not reference.random:  # asked last, since it is dear
            return worst_case
        if reference.blockwise:
            return self._of_sample(reference, name, got, worst_case)
        spread = reference.spread(self.dtypes, self.precision)
        return self._typical(spread, name, got, worst_case) if spread else worst_case

    def _may_sample(self, reference: ReferenceResult, expected: Expected) -> bool:
        derived = expected.range and not reference.operator.bound and not reference.untracked
        mismatch = expected.allowance and expected.allowance.mismatch
        return bool(derived and not mismatch and is_sampled(expected.dtype))

    def _is_loose(self, reference: ReferenceResult, used: float | None) -> bool:
        """Whether the worst case may have let through an error that is not typical."""
        notes = reference.notes
        # The bound on a sum of n terms is about 4n times its typical error.
        small = used is not None and used * 8 * max(notes.longest_sum, 1) < 1
        coarse = notes.narrowed or self.precision.accumulator or self.precision.matmul_inputs
        return bool(notes.longest_sum >= _LONG_SUM or coarse) and not small

    def _typical(self, spread: Spread, name: str, got: Array, so_far: Comparison) -> Comparison:
        # The memory forms of a row, and often its backends, give the very same result.
        key = ("typical", got.tobytes()) if got.size <= BLOCK else None
        if key in so_far.expected.memo:
            cleared: Comparison = so_far.expected.memo[key]
            return cleared
        typical = TypicalError(spread, name, so_far.expected, got)
        if finding := typical.finding(self.most_replays):
            return Comparison(finding.wrong, typical.expected(1), excess=finding.excess)
        if typical.undecided:
            return Comparison(np.ones(got.size, bool), so_far.expected)
        cleared = so_far._replace(expected=typical.expected(), typical=typical.ratio)
        if key:
            so_far.expected.memo[key] = cleared
        return cleared

    def _of_sample(
        self, reference: ReferenceResult, name: str, got: Array, so_far: Comparison
    ) -> Comparison:
        """One limit has looked at each element. All go through the same steps, so some will do."""
        sample = self.compare(reference.first_elements(_SAMPLE), name, got.reshape(-1)[:_SAMPLE])
        if sample.wrong is None:
            return so_far._replace(typical=so_far.typical or sample.typical)
        wrong = np.zeros(got.size, bool)
        wrong[:_SAMPLE] = sample.wrong
        shown = replace(so_far.expected, range=sample.expected.range, memo={})
        return sample._replace(wrong=wrong, expected=shown, sample_size=_SAMPLE)

    def _unexcused(
        self, reference: ReferenceResult, name: str, got: Array, wrong: Array
    ) -> Array | None:
        """What stays wrong when subnormal inputs may be flushed, and NaN may stand for infinity."""
        if self.precision.flush_to_zero:
            wrong = self._wrong_even_if_flushed(reference, name, got, wrong)
        expected = self.expected(reference, name)
        if expected.range and is_float(got.dtype):
            index = np.flatnonzero(wrong & ~np.isfinite(got.reshape(-1)))
            wrong[index[self._may_be_either(reference, name, index)]] = False
        return wrong if wrong.any() else None

    def _wrong_even_if_flushed(
        self, reference: ReferenceResult, name: str, got: Array, wrong: Array
    ) -> Array:
        readings = got, with_copies_flushed(got, reference.inputs)
        for flushed in reference.flushed:
            for result in readings:
                other = judge(result, self.expected(flushed, name), measure=False).wrong
                if other is None or not (wrong := wrong & other).any():
                    return np.zeros_like(wrong)
        return wrong

    def _may_be_either(self, reference: ReferenceResult, name: str, index: Array) -> Array:
        """Where a 16-bit intermediate may overflow, or a sum meets both infinities."""
        expected = self.expected(reference, name)
        value, either = expected.values.reshape(-1)[index], np.zeros(index.size, bool)
        if index.size and reference.notes.narrowed and expected.range:
            low, high = expected.range(index)
            either = np.isfinite(value) & (np.isinf(low) | np.isinf(high))
        if reference.operator.forward:  # the chain rule's terms may be summed in any grouping
            return either | ~np.isfinite(expected.rounded(value)) | reference.notes.overflowed
        if np.isnan(value).any():
            lenient = replace(self, precision=self.precision._replace(opposed_infinities=True))
            other = lenient.expected(reference, name)
            either |= np.isnan(value) & other.open(*other.limits(index))
        return either
