"""An operator's right answer for some inputs, with error bounds worked out only on demand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from valfw.bounds import ranges as bounds
from valfw.bounds.precision import Precision
from valfw.compare.judge import BLOCK, Expected, constant_passes
from valfw.errors import BadRow, Untracked, raised
from valfw.model.case import Allowance, Tolerance
from valfw.operators.contract import Attributes, Operator, widened
from valfw.tensors.dtypes import Array, DType, format_of, is_float


class ReferenceResult:
    """One answer serves every backend and memory form."""

    def __init__(self, operator: Operator, inputs: Sequence[Array], attributes: Attributes) -> None:
        self.operator, self.inputs, self.attributes = operator, inputs, attributes
        # Why the bound had to be estimated, once it has been.
        self.untracked = ""
        self._ranges: dict[Precision, list[bounds.Range]] = {}
        self._weak: dict[Any, bool] = {}
        shape = (
            max((array.shape for array in inputs), key=np.prod) if inputs[1:] else inputs[0].shape
        )
        # Large elementwise cases go block by block, which needs no float64 copy of the inputs.
        self._blockwise = (
            operator.elementwise
            and max(array.size for array in inputs) > 4 * BLOCK
            and all(array.shape in (shape, (), (1,)) for array in inputs)
        )
        try:
            self.results = self._by_blocks(shape) if self._blockwise else self._evaluate(inputs)
        except Exception as error:
            raise BadRow(f"the reference failed: {raised(error)}") from error

    def expected(
        self,
        output: int,
        dtype: DType,
        tolerance: Tolerance,
        precision: Precision,
        added: Allowance | None = None,
    ) -> Expected:
        """`added` is the kernel's own allowance, which counts under `auto` alone."""
        operator = self.operator
        auto, floats = tolerance == "auto", is_float(dtype)
        rounds = auto and not operator.exact
        if not floats and not operator.bound:
            rounds = rounds and any(is_float(array.dtype) for array in self.inputs)
        floor = 0.0
        # A small reduction pays for its real bound, to which the floor is only a poor guide.
        if operator.last and (operator.elementwise or self.results[0].size > 4 * BLOCK):
            floor = sum(map(precision.ulps, operator.last)) * precision.format.eps
        return Expected(
            self.results[output],
            dtype,
            range=partial(self._range, output, precision) if rounds else None,
            floor=floor if auto and dtype.itemsize > 2 else 0.0,
            floor_is_near=operator.elementwise,
            allowance=added if auto else tolerance if isinstance(tolerance, Allowance) else None,
            least_ulp=auto * (operator.narrow_ulp if dtype.itemsize == 2 else operator.wide_ulp),
            signed_zero=operator.signed_zero and not precision.flush_to_zero,
            flush_to_zero=precision.flush_to_zero,
            undefined=self._undefined if operator.undefined else None,
        )

    def weak(self, expected: Expected, key: Any) -> bool:
        """Whether a constant would pass. `key` tells apart the ways of judging this answer."""
        if key not in self._weak:
            # These operators' bounds are a few ULP, so working them out would change nothing.
            tight = self.operator.last or self.operator.elementwise
            self._weak[key] = constant_passes(replace(expected, range=None) if tight else expected)
        return self._weak[key]

    @cached_property
    def flushed(self) -> "ReferenceResult":
        """The answer when subnormal inputs are read as zero."""

        def flush(array: Array) -> Array:
            if not is_float(array.dtype):
                return array
            subnormal = np.abs(array) < format_of(array.dtype).normal
            return np.where(subnormal, array * 0, array).astype(array.dtype)

        return ReferenceResult(
            self.operator, [flush(array) for array in self.inputs], self.attributes
        )

    def _evaluate(self, inputs: Sequence[Array]) -> tuple[Array, ...]:
        return self.operator.evaluate(inputs, self.attributes)

    def _at(self, index: Any) -> list[Array]:
        return [a.reshape(()) if a.size == 1 else a.reshape(-1)[index] for a in self.inputs]

    def _by_blocks(self, shape: tuple[int, ...]) -> tuple[Array, ...]:
        result = np.empty(shape, self._evaluate(self._at(slice(2)))[0].dtype)
        for start in range(0, result.size, BLOCK):
            part = slice(start, start + BLOCK)
            [result.reshape(-1)[part]] = self._evaluate(self._at(part))
        return (result,)

    def _range(self, output: int, precision: Precision, index: Array) -> bounds.Range:
        if self._blockwise:
            results = [self.results[0].reshape(-1)[index]]
            return self._bound(self._at(index), results, precision)[0]
        if precision not in self._ranges:
            self._ranges[precision] = self._bound(self.inputs, self.results, precision)
        low, high = self._ranges[precision][output]
        return low.reshape(-1)[index], high.reshape(-1)[index]

    def _bound(
        self, inputs: Sequence[Array], results: Sequence[Array], precision: Precision
    ) -> list[bounds.Range]:
        operator, signature = self.operator, self.operator.signature
        if operator.bound:
            try:
                errors = operator.call(operator.bound, [*map(widened, inputs)], self.attributes)
                return [bounds.around(*pair) for pair in zip(results, errors, strict=True)]
            except Exception as error:
                raise BadRow(f"bound= failed: {raised(error)}") from error
        reference = partial(operator.call, operator.reference, attributes=self.attributes)
        plain = [signature.inputs.index(name) for name in signature.own_fills]
        try:
            return bounds.derive(reference, [*map(widened, inputs)], results, precision, plain)
        except Untracked as why:
            self.untracked = str(why)
            return bounds.estimate(reference, [*map(widened, inputs)], results, precision)

    def _undefined(self, index: Array) -> Array:
        return self._open(self._at(index)) if self._blockwise else self._all_open[index]

    @cached_property
    def _all_open(self) -> Array:
        shape = self.results[0].shape
        mask = self._open(self.inputs)
        return np.broadcast_to(mask.reshape(()) if mask.size == 1 else mask, shape).reshape(-1)

    def _open(self, inputs: Sequence[Array]) -> Array:
        assert self.operator.undefined
        [mask] = self.operator.call(
            self.operator.undefined, [*map(widened, inputs)], self.attributes
        )
        return np.asarray(mask)
