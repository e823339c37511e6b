"""Grades wrong values: is there something that the kernel could declare, and would then pass?"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from valfw.bounds.precision import Precision
from valfw.compare.reference_result import ReferenceResult
from valfw.compare.standard import Standard
from valfw.errors import BadRow
from valfw.model.declared import Declared
from valfw.model.failure import Severity, WrongElements
from valfw.tensors.dtypes import BY_NAME, Array, DType, Tensors, is_float

Options = dict[str, Any]

_FLUSHED: Options = {"flush_to_zero": True}
_FINITE: Options = {"finite_only": True}
_FAST: Options = {"precision": "fast"}
_FIXED_POINT: Options = {"requantize": "fixed_point"}
# Each from the finest to the coarsest. 13 bits are what Hopper's fp8 units keep.
_MATMUL_INPUTS: list[Options] = [{"matmul_inputs": name} for name in ("tf32", "bf16")]
_ACCUMULATORS: list[Options] = [{"accumulator": kind} for kind in ("f16", "bf16", 13)]
_REPLAYS = 8
# A narrow accumulator would excuse almost anything in a long sum, but it gives no larger error.
_LARGEST_ERROR = 0.25
# Even the finest of these leaves most results at least so far off, where a slip spares many.
_LEAST_MEDIAN_ERROR = 2.0**-17
# A later step may make all errors small. With this share of wrong elements, their size is no guide.
_WIDESPREAD = 0.25
# Errors that stay so well correlated, when the inputs shrink by this factor, are not from rounding.
_ALIKE, _SMALLER, _FEWEST_TO_CORRELATE = 0.8, 0.87, 64


class Grade(NamedTuple):
    severity: Severity
    # The least that was seen to pass.
    declaration: Options = {}  # noqa: RUF012  (never changed)


class Grader:
    def __init__(
        self,
        standard: Standard,
        declared: Declared,
        dtypes: list[DType],
        rerun: Callable[[ReferenceResult], Tensors | None] | None,
    ) -> None:
        """`dtypes` are those of all tensors. `rerun` calls the kernel on other inputs."""
        self._standard, self._declared = standard, declared
        self._dtypes, self._rerun = dtypes, rerun

    def grade(
        self, reference: ReferenceResult, results: Tensors, detail: WrongElements, wrong: Array
    ) -> Grade:
        """`wrong` is the flat mask of the result that `detail` is about."""
        if not any(map(is_float, self._dtypes)):
            return Grade("wrong")
        if detail.tensor in self._standard.quantised:
            return self._of_quantised(reference, results, detail)
        if declaration := self._least(reference, results, detail):
            return Grade("special" if declaration == _FLUSHED else "imprecise", declaration)
        if declaration := self._with_finite_inputs(reference, detail):
            return Grade("special", declaration)
        expected = self._standard.expected(reference, detail.tensor)
        right = expected.rounded(expected.values.reshape(-1)[wrong])
        if not np.isfinite(right).any() and all(map(_is_finite, reference.inputs.values())):
            return Grade("special", _domain(reference, wrong))
        return Grade("wrong")

    def _of_quantised(
        self, reference: ReferenceResult, results: Tensors, detail: WrongElements
    ) -> Grade:
        """A slip that has a name is no imprecision, even if this case would pass."""
        is_slip = detail.likeness and detail.likeness.kind != "off by one"
        if not is_slip and self._passes(_FIXED_POINT, reference, results):
            return Grade("imprecise", _FIXED_POINT)
        return Grade("wrong")

    def _passes(self, options: Options, reference: ReferenceResult, results: Tensors) -> bool:
        precision = Precision.of(self._dtypes, self._declared._replace(**options))
        precision = precision._replace(nearest=self._standard.precision.nearest)
        standard = replace(self._standard, precision=precision, most_replays=_REPLAYS)
        comparisons = (standard.compare(reference, n, result) for n, result in results.items())
        return all(comparison.wrong is None for comparison in comparisons)

    def _least(
        self, reference: ReferenceResult, results: Tensors, detail: WrongElements
    ) -> Options:
        sums = _looks_like_rounding(reference, results, detail)
        coarsest = _FAST | (_MATMUL_INPUTS[-1] | {"accumulator": "bf16"} if sums else {})
        # Most faults pass nothing, and this one trial shows it.
        if not self._is_new(coarsest) or not self._passes(coarsest, reference, results):
            return {}
        if sums and self._is_systematic(reference, results, detail.tensor):
            sums, coarsest = False, {}
        candidates = filter(self._is_new, self._candidates(sums))
        least = next((c for c in candidates if self._passes(c, reference, results)), coarsest)
        return {name: value for name, value in least.items() if self._is_new({name: value})}

    def _is_systematic(self, reference: ReferenceResult, results: Tensors, name: str) -> bool:
        """On slightly smaller inputs a wrong formula errs as before, and rounding does not."""
        specs = reference.operator.signature.specs
        data = {n: a for n, a in reference.inputs.items() if is_float(a.dtype) and specs[n].varied}
        if not self._rerun or results[name].size < _FEWEST_TO_CORRELATE:
            return False
        try:
            other = reference.of({n: (a * _SMALLER).astype(a.dtype) for n, a in data.items()})
        except BadRow:
            return False
        again = self._rerun(other)
        if again is None or again[name].shape != results[name].shape:
            return False
        first = _error_pattern(results[name], reference.results[name])
        second = _error_pattern(again[name], other.results[name])
        return bool(first @ second > _ALIKE * np.sqrt((first @ first) * (second @ second)))

    def _candidates(self, sums: bool) -> Iterator[Options]:
        if self._declared.precision == "strict":
            yield from (_FLUSHED, _FAST)
        if not sums:
            return
        coarse = [*_MATMUL_INPUTS, *_ACCUMULATORS]
        if BY_NAME["bf16"] in self._dtypes:  # no hardware sums bf16 in f16
            coarse = [*_MATMUL_INPUTS, *_ACCUMULATORS[1:]]
        elif BY_NAME["f16"] in self._dtypes:  # its own dtype is the likeliest cause
            coarse = [_ACCUMULATORS[0], *coarse]
        for options in coarse:
            yield options
            if self._declared.precision == "strict":
                yield _FAST | options

    def _is_new(self, options: Options) -> bool:
        return self._declared._replace(**options) != self._declared

    def _with_finite_inputs(self, reference: ReferenceResult, detail: WrongElements) -> Options:
        special = {name: a for name, a in reference.inputs.items() if not _is_finite(a)}
        if not special or not self._rerun:
            return {}
        finite = reference.of({name: _made_finite(array) for name, array in special.items()})
        if (results := self._rerun(finite)) is None:
            return {}
        if self._passes({}, finite, results):
            return _FINITE
        further = self._least(finite, results, detail)
        return _FINITE | further if further else {}


def _is_finite(array: Array) -> bool:
    return not is_float(array.dtype) or bool(np.isfinite(array).all())


def _made_finite(array: Array) -> Array:
    """Equal values stay equal, as a broadcast input needs."""
    finite = np.nan_to_num(array.astype(np.float64), nan=0.7, posinf=1.3, neginf=-1.1)
    return finite.astype(array.dtype)


def _looks_like_rounding(
    reference: ReferenceResult, results: Tensors, detail: WrongElements
) -> bool:
    """Whether coarse products or sums could be the cause: small errors, nearly everywhere."""
    scaled = detail.likeness and detail.likeness.kind == "scaled"
    if detail.place or scaled or not (reference.notes.longest_sum or detail.excess):
        return False
    right = reference.results[detail.tensor]
    finite = np.isfinite(right)
    size = np.abs(right[finite])
    error = np.abs(results[detail.tensor][finite].astype(np.float64) - right[finite])
    if not size.any() or not error.max() <= _LARGEST_ERROR * size.max():
        return False
    if detail.count >= _WIDESPREAD * detail.size:
        return True
    return bool(np.median(error[size > 0] / size[size > 0]) >= _LEAST_MEDIAN_ERROR)


def _error_pattern(got: Array, right: Array) -> Array:
    """The errors, less one factor for all, which a sum that stalls has too."""
    error = np.nan_to_num(got.astype(np.float64) - right, posinf=0, neginf=0).reshape(-1)
    right = np.nan_to_num(right, posinf=0, neginf=0).reshape(-1)
    pattern: Array = error - right * (error @ right) / (right @ right)
    return pattern


def _domain(reference: ReferenceResult, wrong: Array) -> Options:
    """For a function of one input: the range of those that passed, if none in it failed."""
    if not reference.operator.signature.elementwise or len(reference.inputs) > 1 or wrong.all():
        return {}
    [(name, array)] = reference.inputs.items()
    values = array.reshape(-1).astype(np.float64)
    low, high = values[~wrong].min(), values[~wrong].max()
    if ((values[wrong] >= low) & (values[wrong] <= high)).any():
        return {}
    return {"domain": {name: (float(low), float(high))}}
