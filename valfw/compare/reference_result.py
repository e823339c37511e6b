"""An operator's right results for some inputs, with error bounds worked out only on demand."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from valfw.bounds.estimate import estimate
from valfw.bounds.notes import Notes
from valfw.bounds.precision import Precision
from valfw.bounds.ranges import Range, around
from valfw.compare.batches import formula_for
from valfw.compare.expected import Expected, ExpectedIntegers
from valfw.compare.flushing import are_subnormal, flushed_to_zero
from valfw.compare.judge import BLOCK, LARGE, weakness
from valfw.compare.small_floats import ExpectedSmallFloats
from valfw.compare.spread import Spread
from valfw.errors import BadRow, Untracked, raised
from valfw.model.case import Weakness
from valfw.model.tolerance import Allowance, Tolerance
from valfw.operators.operator import Operator
from valfw.operators.reference import Attributes, Formula
from valfw.operators.values import Limits
from valfw.tensors.dtypes import (
    Array,
    DType,
    Tensors,
    facts_of,
    is_float,
    is_small_float,
    may_flush,
    name_of,
)
from valfw.tensors.randomness import look_random

_SCATTERED = 64


class ReferenceResult:
    """One serves every backend and memory form. Raises BadRow if the reference fails."""

    def __init__(
        self,
        operator: Operator,
        inputs: Tensors,
        attributes: Attributes,
        within: Mapping[str, Limits] | None = None,
        patterned: bool = False,
    ) -> None:
        """`within` has the ranges that results must lie in. `patterned` inputs are not random."""
        self.operator, self.inputs, self.attributes = operator, inputs, attributes
        self._within, self._patterned = within or {}, patterned
        # Why the bound had to be estimated, once it has been.
        self.untracked = ""
        self.notes = Notes()
        self._tracked = False
        self._ranges: dict[Precision, dict[str, Range]] = {}
        self._spreads: dict[object, Spread | None] = {}
        self._memos: dict[Any, dict[Any, Any]] = defaultdict(dict)
        largest = max(inputs.values(), key=lambda array: array.size)
        # Large elementwise cases go block by block, which needs no float64 copy of the inputs.
        self.blockwise = (
            operator.signature.elementwise
            and largest.size > LARGE
            and all(array.shape in (largest.shape, (), (1,)) for array in inputs.values())
        )
        try:
            if self.blockwise:
                self.formula = self._formula_at(slice(2))
                self.results = self._by_blocks(largest.shape)
            else:
                self.formula = formula_for(operator.reference, inputs, attributes)
                self.results = self.formula.results()
            self.natural_dtypes = self.formula.natural_dtypes()
        except Exception as error:
            raise BadRow(f"the reference failed: {raised(error)}") from error
        self.elements = sum(array.size for array in (*inputs.values(), *self.results.values()))

    @cached_property
    def random(self) -> bool:
        """Whether rounding errors on these inputs can be taken to be independent."""
        return not self._patterned and look_random([self.inputs[n] for n in self.formula.inputs])

    def spread(self, dtypes: Mapping[str, DType], precision: Precision) -> Spread | None:
        """None if the reference cannot be replayed, or if its results may jump."""
        key = precision, *dtypes.values()
        if key not in self._spreads:
            try:
                spread = Spread(self.formula, self.results, dtypes, precision)
                self._spreads[key] = None if spread.sampler.jumps else spread
            except Untracked:
                self._spreads[key] = None
        return self._spreads[key]

    def forget_replays(self) -> None:
        self._spreads.clear()

    def expected(
        self,
        name: str,
        dtype: DType,
        tolerance: Tolerance,
        precision: Precision,
        added: Allowance | None = None,
    ) -> Expected:
        """`added` is the kernel's own allowance, which counts under `auto` alone."""
        operator, auto = self.operator, tolerance == "auto"
        dtype = np.dtype(np.uint8) if dtype == np.bool_ else dtype
        exact = operator.exact or (operator.wraps and precision.integers)
        has_range = auto and (operator.bound or not exact)
        explicit = tolerance if isinstance(tolerance, Allowance) else None
        flushes = precision.flush_to_zero and may_flush(dtype)
        return _kind_of_expected(dtype)(
            self.results[name],
            dtype,
            range=partial(self._range, name, precision) if has_range else None,
            range_is_dear=not self.blockwise,
            allowance=added if auto else explicit,
            least_ulp=operator.ulp.get(name_of(dtype), 0.0) if auto else 0.0,
            signed_zero=operator.signed_zero
            and facts_of(dtype).negative_zero
            and not precision.flush_to_zero,
            flush_to_zero=flushes,
            unspecified=partial(self._unspecified, name) if operator.unspecified else None,
            within=None if added or explicit else self._within.get(name),
            memo=self._memos[name, dtype, tolerance, precision, added],
        )

    def weakness(self, expected: Expected) -> Weakness | None:
        if "weakness" not in expected.memo:
            # These operators have bounds of a few ULP, so working them out would change nothing.
            tight = self.operator.signature.builtin and (
                self.operator.signature.elementwise or self.operator.ulp
            )
            expected.memo["weakness"] = weakness(
                replace(expected, range=None) if tight else expected
            )
        found: Weakness | None = expected.memo["weakness"]
        return found

    def track(self, precision: Precision) -> None:
        """Follow the reference now, so that `notes` and `untracked` say what it does."""
        if self.blockwise:
            index = np.arange(BLOCK)
            self._derived(self._formula_at(index), self._results_at(index), precision)
        elif not self.operator.bound:
            self._all_ranges(precision)
        elif not self._tracked:
            self._derived(self.formula, self.results, precision)

    @cached_property
    def flushed(self) -> list["ReferenceResult"]:
        """The results when subnormals are read as zero: in all inputs, and in each alone."""
        changed = {
            name: flushed_to_zero(array)
            for name, array in self.inputs.items()
            if are_subnormal(array).any()
        }
        each_alone = [{name: array} for name, array in changed.items()] if len(changed) > 1 else []
        return [self.of(inputs) for inputs in (changed, *each_alone)] if changed else []

    def of(self, changed: Tensors) -> "ReferenceResult":
        """The result with other values for some inputs."""
        inputs = self.inputs | changed
        return ReferenceResult(
            self.operator, inputs, self.attributes, self._within, self._patterned
        )

    def is_elementwise(self, count: int) -> bool:
        """Whether so many results follow from the inputs at their own places alone."""
        arrays = (*self.inputs.values(), *self.results.values())
        if len({array.shape for array in arrays if array.size > 1}) > 1:
            return False
        try:
            some = self.first_elements(count).results
        except BadRow:
            return False
        pairs = ((some[name], result.reshape(-1)[:count]) for name, result in self.results.items())
        return all(_agree(a, b) for a, b in pairs)

    def require_elementwise(self) -> None:
        """The operator says that it is. Were it not, large cases would get wrong references."""
        arrays = (*self.inputs.values(), *self.results.values())
        if len({array.shape for array in arrays if array.size > 1}) > 1:
            return
        scattered = np.arange(max(array.size for array in arrays))[::-3][:_SCATTERED]
        try:
            some = self._formula_at(scattered).results()
        except Exception as error:
            raise BadRow(f"elementwise=True, but flat inputs fail: {raised(error)}") from error
        for name, result in self.results.items():
            if result.size <= 1 or not _agree(some[name], result.reshape(-1)[scattered]):
                raise BadRow(f"elementwise=True, but {name} depends on inputs at other places")

    def first_elements(self, count: int) -> "ReferenceResult":
        """Of an elementwise operator."""
        return self.of(self._at(slice(count)))

    def _at(self, index: Any) -> Tensors:
        return {
            name: array.reshape(()) if array.size == 1 else array.reshape(-1)[index]
            for name, array in self.inputs.items()
        }

    def _formula_at(self, index: Any) -> Formula:
        return self.operator.reference.formula(self._at(index), self.attributes)

    def _by_blocks(self, shape: tuple[int, ...]) -> Tensors:
        results = {name: np.empty(shape, r.dtype) for name, r in self.formula.results().items()}
        for start in range(0, int(np.prod(shape)), BLOCK):
            part = slice(start, start + BLOCK)
            for name, block in self._formula_at(part).results().items():
                results[name].reshape(-1)[part] = block
        return results

    def _results_at(self, index: Array) -> Tensors:
        return {name: result.reshape(-1)[index] for name, result in self.results.items()}

    def _range(self, name: str, precision: Precision, index: Array) -> Range:
        if self.blockwise:
            results = self._results_at(index)
            return self._bound(self._at(index), self._formula_at(index), results, precision)[name]
        low, high = self._all_ranges(precision)[name]
        return low.reshape(-1)[index], high.reshape(-1)[index]

    def _all_ranges(self, precision: Precision) -> dict[str, Range]:
        if precision not in self._ranges:
            self._ranges[precision] = self._bound(
                self.inputs, self.formula, self.results, precision
            )
        return self._ranges[precision]

    def _bound(
        self, inputs: Tensors, formula: Formula, results: Tensors, precision: Precision
    ) -> dict[str, Range]:
        if not self.operator.bound:
            return self._derived(formula, results, precision)
        errors = self._each("bound", self.operator.bound, inputs)
        return {name: _given(result, errors[name], inputs) for name, result in results.items()}

    def _derived(
        self, formula: Formula, results: Tensors, precision: Precision
    ) -> dict[str, Range]:
        self._tracked = True
        try:
            return formula.worst_case(results, precision, self.notes)
        except Untracked as why:
            self.untracked = str(why) if why.line else f"{self.operator.signature.source}: {why}"
            return estimate(formula.on, formula.inputs, results, precision)

    def _unspecified(self, name: str, index: Array) -> Array:
        if self.blockwise:
            return np.broadcast_to(self._masks(self._at(index))[name], index.shape)
        mask: Array = self._all_masks[name][index]
        return mask

    @cached_property
    def _all_masks(self) -> Tensors:
        masks = self._masks(self.inputs)
        try:
            return {
                name: np.broadcast_to(masks[name], result.shape).reshape(-1)
                for name, result in self.results.items()
            }
        except ValueError as error:
            raise BadRow(f"unspecified= must give a mask of the result's shape: {error}") from None

    def _masks(self, inputs: Tensors) -> Tensors:
        assert self.operator.unspecified
        given = self._each("unspecified", self.operator.unspecified, inputs)
        masks = {name: np.asarray(False if mask is None else mask) for name, mask in given.items()}
        if any(mask.dtype != bool for mask in masks.values()):
            raise BadRow("unspecified= must give booleans")
        return {name: mask.reshape(()) if mask.size == 1 else mask for name, mask in masks.items()}

    def _each(self, option: str, code: Callable[..., Any], inputs: Tensors) -> dict[str, Any]:
        try:
            return self.operator.for_each_result(code, inputs, self.attributes)
        except Exception as error:
            raise BadRow(f"{option}= failed: {raised(error)}") from error


def _kind_of_expected(dtype: DType) -> type[Expected]:
    if is_small_float(dtype):
        return ExpectedSmallFloats
    return Expected if is_float(dtype) else ExpectedIntegers


def _agree(some: Array, other: Array) -> bool:
    return some.shape == other.shape and np.allclose(some, other, 1e-12, 0, equal_nan=True)


def _given(result: Array, error: Any, inputs: Tensors) -> Range:
    """The range that `bound=` gives."""
    try:
        meaningless = np.isnan(np.broadcast_to(error, result.shape)) & np.isfinite(result)
    except (TypeError, ValueError) as why:
        raise BadRow(f"bound= must give numbers in the result's shape: {why}") from None
    # Beside an input that is itself NaN or infinite, no formula for a bound need have a value.
    if meaningless.any() and all(np.isfinite(array).all() for array in inputs.values()):
        raise BadRow("bound= gives NaN for finite inputs, which would let any result pass")
    return around(result, error)
