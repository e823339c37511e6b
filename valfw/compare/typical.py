"""The limit on typical error: a kernel may stray about as far as the replays of the reference do.

The kernel and each replay get a score for every group of elements. A group is *cleared* as soon
as its score is plainly ordinary, and *fails* when Student's t says that no replay would reach it.
More replays are made while some group is neither. docs/tolerances.md derives the numbers.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from valfw.bounds.ranges import Range
from valfw.compare.expected import Expected
from valfw.compare.spread import RUN, Moments, Scores, Spread
from valfw.model.failure import Excess, Scope
from valfw.tensors.dtypes import BY_NAME, Array, format_of

STAGES = (4, 8, 16, 32)
# One false alarm in a million cases, shared out among the stages, scopes and results of a case.
_CHANCE = 1e-6 / 100
# A kernel may round in places where the reference has no step: 1.3 is up to 70% more roundings.
_SAFETY = 1.3
# The mean error that any kernel may have, in units of the typical error. A constant that is
# rounded to 16 bits moves all results together, by as much as one rounding.
_BIAS, _BIAS_OF_CONSTANTS = 0.25, 1.0
# An element is shown as wrong if it is off by so many typical errors.
_OUTLYING = 6
_MEANS = ("scale", "offset")


class Finding(NamedTuple):
    excess: Excess
    # A flat mask.
    wrong: Array


def students_t(replays: int, groups: int) -> float:
    """An upper bound on the quantile, from P(|T| > t) <= (1 + t^2/v)^(-v/2) for v degrees."""
    degrees, chance = replays - 1, _CHANCE / groups
    return math.sqrt(degrees * (chance ** (-2 / degrees) - 1) * (1 + 1 / replays))


class TypicalError:
    """Judges one result of a kernel."""

    def __init__(self, spread: Spread, name: str, expected: Expected, got: Array) -> None:
        self._spread, self._name, self._expected = spread, name, expected
        self._errors = errors = spread.errors[name]
        self._arrays = errors.arrays
        self._error = self._unexplained(errors.arrays.put(got))
        self._scores = errors.scores(self._error)
        # The last rounding may double a small error, so an element alone is judged without it.
        half_step = errors.arrays.ulp(abs(errors.right) + abs(self._error), errors.dtype) / 2
        self._scores["element"] = (self._scores["element"] - half_step).clip(min=0)
        self._first = self._latest = spread.moments(name, 1)
        self._pooled = self._pool(self._first.mean)
        self.undecided = False

    @property
    def ratio(self) -> float:
        """The kernel's error over that of the replays, both as root mean squares."""
        return _ratio(self._scores["tensor"], self._latest.mean["tensor"])

    def finding(self, most_replays: int = STAGES[-1]) -> Finding | None:
        """With fewer replays than there are stages, it may be left `undecided`."""
        scores = self._scores
        suspects = {scope: scores[scope] > self._screen(scope) for scope in scores}
        for replays in STAGES:
            suspects = {scope: mask for scope, mask in suspects.items() if mask.any()}
            self.undecided = bool(suspects) and replays > most_replays
            if not suspects or self.undecided:
                break
            self._latest = moments = self._spread.moments(self._name, replays)
            for scope, mask in suspects.items():
                limit = self._limit(scope, moments, replays)
                if (failing := mask & (scores[scope] > limit)).any():
                    return self._found(scope, failing)
                suspects[scope] = mask & (scores[scope] > self._limit(scope, moments, STAGES[-1]))
        return None

    def expected(self, errors: float = _OUTLYING) -> Expected:
        """What is expected, with a range of so many typical errors in place of the worst case."""
        size, values = self._size().reshape(-1), self._expected.values.reshape(-1)

        def around(index: Array) -> Range:
            reach = errors * np.nan_to_num(self._arrays.get(size[index]))
            return values[index] - reach, values[index] + reach

        return replace(self._expected, range=around, memo={})

    def _unexplained(self, got: Any) -> Any:
        """The errors, less what is declared or unspecified."""
        expected, errors, arrays = self._expected, self._errors, self._arrays
        error, right = errors.of(got), errors.right
        # Replays do not underflow in the compute dtype, so the worst case alone judges that.
        computed = errors.dtype if errors.dtype == BY_NAME["f64"] else BY_NAME["f32"]
        error = arrays.where(abs(error) < format_of(computed).normal, 0.0, error)
        if expected.flush_to_zero:
            flushed = (got.reshape(error.shape) == 0) & (
                abs(right) < format_of(errors.dtype).normal
            )
            error = arrays.where(flushed, 0.0, error)
        if expected.unspecified:
            mask = expected.unspecified(np.arange(expected.values.size)).reshape(error.shape)
            error = arrays.where(arrays.put(mask) > 0, 0.0, error)
        if expected.least_ulp or expected.allowance:
            steps, slack = arrays.ulp(right, errors.dtype), 0.0
            if extra := expected.allowance:
                slack = extra.ulp * steps + extra.rel * abs(right) + extra.abs
            slack = slack + expected.least_ulp * steps
            error = arrays.where(right == right, error - error.clip(-slack, slack), error)
        return error

    def _pool(self, replay: Scores) -> Any:
        """One replay says little of an element. Its row does, unless the element is far smaller."""
        errors, right = replay["element"], abs(self._errors.right)
        of_row = replay["row"].reshape(-1, 1) if "row" in replay else replay["tensor"]
        relative = self._arrays.where(right > 0, errors / right, 0.0).max()
        pooled = (relative * right).clip(max=of_row)
        return self._arrays.where(pooled > errors, pooled, errors)

    def _size(self) -> Any:
        """The typical error of each element."""
        mean = self._latest.mean["element"]
        return self._arrays.where(mean > self._pooled, mean, self._pooled)

    def _groups(self, scope: Scope) -> int:
        return math.prod(self._scores[scope].shape)

    def _screen(self, scope: Scope) -> Any:
        """What one replay clears: a little less than the last stage would, for such a group."""
        replay = self._first.mean
        scatter = 8 / math.sqrt(self._groups("element") / self._groups(scope))
        if scope in _MEANS:
            return 1.1 * replay[scope] + (self._bias() + scatter / 2) * replay["tensor"]
        return (1.1 + scatter) * (self._pooled if scope == "element" else replay[scope])

    def _limit(self, scope: Scope, moments: Moments, replays: int) -> Any:
        t = students_t(replays, self._groups(scope))
        limit = _SAFETY * (moments.mean[scope] + t * moments.deviation[scope])
        if scope in _MEANS:
            limit = limit + self._bias() * moments.mean["tensor"]
        if self._spread.sampler.kinks:
            # An element that is clamped in every replay may, in the kernel, just not be.
            members = self._groups("element") / self._groups(scope)
            limit = limit + 2 * moments.mean["element"].max() / math.sqrt(members)
        if self._errors.dtype == BY_NAME["f64"]:
            # Replays are in f64 themselves, so a few of them may all round an f64 error away.
            limit = limit + 2 * (moments.mean["element"].max() + self._largest_step)
        return limit

    @cached_property
    def _largest_step(self) -> Any:
        """About one ULP of the largest result."""
        right = self._errors.right
        largest = self._arrays.where(right == right, abs(right), 0.0).max()
        return largest * format_of(self._errors.dtype).eps

    def _bias(self) -> float:
        sampler = self._spread.sampler
        return _BIAS_OF_CONSTANTS if sampler.constants and sampler.narrowed else _BIAS

    def _found(self, scope: Scope, failing: Any) -> Finding:
        scores, moments, get = self._scores, self._latest, self._arrays.get
        usual = moments.mean["tensor" if scope in _MEANS else scope]
        ratios = np.where(get(failing), get(scores[scope] / usual), -1.0)
        worst = np.unravel_index(int(ratios.argmax()), ratios.shape)
        limit = get(self._limit(scope, moments, STAGES[-1]) / usual)[worst]
        excess = Excess(scope, int((ratios >= 0).sum()), float(ratios[worst]), float(limit))
        error, size = abs(self._error), self._size()
        wrong = get(scores["element"] > _OUTLYING * size)
        members = self._members(scope, ratios >= 0)
        if not (wrong & members).any():  # no element stands out alone
            wrong = members & get(error > size)
        return Finding(excess, (wrong if wrong.any() else members).reshape(-1))

    def _members(self, scope: Scope, failing: Array) -> Array:
        """The elements of the failing groups."""
        members = np.zeros(self._error.shape, bool)
        if scope == "run":
            members[:, : RUN * failing.shape[1]] = failing.repeat(RUN, axis=1)
        elif scope in ("matrix", "row"):
            members.reshape(failing.size, -1)[failing] = True
        else:
            members[...] = failing
        return members


def _ratio(error: Any, typical: Any) -> float:
    return float(error) / float(typical) if typical > 0 else math.inf if error > 0 else 0.0
