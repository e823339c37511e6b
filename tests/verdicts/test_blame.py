"""Blame goes to the cause, and a failure can be seen again."""

import shlex

import numpy as np
import pytest

import valfw
from valfw.worker.watch import patience

RUN = "valfw run s.yaml --backend kernels.py"
# Cuts the limit on a reference and on `Backend.start` down to four times the timeout.
IMPATIENT = """
import os, time
from valfw.worker import watch
watch._REFERENCE_SECONDS = 0
"""


@pytest.fixture(autouse=True)
def _one_case(project):
    project.suite(sizes=[4])


@pytest.mark.parametrize(("timeout", "limit"), [(0.5, 20), (10, 40), (None, 60)])
def test_the_limit_on_a_reference_follows_the_timeout(timeout, limit):
    assert patience(timeout) == limit
    assert patience(timeout, elements=10**7) > limit


@pytest.mark.parametrize(
    ("when", "what", "words"),
    [
        ("True", "os._exit(0)", "ended its process: it exited with status 0"),
        ("len(calls) > 1", "os.abort()", "ended its process: it was killed by SIGABRT"),
        ("True", "time.sleep(600)", "did not return within the limit of 1 s"),
    ],
    ids=["exits", "aborts on the second values", "hangs"],
)
def test_a_reference_that_dies_or_hangs_is_named(project, run, when, what, words):
    project.suite("mine", sizes=[4])
    project.kernels(f"""{IMPATIENT}
calls = []

@valfw.operator("mine")
def reference(x):
    calls.append(x)
    if {when}:
        {what}
    return x

backend.function("mine")(np.copy)
""")
    project.write("known.yaml", "- {reason: it excuses the kernel alone}")
    timeout = 0.25 if "sleep" in what else 60
    done = run(f"{RUN} --timeout {timeout} --known known.yaml", worker=True)
    assert (done.code, done.endings) == (2, ["error"])
    assert f"the reference of mine {words}" in done.text


def test_a_reference_that_calls_sys_exit_is_named(project, run):
    project.suite("mine", sizes=[4])
    project.kernels("""
        valfw.operator("mine")(lambda x: __import__("sys").exit(0))
        backend.function("mine")(np.copy)
    """)
    done = run(RUN, worker=True)
    assert (done.code, done.endings, "the reference failed" in done.text) == (2, ["error"], True)


@pytest.mark.parametrize(
    ("what", "words"),
    [
        ("os._exit(0)", "ended its process in Backend.start"),
        ("time.sleep(600)", "did not return within the limit of 1 s in Backend.start"),
    ],
)
def test_a_start_that_dies_or_hangs_is_named(project, run, what, words):
    project.kernels(f"""{IMPATIENT}
class Device(valfw.Backend):
    def start(self):
        {what}

second = Device("second")
""")
    timeout = 0.25 if "sleep" in what else 60
    done = run(f"{RUN} --timeout {timeout}", worker=True)
    assert (done.code, f"the backend second {words}" in done.text) == (4, True), done.text


def test_an_import_that_dies_is_named(project, run):
    project.kernels('backend.function("exp")(np.exp)')
    project.write("second.py", "import os\nos._exit(0)")
    done = run(f"{RUN} --backend second.py", worker=True)
    assert (done.code, "second.py ended its process" in done.text) == (4, True), done.text


@pytest.mark.parametrize("when", ["import", "start", "call"])
def test_each_backend_keeps_its_own_working_folder(project, run, when):
    project.write("table.txt", "")
    project.write("build/plan.txt", "")
    project.write(
        "wanders.py",
        f"""
        import os, numpy as np, valfw

        def move(when):
            if when == {when!r} and os.path.exists("build"):
                os.chdir("build")

        class Wanders(valfw.Backend):
            def start(self):
                move("start")

        move("import")
        backend = Wanders("wanders")

        @backend.function("exp")
        def exp(x):
            move("call")
            os.stat("plan.txt")
            return np.exp(x)
        """,
    )
    project.kernels("""
        import os
        os.stat("table.txt")
        backend.function("exp")(lambda x: os.stat("table.txt") and np.exp(x))
    """)
    project.suite()
    done = run("valfw run s.yaml --backend wanders.py --backend kernels.py")
    assert (done.code, done.endings) == (0, ["passed"] * 6), done.text


