"""`valfw fuzz`, as a user runs it."""

import math
import re

FUZZ = "valfw fuzz --backend kernels.py"
WRONG_IN_F16 = """
    @backend.function("neg", dtypes=["f16", "f32"])
    def neg(x):
        return x + 1 if x.itemsize == 2 and x.size > 20 else -x
"""


def line(done, start):
    [found] = re.findall(rf"^  {start}: (.*)$", done.text, re.M)
    return found


def test_a_find_is_shown_once_with_a_command_and_a_row_that_fail_again(project):
    project.kernels(WRONG_IN_F16)
    done = project.report(f"{FUZZ} --cases 30 --seed 3")
    assert (done.returncode, len(done.cases)) == (1, 30), done.text
    assert len(done.failed) > 1
    [shrunk] = [case["shrunk"] for case in done.failed if "shrunk" in case]
    assert shrunk.keys() == {"shape", "dtype"}
    assert math.prod(shrunk["shape"]) in (21, 22)

    again = project.report(line(done, "rerun") + " --no-shrink")
    assert [(c["id"], c["message"]) for c in again.cases] == [
        (done.failed[0]["id"], done.failed[0]["message"])
    ]
    row = line(done, "as a table row").removeprefix("- ")
    project.write(
        "one.yaml", f"{{operator: neg, tests: {{Find: {{dataset: {{table: [{row}]}}}}}}}}"
    )
    assert project.valfw("run", "one.yaml", "--backend=kernels.py", "--no-shrink").returncode == 1


def test_a_known_failure_passes_and_hides_no_other(project):
    project.kernels(WRONG_IN_F16)
    project.write("all.yaml", "[{where: 'dtype == \"f16\"', reason: It adds.}]")
    project.write("some.yaml", "[{where: 'x.size < 100', reason: It adds.}]")
    done = project.report(f"{FUZZ} --cases 30 --known all.yaml")
    assert done.returncode == 0, done.text
    assert {case["status"] for case in done.cases} == {"passed", "xfailed"}
    assert project.shell(f"{FUZZ} --cases 30 --known some.yaml --no-shrink").returncode == 1


def test_the_search_goes_on_after_a_crash_and_a_hang(project):
    project.kernels("""
        import os, pathlib, time

        def first(name):
            return not os.path.exists(name) and pathlib.Path(name).write_text("1")

        @backend.function("neg", dtypes=["f32"])
        def neg(x):
            if x.size > 50 and first("crashed"):
                os.abort()
            if x.size > 50 and first("hung"):
                time.sleep(60)
            return -x
    """)
    done = project.report(f"{FUZZ} --cases 20 --timeout 0.5 --no-shrink")
    assert (done.returncode, len(done.cases)) == (1, 20), done.text
    assert [case["check"] for case in done.failed] == ["crash", "timeout"]


def test_own_operators_are_fuzzed_with_gradients_and_as_their_suites_say(project):
    project.kernels("""
        def backward(grad_out, x):
            return 2 * x * grad_out

        @valfw.operator("square", backward=backward)
        def square(x):
            return x * x

        @valfw.operator("rowdot")
        def rowdot(a, b):
            return (a * b).sum(-1)

        backend.function("square", dtypes=["f32"])(lambda x: x * x)
        backend.function("square.grad", dtypes=["f32"])(lambda grad_out, x: x * grad_out)

        @backend.function("rowdot")
        def dot(a, b):
            assert a.shape == b.shape and a.dtype == np.float64 and (b >= 1).all()
            return (a * b).sum(-1)
    """)
    project.write(
        "suites/rowdot.yaml",
        """
        operator: rowdot
        tests:
          One:
            dataset:
              table: [{a.shape: [3, 5], b.shape: [3, 5], dtype: f64, b.fill: {uniform: [1, 2]}}]
        """,
    )
    done = project.report("valfw fuzz square rowdot --backend kernels.py --cases 12 --no-shrink")
    assert len(done.cases) == 36, done.text
    assert {case["operator"] for case in done.failed} == {"square.grad"}
    shapes = {str(c["params"]["a.shape"]) for c in done.cases if c["operator"] == "rowdot"}
    assert len(shapes) > 5


def test_a_run_that_checks_nothing_is_not_green(project):
    project.kernels("""
        @backend.function("neg")
        def neg(x):
            raise valfw.Unsupported("never")
    """)
    skipping = project.shell(f"{FUZZ} --cases 5")
    assert (skipping.returncode, "nothing ran" in skipping.text) == (5, True)
    lacking = project.shell(f"{FUZZ} exp --cases 5")
    assert (lacking.returncode, "no backend has a kernel for exp" in lacking.text) == (5, True)
