"""A runner times its kernels by its own clock, and their results are checked as ever."""

import pytest
from targets import build

import valfw

ROW = {"shape": [3, 67]}


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_the_time_is_the_targets(target, runner, cache):
    turn = target(runner, "sleeps").turn(ROW, cache).turn
    assert (turn.clock, turn.cache, turn.yardsticks) == ("the target's clock", cache, ())
    assert turn.seconds >= 0.02
    assert turn.device.startswith("Linux ")
    assert "; " in turn.device


def test_short_calls_are_batched_in_one_request(target, runner, monkeypatch):
    mine, counts = target(runner), []
    time = valfw.backends.remote.timing.RemoteStopwatch.time
    monkeypatch.setattr(
        "valfw.backends.remote.timing.RemoteStopwatch.time",
        lambda self, call, count=1: (counts.append(count), time(self, call, count))[1],
    )
    for _ in range(3):
        assert mine.turn({"shape": [3]}).status == "passed"
    assert max(counts) > 1


def test_an_input_that_is_overwritten_is_put_back_before_each_call(target, runner):
    assert target(runner, "wants new values").turn(ROW | {"inplace": "x"}).status == "passed"


def test_a_kernel_that_stops_working_fails(target, runner):
    mine = target(runner, "tires")
    assert mine.run(ROW).status == "passed"
    assert mine.turn(ROW).check == "repeat"


def test_a_runner_of_version_1_is_checked_as_before_and_says_why_it_is_not_timed(
    target, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("old")
    header = (valfw.RemoteBackend.include_dir / "valfw.h").read_text()
    old = header.replace("PROTOCOL 2", "PROTOCOL 1").replace("valfw_put_processor_(&s->reply);", "")
    (folder / "valfw.h").write_text(old)
    mine = target(build(folder, "cc", "-iquote", folder))
    assert mine.run(ROW).status == "passed"
    outcome = mine.turn(ROW)
    assert outcome.status == "skipped"
    assert "version 1" in outcome.reason
    assert "valfw include" in outcome.reason