LATE = """
import os, threading, time

go, innocent = threading.Event(), valfw.Backend("innocent")

def later():
    go.wait({seconds})
    {what}

thread = threading.Thread(target=later, daemon=True)

@backend.function("exp")
def leaves_a_thread(x):
    if not thread.ident:
        thread.start()
    return np.exp(x)

@innocent.function("exp")
def exp(x):
    if thread.ident:
        go.set()
        thread.join()
    return np.exp(x)
"""


def test_a_thread_that_crashes_soon_is_its_own_kernels(project, run):
    project.kernels(LATE.format(seconds=0.05, what="os.abort()"))
    done = run(f"{RUN} --no-shrink", worker=True)
    assert (done.code, done.endings) == (1, ["crash", "passed"])


@pytest.mark.parametrize("what", ["os.abort()", "os._exit(3)"])
def test_a_late_thread_is_not_charged_to_the_next_kernel(project, run, what):
    project.kernels(LATE.format(seconds=None, what=what))
    done = run(f"{RUN} --no-shrink", worker=True)
    assert (done.code, done.endings) == (2, ["passed", "passed"])
    assert done.report["errors"][0].endswith("of an earlier kernel: exp on mine")


@pytest.mark.parametrize("size", [7, 40_000])
@pytest.mark.parametrize("reduction", ["sum", "max"])
def test_a_cached_result_is_called_stale(attempt, size, reduction):
    cache = {}

    def kernel(x, out):
        out[...] = cache.setdefault(x.ctypes.data, getattr(x, reduction)())

    valfw.operator("total")(lambda x: getattr(x, reduction)())
    record = attempt("total", kernel, {"shape": [size], "fill": {"integers": [-400, 400_000]}})
    assert (record.check, "old result" in record.message) == ("repeat", True)


def test_a_kernel_without_state_is_never_called_stale(attempt):
    """It gives 0 where that is nearly right, so both sets of values may get the same result."""
    valfw.operator("relu")(lambda x: np.maximum(x, 0))
    records = [
        attempt("relu", np.zeros_like, {"shape": [1], "fill": {"uniform": [-n, n]}}, returns=True)
        for n in range(1, 25)
    ]
    assert {record.check for record in records} == {None, "values"}


def test_pinned_indices_are_not_repeated_by_a_memory_form(project, run):
    project.kernels("""
        @valfw.operator("place")
        def place(x, at):
            out = np.zeros_like(x)
            out[at] = x
            return out

        backend.function("place")(lambda x, at: x[np.argsort(at)])
    """)
    project.write(
        "s.yaml",
        """
        operator: place
        vary: [memory]
        dataset: {x.shape: [[3, 5]], at.shape: [[3]], at.dtype: i64, at.fill: [{values: [1, 2, 0]}]}
        tests: {Varied: {}, Shared: {dataset: {memory: broadcast}}}
        """,
    )
    done = run(RUN)
    assert (done.code, set(done.endings)) == (0, {"passed"})
    assert any(case["params"].get("x.memory") == "broadcast" for case in done.cases)


@pytest.mark.parametrize(
    ("kernel", "check"),
    [
        (lambda x: np.flatnonzero(x > 0), None),
        (lambda x: np.flatnonzero(x > 0)[1:], "shape"),
        (lambda x: np.flatnonzero(x > 0)[::-1], "values"),
    ],
)
def test_a_shape_may_depend_on_the_values(attempt, kernel, check):
    valfw.operator("nonzero")(lambda x: np.flatnonzero(x > 0))
    assert attempt("nonzero", kernel, {"shape": [300]}, returns=True).check == check


def test_an_enum_attribute_reaches_the_kernel_as_its_member(project, run):
    project.kernels("""
        import enum

        class Side(enum.Enum):
            LOW, HIGH = -1, 1

        @valfw.operator("nudge")
        def nudge(x, *, side: Side = Side.LOW, pad=object()):
            return x + side.value

        backend.function("nudge")(lambda x, *, side, pad: x - (side is Side.LOW))
    """)
    project.write(
        "s.yaml",
        "{operator: nudge, dataset: {shape: [[4]]}, tests: {A: {}, B: {dataset: {side: HIGH}}}}",
    )
    assert run(f"{RUN} --no-shrink", worker=True).endings == ["passed", "values"]


