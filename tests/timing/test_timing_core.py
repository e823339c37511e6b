"""The timing core, on clocks that the tests control."""

import contextlib
import gc
import random
import sys
from types import SimpleNamespace

import pytest

from valfw.timing import rounds, stopwatch
from valfw.timing.cuda import CudaStopwatch
from valfw.timing.measure import measure
from valfw.timing.rounds import Work, run_round
from valfw.timing.series import FEWEST_ROUNDS, Rule, estimate, ratio, timing_of
from valfw.timing.stopwatch import HostStopwatch

READING = 1e-6


@pytest.fixture
def spend(monkeypatch):
    """Makes callables that take so many seconds, on a clock that takes `READING` to read."""
    now = [0.0]

    def spending(seconds):
        def call():
            now[0] += seconds
            return now[0]

        return call

    read = spending(READING)
    monkeypatch.setattr(stopwatch, "_now", lambda: read() * 1e9)
    monkeypatch.setattr(rounds, "time", SimpleNamespace(perf_counter=read))
    return spending


def test_short_calls_are_batched_so_that_the_clock_does_not_count(spend):
    assert run_round(Work(spend(5e-6)), HostStopwatch()).seconds == pytest.approx(5e-6, rel=0.02)
    assert gc.isenabled()


def test_what_prepares_a_call_comes_before_each_and_is_not_timed(spend):
    log, work, prepare = [], spend(1e-3), spend(5e-3)
    timed = Work(
        lambda: (log.append("call"), work()),
        lambda: (log.append("prepare"), prepare()),
        lambda: log.append("disturb"),
    )
    assert run_round(timed, HostStopwatch()).seconds == pytest.approx(1e-3, rel=0.01)
    assert log.pop(-3) == "disturb"
    assert log == ["prepare", "call"] * (len(log) // 2)


def test_cold_caches_are_emptied_before_each_call_and_that_is_not_timed(spend, monkeypatch):
    log, work, evict = [], spend(1e-4), spend(2e-3)
    monkeypatch.setattr(stopwatch, "evict_caches", lambda: (log.append("evict"), evict()))
    found = run_round(Work(lambda: (log.append("call"), work())), HostStopwatch("cold"))
    assert found.seconds == pytest.approx(1e-4, rel=0.02)
    assert log == ["evict", "call"] * (len(log) // 2)


def test_callables_take_turns_and_a_slow_first_call_does_not_count(spend):
    costs, order = iter([30.0]), []
    works = {"a": lambda: spend(next(costs, 1e-3))(), "b": spend(3e-3)}
    found = measure(works, check=lambda name, _: order.append(name))
    assert order == ["a", "b"] * (1 + len(found["a"].rounds))
    assert max(found["a"].rounds) == pytest.approx(1e-3, rel=0.01)
    assert ratio(found["b"], found["a"]) == pytest.approx((3, 3, 3), rel=0.01)


@pytest.mark.parametrize("count", [FEWEST_ROUNDS, 11, 40])
def test_the_interval_holds_the_true_median_19_times_in_20(count):
    draw = random.Random(count).lognormvariate
    found = [estimate([draw(0, 1) for _ in range(count)]) for _ in range(2000)]
    assert 0.94 < sum(each.low <= 1 <= each.high for each in found) / len(found) < 0.995


def test_a_change_of_load_cancels_in_a_ratio():
    loads = [1, 1, 3, 3, 3, 1, 2, 2]
    assert ratio(timing_of([2 * load for load in loads]), timing_of(loads)) == (2, 2, 2)


def test_the_rule_stops_when_all_are_precise_or_the_time_is_up():
    steady, noisy, rule = [1.0, 1.01] * 15, [1.0, 1.5] * 15, Rule(0.02, seconds=1)
    assert rule.is_met([steady, steady], 0)
    assert not rule.is_met([steady, noisy], 1.9)
    assert rule.is_met([steady, noisy], 2.1)
    assert not rule.is_met([steady[: FEWEST_ROUNDS - 1]], 100)


class Gpu:
    """Stands in for torch.cuda: a queue that runs behind the host, and whose work takes time."""

    def __init__(self):
        self.host = self.done = 0.0
        self.log = []

    def enqueue(self, name, seconds, launching=3e-6):
        self.log.append(name)
        self.host += launching
        self.done = max(self.done, self.host) + seconds
        return self.done

    def _sleep(self, cycles):
        self.enqueue("sleep", cycles / 2e9)

    def synchronize(self):
        self.host = max(self.host, self.done)

    def device(self, _):
        return contextlib.nullcontext()

    def current_stream(self):
        return "stream"

    def Event(self, enable_timing):
        event = SimpleNamespace()
        event.record = lambda _: setattr(event, "at", self.enqueue("event", 0))
        event.query = lambda: event.at <= self.host
        event.elapsed_time = lambda end: 1e3 * (end.at - event.at)
        return event


@pytest.fixture
def gpu(monkeypatch):
    gpu = Gpu()
    ballast = SimpleNamespace(zero_=lambda: gpu.enqueue("flush", 90e-6))
    torch = SimpleNamespace(cuda=gpu, int32=None, empty=lambda *_, **__: ballast)
    monkeypatch.setitem(sys.modules, "torch", torch)
    return gpu


@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.parametrize("launching", [20e-6, 2e-3])
def test_cuda_events_hide_the_launch(gpu, cache, launching):
    work = Work(lambda: gpu.enqueue("kernel", 5e-6, launching))
    assert run_round(work, CudaStopwatch("cuda", cache)).seconds == pytest.approx(5e-6)
    flush = ["flush"] if cache == "cold" else []
    assert gpu.log[-4 - len(flush) :] == ["sleep", *flush, "event", "kernel", "event"]


def test_short_calls_are_queued_together_and_each_has_cold_caches(gpu):
    lap = CudaStopwatch("cuda").time(lambda: gpu.enqueue("kernel", 5e-6), count=10)
    assert lap.seconds == pytest.approx(5e-6)
    assert gpu.log == ["sleep", "flush", "event", "kernel", "event"] * 10


def test_a_call_that_waits_for_the_gpu_is_timed_with_its_gap_and_the_delay_stays_bounded(gpu):
    def call():
        gpu.enqueue("kernel", 5e-6)
        gpu.synchronize()
        gpu.enqueue("kernel", 5e-6, launching=20e-6)

    watch = CudaStopwatch("cuda")
    assert [watch.time(call, 10).seconds for _ in range(50)] == pytest.approx([30e-6] * 50)
    assert gpu.host < 0.5
