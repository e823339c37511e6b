"""Times a model in its worker, so that it gains nothing by skipping work or remembering results.

Each timed call has values that no earlier one had. Between them, at random, come calls that look
the same and whose results go to the judge.
"""

import random
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from valfw.problems.results import Taken, distance
from valfw.tensors.dtypes import Array
from valfw.tensors.torch_tensors import to_numpy
from valfw.timing.measure import torch_stopwatch
from valfw.timing.rounds import Work, run_round

# For each set of inputs, its first results, and those that lay farthest from them if any differed.
Results = list[list[list[Array]]]

# A model that launches nothing may take no time at all on a GPU.
_TICK = 1e-9
_CHECKED_SHARE = 0.25
# New values are known ones, scaled down by at most so much. Probabilities stay probabilities.
_LEAST_CHANGE, _CHANGE_ULPS = 2.0**-10, 8


class _Kept:
    """Of all the results for one set of inputs, two speak for the rest."""

    def __init__(self) -> None:
        self.results: list[list[Tensor]] = []
        self._farthest = 0.0

    def add(self, results: list[Tensor]) -> None:
        if not self.results:
            self.results = [results]
        elif (apart := distance(self.results[0], results)) > self._farthest:
            self.results[1:], self._farthest = [results], apart


class Timer:
    def __init__(
        self,
        model: Callable[..., Any],
        own: list[list[Any]],
        varied: list[list[Any]],
        device: torch.device,
        before_call: Callable[[], None],
    ) -> None:
        """The judge has results for these sets of inputs.

        Times are for values like the problem's `own`. On those alone, a ReLU could be skipped.
        """
        self._model, self._device, self._before_call = model, device, before_call
        self._own, self._known = own, [*own, *varied]
        self._stopwatch = torch_stopwatch(device)
        self._inputs = [x.clone() if isinstance(x, Tensor) else x for x in own[0]]
        self._kept = [_Kept() for _ in self._known]
        self._chance = random.SystemRandom()

    def round(self) -> float:
        """Seconds for one call."""
        work = Work(lambda: self._model(*self._inputs), prepare=self._prepare)
        return max(run_round(work, self._stopwatch).seconds, _TICK)

    def results(self) -> Results:
        # A slow model gets few calls, which chance may all have passed over.
        for place, kept in enumerate(self._kept):
            if not kept.results:
                self._checked_call(place)
        return [[[*map(to_numpy, parts)] for parts in kept.results] for kept in self._kept]

    def _prepare(self) -> None:
        while self._chance.random() < _CHECKED_SHARE:
            self._checked_call(self._chance.randrange(len(self._known)))
        self._fill(self._chance.choice(self._own))
        for tensor in self._inputs:
            if isinstance(tensor, Tensor) and tensor.is_floating_point():
                most = max(_LEAST_CHANGE, _CHANGE_ULPS * torch.finfo(tensor.dtype).eps)
                tensor.mul_(1 - most * self._chance.random())
        self._before_call()

    def _checked_call(self, place: int) -> None:
        """Its time is not used. On a GPU its inputs arrive behind the stopwatch's delay, and its
        results are taken at once, which work on another stream cannot keep up with."""

        def call() -> Taken:
            self._fill(self._known[place])
            return Taken(self._model(*self._inputs), self._device)

        self._before_call()
        self._kept[place].add(self._stopwatch.time(call).result.settled())

    def _fill(self, values: list[Any]) -> None:
        for tensor, source in zip(self._inputs, values, strict=True):
            if isinstance(tensor, Tensor):
                tensor.copy_(source)
