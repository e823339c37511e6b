"""Times several callables in turn, in this process."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from valfw.model.case import Cache, Timing
from valfw.timing.cuda import CudaStopwatch
from valfw.timing.rounds import Work, run_round
from valfw.timing.series import Rule, timing_of
from valfw.timing.stopwatch import Call, HostStopwatch, Stopwatch

_USUAL_RULE = Rule()


def torch_stopwatch(device: Any, cache: Cache | None = None) -> Stopwatch:
    """For a `torch.device`. Caches are cold on CUDA by default, and warm elsewhere."""
    import torch

    if device.type == "cuda":
        return CudaStopwatch(device, cache or "cold")
    if device.type == "cpu":
        return HostStopwatch(cache or "warm")
    # The caches of such a device are out of reach.
    return HostStopwatch("warm", getattr(torch, device.type).synchronize)


def measure(
    works: Mapping[str, Work | Call],
    stopwatch: Stopwatch | None = None,
    rule: Rule = _USUAL_RULE,
    check: Callable[[str, Any], None] | None = None,
) -> dict[str, Timing]:
    """Each has one round after the other, until the `rule` is met. See also `series.ratio`.

    After each round, `check` gets the name and what the last call returned, and may raise.
    """
    stopwatch = stopwatch or HostStopwatch()
    series: dict[str, list[float]] = {name: [] for name in works}

    def take_turns() -> None:
        for name, work in works.items():
            seconds, last = run_round(work if isinstance(work, Work) else Work(work), stopwatch)
            series[name].append(seconds)
            if check:
                check(name, last.result)

    take_turns()
    # A first round may compile, so it counts neither as a time nor towards the limit.
    series = {name: [] for name in works}
    began = time.monotonic()
    while series and not rule.is_met([*series.values()], time.monotonic() - began):
        take_turns()
    return {
        name: replace(timing_of(rounds), clock=stopwatch.name, cache=stopwatch.cache)
        for name, rounds in series.items()
    }
