"""A crash or a hang costs one case."""

import json
import os
import signal
import subprocess
import time

import psutil
import pytest

KERNEL = """
import ctypes, os

@backend.kernel("exp")
def exp(x, out):
    out[...] = np.exp(x)
    if {when}:
        {what}
"""
SEGFAULT = "ctypes.string_at(0)"
HANG = "ctypes.PyDLL(None).pause()"  # it keeps the GIL


def prepare(project, when, what, sizes=(1, 2, 3, 4)):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = s.yaml\nvalfw_backends = kernels.py")
    project.write(
        "s.yaml", f"operator: exp\ntests: {{T: {{dataset: {{shape: {[[n] for n in sizes]}}}}}}}"
    )
    project.kernels(KERNEL.format(when=when, what=what))


@pytest.mark.parametrize(
    ("command", "what", "check", "words"),
    [
        ("pytest --valfw-no-shrink", SEGFAULT, "crash", "SIGSEGV"),
        ("pytest -n 2 --valfw-no-shrink", "os.abort()", "crash", "SIGABRT"),
        ("valfw run --no-shrink", "os._exit(0)", "crash", "exited with status 0"),
        ("valfw run --timeout 0.5 --no-shrink", HANG, "timeout", "0.5 s"),
    ],
)
def test_one_case_is_lost(project, command, what, check, words):
    prepare(project, "x.size == 2", what)
    done = project.report(command)
    assert done.returncode == 1
    assert [case["status"] for case in done.cases] == ["passed", "failed", "passed", "passed"]
    assert (done.failed[0]["check"], words in done.failed[0]["message"]) == (check, True)


@pytest.mark.parametrize(("offset", "side"), [("x.nbytes", "after"), ("-1", "before")])
def test_a_stray_read_hits_a_protected_page(project, offset, side):
    prepare(project, "True", f"ctypes.string_at(x.ctypes.data + {offset}, 1)", sizes=[16])
    [case] = project.report("valfw run --no-shrink").failed
    assert case["check"] == "crash"
    assert f"a protected page lay right {side}" in case["message"]


def test_a_crash_is_shrunk(project):
    prepare(project, "x.size > 4", SEGFAULT, sizes=[1000])
    assert project.report("valfw run").failed[0]["shrunk"] == {"shape": [5]}


def test_a_kernel_that_keeps_dying_is_given_up(project):
    prepare(project, "True", SEGFAULT, sizes=range(1, 21))
    done = project.report("valfw run --no-shrink")
    assert [case["status"] for case in done.cases] == ["failed"] * 5 + ["skipped"] * 15
    assert "given up" in done.cases[-1]["message"]


def test_the_timeout_spares_imports_and_compiling(project):
    prepare(project, "x.size == 2", "slowly()")
    with (project.path / "kernels.py").open("a") as file:
        file.write("""
import functools, time
time.sleep(1)
# As if it were a function of numba's compiler.
exec(compile("def slowly(): time.sleep(1)", "numba/core/compiler.py", "exec"))
slowly = functools.cache(slowly)
""")
    assert project.valfw("run", "--timeout", "0.5").returncode == 0


def test_a_kernels_floating_point_mode_does_not_reach_the_reference(project):
    prepare(project, "True", "ctypes.CDLL(None).fesetround(UPWARD)")
    with (project.path / "kernels.py").open("a") as file:
        file.write("""
import platform
UPWARD = 0x800 if platform.machine() == "x86_64" else 0x400000

@valfw.fixture("mode")
def mode(case):
    case.run()
    assert ctypes.CDLL(None).fegetround() == 0
""")
    project.write("s.yaml", "operator: exp\ntests: {T: {fixture: mode, dataset: {shape: [[1]]}}}")
    assert project.valfw("run").returncode == 0


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_ctrl_c_leaves_no_process_and_writes_the_report(project, workers):
    prepare(project, "x.size == 8", f"os.mkdir('hanging'); {HANG}", sizes=range(1, 9))
    command = ["valfw", "run", "--report-json", "r.json", *workers]
    process = subprocess.Popen(
        command,
        cwd=project.path,
        env=project.env,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        # As at a terminal. In a background job it would inherit that SIGINT is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (project.path / "hanging").exists():
        assert process.poll() is None
        time.sleep(0.05)
    time.sleep(0.5)
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)

    assert process.wait() == 2
    assert [p for p in psutil.wait_procs(children, timeout=10)[1] if p.status() != "zombie"] == []
    report = json.loads((project.path / "r.json").read_text())
    assert not report["complete"]
    assert {case["status"] for case in report["cases"]} == {"passed"}