def test_a_shrunk_case_keeps_pinned_values_and_fails_when_pasted_back(project, run):
    project.kernels("""
        @valfw.operator("gather")
        def gather(table, at, *, cell_size: tuple[float, ...]):
            return table[at]

        @backend.function("gather")
        def kernel(table, at, *, cell_size):
            out = table[np.abs(at)]  # negative indices are not its business
            out[:, 32:] = 0
            return out
    """)
    pinned = {"at.dtype": "i32", "at.fill": {"integers": [0, 9]}, "cell_size": [0.5, 0.25]}
    suite = "operator: gather\ntests: {T: {dataset: {table: [%s]}}}"
    project.write("s.yaml", suite % (pinned | {"table.shape": [150, 50], "at.shape": [6]}))
    [failed] = run(RUN).failed
    shrunk = failed["shrunk"]
    assert (shrunk["table.shape"][-1], shrunk.items() >= pinned.items()) == (33, True)
    project.write("s.yaml", suite % shrunk)
    assert run(f"{RUN} --no-shrink").endings == ["values"]


def test_only_a_first_calls_timeout_mentions_the_option(project, run):
    project.suite(sizes=[1, 2, 3])
    project.kernels("""
        import time
        from valfw.worker import watch

        watch._FIRST_CALL_GRACE = 0
        backend.function("exp")(lambda x: np.exp(x) if x.size == 2 else time.sleep(600))
    """)
    done = run(f"{RUN} --timeout 0.5 --no-shrink", worker=True)
    assert done.endings == ["timeout", "passed", "timeout"]
    assert ["--timeout" in case["message"] for case in done.failed] == [True, False]


@pytest.mark.parametrize(
    ("first", "again", "kept"),
    [
        ("--seed random", "--lf", True),
        ("--seed 7", "--lf --seed random", True),
        ("--seed 7", "--ff", True),
        ("--seed 7", "--lf --seed 8", False),
        ("--seed 7", "", False),
    ],
)
def test_last_failed_reruns_with_the_seed_that_failed(project, run, first, again, kept):
    project.kernels('backend.function("exp")(np.abs)')
    before, after = run(f"{RUN} {first}"), run(f"{RUN} {again}")
    assert (before.report["seed"] == after.report["seed"]) == kept
    assert (before.failed[0]["message"] == after.failed[0]["message"]) == kept


def test_last_failed_reruns_every_failure_and_is_green_once_they_are_fixed(project, run):
    kernels = 'backend.function("exp")({})\nbackend.function("tanh")({})\n'
    kernels += 'backend.function("sqrt")(np.sqrt)'
    project.suite("sqrt", name="passes.yaml")
    built_in = run("valfw list tanh --backend numpy").text.splitlines()
    chosen = next(name for name in built_in if "shape:33" in name).replace("numpy", "mine")
    command = f"{RUN} passes.yaml {shlex.quote(chosen)} --no-shrink"
    project.kernels(kernels.format("np.abs", "np.abs"))
    failed = {case["id"] for case in run(command).failed}
    project.kernels(kernels.format("np.exp", "np.tanh"))
    done = run(f"{command} --lf")
    assert (done.code, {case["id"] for case in done.cases}, len(failed)) == (0, failed, 2), (
        done.text
    )


@pytest.mark.parametrize("command", ["valfw run --backend", "pytest --valfw-backend"])
@pytest.mark.parametrize(
    ("suite", "prefix"),
    [("exp", "suites/"), ("builtin/exp.yaml", "builtin/"), ("mine", "generated/")],
)
def test_the_id_of_a_suite_that_is_no_file_here_can_be_run(project, run, command, suite, prefix):
    project.kernels("""
        valfw.operator("mine", shapes={"x": "N"})(lambda x: -x)
        backend.function("mine", dtypes=["f32"])(np.negative)
        backend.function("exp", dtypes=["f32"])(np.exp)
    """)
    if prefix == "builtin/":
        project.suite(name="suites/exp.yaml")
    listed = run(f"valfw run {suite} --backend kernels.py --co").text.splitlines()
    chosen = listed[20]
    done = run(f"{command} kernels.py {shlex.quote(chosen)}")
    assert chosen.startswith(prefix)
    assert (done.code, [case["id"] for case in done.cases]) == (0, [chosen])
