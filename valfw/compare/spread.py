"""How far careful kernels stray from the right results, as replays of the reference show."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from valfw.bounds.arrays import Arrays
from valfw.bounds.precision import Precision
from valfw.bounds.sampling import Sampler
from valfw.model.failure import Scope
from valfw.operators.reference import Formula
from valfw.tensors.dtypes import DType, Tensors, format_of, is_float, is_small_float

RUN = 32
# One number for each group of elements, by the kind of group. Arrays are the formula's kind.
Scores = dict[Scope, Any]


def is_sampled(dtype: DType) -> bool:
    """The last rounding of a small float hides all others, so its worst case is tight enough."""
    return is_float(dtype) and not is_small_float(dtype)


class Moments(NamedTuple):
    """Of the scores of the first few replays."""

    mean: Scores
    deviation: Scores


class Errors:
    """Measures errors against one right result, seen as a matrix of its innermost rows."""

    def __init__(self, arrays: Arrays, right: Any, dtype: DType) -> None:
        self.arrays, self.dtype, self.shape = arrays, dtype, tuple(right.shape)
        self.right = self._matrix(right)
        # What even the best kernel loses.
        self.rounding = self.of(arrays.rounded(right, dtype))

    def _matrix(self, values: Any) -> Any:
        """An infinity counts as the largest number, so that a result may be close to overflow."""
        largest = format_of(self.dtype).max
        return values.reshape(-1, *self.shape[-1:] or (1,)).clip(-largest, largest)

    def of(self, values: Any) -> Any:
        """It is infinite where only one side is NaN."""
        values, where = self._matrix(values), self.arrays.where
        error = values - self.right
        if not math.isnan(error.sum()):
            return error
        both = (values != values) & (self.right != self.right)
        return where(both, 0.0, where(error != error, math.inf, error))

    def scores(self, error: Any) -> Scores:
        """The root mean square of each group, and the size of the two means."""
        squares = error * error
        rows, length = squares.mean(1), error.shape[1]
        means: Scores = {"tensor": rows.mean()}
        if math.prod(self.shape[:-2]) > 1:
            means["matrix"] = rows.reshape(-1, self.shape[-2]).mean(1)
        if min(error.shape) > 1:
            means |= {"row": rows, "column": squares.mean(0)}
        if length >= 2 * RUN:
            runs = squares[:, : length - length % RUN]
            means["run"] = runs.reshape(len(runs), -1, RUN).mean(2)
        outwards = self.arrays.where(self.right < 0, -error, error)
        return {scope: mean**0.5 for scope, mean in means.items()} | {
            "element": abs(error),
            "scale": abs(outwards.mean()),
            "offset": abs(error.mean()),
        }


class Spread:
    """Makes replays as they are asked for. Raises Untracked."""

    def __init__(
        self, formula: Formula, results: Tensors, dtypes: Mapping[str, DType], precision: Precision
    ) -> None:
        self._formula, self.precision = formula, precision
        arrays = formula.arrays
        self.errors = {
            name: Errors(arrays, arrays.put(results[name]), dtype)
            for name, dtype in dtypes.items()
            if is_sampled(dtype) and results[name].size
        }
        self._count = 0
        self._sums: dict[str, Scores] = {name: {} for name in self.errors}
        self._squares: dict[str, Scores] = {name: {} for name in self.errors}
        self._moments: dict[int, dict[str, Moments]] = {}
        # That of the first replay, which has noted what the reference does.
        self.sampler = self._replay()
        self._keep_moments()

    def moments(self, name: str, replays: int) -> Moments:
        """Ask for rising numbers of replays, and always for the same ones."""
        if replays not in self._moments:
            while self._count < replays:
                self._replay()
            self._keep_moments()
        return self._moments[replays][name]

    def _replay(self) -> Sampler:
        sampler = Sampler(self._formula.arrays.seeded(self._count))
        values = self._formula.sampled(self.precision, sampler)
        self._count += 1
        for name, errors in self.errors.items():
            # Were it really rounded, a few replays would often agree, and show no spread at all.
            error = errors.of(values.pop(name)) + errors.rounding
            sums, squares = self._sums[name], self._squares[name]
            for scope, score in errors.scores(error).items():
                sums[scope] = sums[scope] + score if scope in sums else score
                squares[scope] = squares.get(scope, 0.0) + score * score
        return sampler

    def _keep_moments(self) -> None:
        n = self._count
        self._moments[n] = {}
        for name, sums in self._sums.items():
            if n == 1:
                self._moments[n][name] = Moments(dict(sums), {})
                continue
            mean = {scope: total / n for scope, total in sums.items()}
            deviation = {
                scope: (abs(squares - n * mean[scope] ** 2) / (n - 1)) ** 0.5
                for scope, squares in self._squares[name].items()
            }
            self._moments[n][name] = Moments(mean, deviation)
