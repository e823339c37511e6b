"""`valfw bench`, as a user runs it."""

import math
import re
from pathlib import Path

import pytest

import valfw
from valfw.bench.plan import BenchPlan
from valfw.bench.sizes import bench_rows
from valfw.engine.executor import InProcess
from valfw.model.binding import Binding
from valfw.model.catalog import Effort
from valfw.operators.registry import find_operator
from valfw.settings import Settings

BENCH = "valfw bench --backend kernels.py --time 0.01"
TWO_BACKENDS = """
    import time

    other = valfw.Backend("other")

    @backend.function("neg", dtypes=["f32"])
    def neg(x):
        return -x

    @other.function("neg", dtypes=["f32"])
    def sleepy(x):
        time.sleep(0.002)
        return -x
"""
MANUAL = (Path(__file__).parents[2] / "docs/timing.md").read_text()


def test_a_suites_own_rows_are_timed_in_turn(project):
    project.kernels(TWO_BACKENDS)
    project.write(
        "s.yaml",
        """
        operator: neg
        tests:
          Sizes: {vary: [memory, fill], dataset: {shape: [[3, 67], [0], [999]]}}
          Invalid: {fixture: validate, dataset: {shape: [[3]], valid: true}}
        """,
    )
    done = project.report(f"{BENCH} s.yaml -k 3x67")
    assert done.returncode == 0, done.text
    quick, slow = (case["time"] for case in done.cases)
    assert slow["high"] >= slow["median"] >= slow["low"] >= 0.002
    assert len(quick["rounds"]) == len(slow["rounds"]) >= 6
    assert (slow["bytes"], slow["cache"], slow["memoizes"]) == (2 * 4 * 3 * 67, "warm", False)
    assert re.search(r"^  other +[\d.]+ ms .* [kM]B/s +[\d,.]+ \(.+\)$", done.text, re.M), done.text
    assert "mine: warm caches, by the host's clock" in done.text
    assert max(map(len, done.text.splitlines())) <= 80
    assert re.search(r"\d cores?$", done.report["environment"]["backends"]["mine"])


def test_only_what_passes_is_timed_and_a_failure_while_timed_can_be_run_again(project):
    project.kernels("""
        calls = iter(range(6))

        @backend.function("abs", dtypes=["f32"])
        def wrong(x):
            return x.copy()

        @backend.kernel("neg", dtypes=["f32"])
        def tiring(x, out):
            if next(calls, None) is not None:
                out[...] = -x

        @backend.function("exp", dtypes=["f32"])
        def memoizing(x, latest={}):
            if x.tobytes() not in latest:
                __import__("time").sleep(0.002)
                latest.clear()
                latest[x.tobytes()] = np.exp(x)
            return latest[x.tobytes()]
    """)
    done = project.report(f"{BENCH} abs neg exp --row '{{shape: [2, 9]}}' --no-shrink")
    assert done.returncode == 1, done.text
    wrong, tiring, memoizing = done.cases
    assert (wrong["check"], tiring["check"]) == ("values", "repeat")
    assert "time" not in wrong | tiring
    assert "while it was being timed" in tiring["message"]
    assert memoizing["time"]["memoizes"]
    assert memoizing["time"]["median"] >= 0.002
    assert "timed on new values alone" in done.text
    again = project.report(tiring["repro"] + " --no-shrink")
    assert [(case["id"], case["check"]) for case in again.cases] == [(tiring["id"], "repeat")]


def test_a_crash_while_timed_costs_one_case(project):
    project.kernels("""
        import os
        calls = iter(range(6))

        @backend.function("abs", dtypes=["f32"])
        def right(x):
            return abs(x)

        @backend.function("neg", dtypes=["f32"])
        def dying(x):
            return os.abort() if next(calls, None) is None else -x
    """)
    done = project.report(f"{BENCH} abs neg --row '{{shape: [9]}}' --no-shrink")
    assert [(case["check"], "time" in case) for case in done.cases] == [
        (None, True),
        ("crash", False),
    ]


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        ("neg --row 3", 4, "a row is like"),
        ("neg --row '{shpe: [3]}'", 2, "did you mean 'shape'"),
        ("neg -k nothing", 5, "nothing was timed"),
    ],
)
def test_mistakes(project, arguments, code, text):
    project.kernels(TWO_BACKENDS)
    done = project.shell(f"{BENCH} {arguments}")
    assert (done.returncode, text in done.text) == (code, True), done.text


def test_the_commands_of_the_manual_work(project):
    project.write("kernels.py", re.search(r"```python\n(.*?)```", MANUAL, re.S)[1])
    for command in re.search(r"```sh\n(.*?)```", MANUAL, re.S)[1].splitlines():
        quick = " --time 0.01 -k 32x128" if command.startswith("valfw bench") else ""
        done = project.shell(command.partition("#")[0].replace("10%", "900%") + quick)
        assert done.returncode == 0, done.text
    assert re.search(r"since the earlier report: 1 (same|undecided)", done.text)


def test_sizes_grow_within_a_rule_that_no_power_of_two_meets(monkeypatch):
    monkeypatch.setattr("valfw.operators.registry._project", {})
    valfw.operator("rowdot", shapes={"a": "M K", "b": "K"}, where="K % 48 == 0")(lambda a, b: a @ b)
    rows = bench_rows(find_operator("rowdot").signature, [], lambda row: Effort(0, 0))
    assert [row["K"] % 48 for row in rows] == [0, 0, 0]
    assert rows[-1]["K"] > 1000


@pytest.mark.parametrize("operator", ["softmax", "matmul", "conv2d", "attention", "cache_write"])
def test_an_operator_gets_three_valid_sizes_that_are_far_apart(tmp_path, operator):
    settings = Settings(tmp_path, tmp_path, backends=("numpy",))
    executor = InProcess(settings)
    catalog = executor.catalog()
    cases = [each.case for [each] in BenchPlan(settings, catalog, executor).rows([operator])]
    rows = [case.row for case in cases if case.operator == operator]
    bindings = [Binding(catalog.operators[operator], row) for row in rows if "dtype" not in row]
    assert not any(binding.refusal() for binding in bindings)
    small, medium, large = (
        sum(math.prod(shape) for shape in binding.shapes.values()) for binding in bindings
    )
    assert 1000 < small < medium / 4 < large / 16 < 400_000
