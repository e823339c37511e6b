"""Whatever the kernels do, every report of a run tells the same story, and it is the true one."""

import json
import re
import shutil
from collections import Counter, defaultdict
from typing import NamedTuple

from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

KERNELS = """
import json, os, sys, time
from collections import Counter

import numpy as np
import valfw

with open("script.json") as file:
    SCRIPT = json.load(file)
calls = Counter()


def act(case, x, out):
    calls[case] += 1
    # "A, then B" is A on the first call of a case, and B on the others.
    deeds = SCRIPT.get(case, "right").split(", then ")
    deed = deeds[0] if calls[case] == 1 else deeds[-1]
    with open("deeds.log", "a") as log:
        print(case, deed, sep="\\t", file=log)

    if deed == "writes nothing":
        return
    out[...] = -np.exp(x) if deed == "wrong" else np.exp(x)
    if deed == "changes its input":
        x[0] += 1
    if deed == "prints bytes":
        os.write(1, b"caf\\xe9 \\0 \\x1b[31m]]>\\n")
    if deed == "raises":
        raise RuntimeError(os.fsdecode(b"caf\\xe9 \\0 <b>"))
    if deed == "raises SystemExit":
        sys.exit(0)
    if deed == "refuses":
        raise valfw.Unsupported("not today")
    if deed == "aborts":
        os.abort()
    if deed == "exits":
        os._exit(0)
    if deed == "hangs":
        time.sleep(600)


def make(name):
    backend = valfw.Backend(name)
    backend.kernel("exp")(lambda x, out: act(f"{name}-shape:{x.size}", x, out))
    return backend


backends = [make(name) for name in sorted({case.partition("-")[0] for case in SCRIPT})]
"""
# Shrinking calls the kernels again, which is no part of any case's verdict.
CONFTEST = """
import shutil, pytest

@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish():
    shutil.copy("deeds.log", "before-shrinking.log")
"""

# The check that each misdeed fails.
CHECKS = {
    "wrong": "values",
    "writes nothing": "unwritten",
    "changes its input": "input",
    "raises": "exception",
    "raises SystemExit": "exception",
    "aborts": "crash",
    "exits": "crash",
    "hangs": "timeout",
}
SURVIVABLE = [
    "right",
    "refuses",
    "wrong",
    "raises",
    "prints bytes",
    "writes nothing",
    "changes its input",
    "raises SystemExit",
    "wrong, then right",
    "wrong, then refuses",
    "right, then wrong",
    "right, then raises",
]
FATAL = ["aborts", "exits", "right, then aborts", "right, then hangs"]
COMMANDS = {
    "valfw": "valfw run s.yaml --backend kernels.py --known known.yaml",
    "pytest": "pytest s.yaml --valfw-backend=kernels.py --valfw-known=known.yaml",
}
VERDICTS = {"passed": 0, "failed": 1, "not checked": 5, "nothing ran": 5}
FIRST_SIZE = 10


class Known(NamedTuple):
    """An entry of the known failures. None matches anything."""

    backend: str | None
    size: int | None
    check: str | None

    def covers(self, case):
        backend, size = case.split("-shape:")
        return self.backend in (None, backend) and self.size in (None, int(size))

    def excuses(self, case, check):
        return self.covers(case) and self.check in (None, check)

    def written(self):
        where = self.size and f"x.size == {self.size}"
        keys = {"backend": self.backend, "where": where, "check": self.check, "reason": "known"}
        return {key: value for key, value in keys.items() if value}


class Scenario(NamedTuple):
    # For each backend, what its kernel does on each row.
    deeds: dict
    known: tuple = ()
    program: str = "valfw"
    maxfail: int = 0
    options: str = "--valfw-no-shrink"

    @property
    def script(self):
        return {
            f"{backend}-shape:{size}": deed
            for backend, deeds in self.deeds.items()
            for size, deed in enumerate(deeds, FIRST_SIZE)
        }


@st.composite
def scenarios(draw, misdeeds, options, most_rows):
    rows = draw(st.integers(1, most_rows))
    backends = draw(st.sampled_from([["one"], ["one", "two"]]))
    # With few kinds of deed in a run, it is likely that none fails, or that all are skipped.
    kinds = draw(st.lists(st.sampled_from(misdeeds), min_size=1, max_size=3))
    deeds = st.lists(st.sampled_from([*kinds, "right"]), min_size=rows, max_size=rows)
    entries = st.builds(
        Known,
        st.sampled_from([None, *backends]),
        st.sampled_from([None, *range(FIRST_SIZE, FIRST_SIZE + rows)]),
        st.sampled_from([None, "values", "exception", "crash"]),
    )
    return Scenario(
        {backend: draw(deeds) for backend in backends},
        tuple(draw(st.lists(entries, max_size=2))),
        draw(st.sampled_from(list(COMMANDS))),
        draw(st.sampled_from([0, 0, 1, 2])),
        draw(st.sampled_from(options)),
    )


def prepare(project, scenario):
    shutil.rmtree(project.path)
    tests = {}
    for size, deeds in enumerate(zip(*scenario.deeds.values(), strict=True), FIRST_SIZE):
        tests[f"T{size}"] = {"dataset": {"shape": [[size]]}}
        if any("hangs" in deed for deed in deeds):
            tests[f"T{size}"]["timeout"] = 0.5
    project.write("s.yaml", json.dumps({"operator": "exp", "tests": tests}))
    project.write("known.yaml", json.dumps([entry.written() for entry in scenario.known]))
    project.write("script.json", json.dumps(scenario.script))
    project.write("kernels.py", KERNELS)
    project.write("conftest.py", CONFTEST)
    project.write("pytest.ini", "[pytest]")
    project.write("deeds.log", "")


def logged_deeds(project):
    deeds = defaultdict(list)
    for line in (project.path / "before-shrinking.log").read_text().splitlines():
        case, deed = line.split("\t")
        deeds[case].append(deed)
    return deeds


def case_of(name):
    """`one-shape:10`, from an id or from a name in JUnit."""
    return re.search(r"\[(.*)\]", name)[1]


def true_status(case, deeds, check, known):
    misdeeds = [deed for deed in deeds if deed in CHECKS]
    if not misdeeds:
        assert deeds, "it has a record, and its kernel was never called"
        assert check is None
        return "skipped" if "refuses" in deeds else "passed"
    unsteady = {"right", "wrong"} <= set(deeds)
    assert check == CHECKS[misdeeds[0]] or (unsteady and check == "repeat")
    return "xfailed" if any(entry.excuses(case, check) for entry in known) else "failed"


def true_exit_code(scenario, statuses):
    if "failed" in statuses.values():
        return 1
    for entry in scenario.known:
        if all(status == "passed" for case, status in statuses.items() if entry.covers(case)):
            return 1
    for backend in scenario.deeds:
        own = [status for case, status in statuses.items() if case.startswith(backend)]
        if set(own) == {"skipped"}:
            return 5
    return 0


def check_run(project, run, scenario, worker):
    prepare(project, scenario)
    options = f"--junitxml junit.xml --maxfail {scenario.maxfail} {scenario.options}"
    done = run(f"{COMMANDS[scenario.program]} {options}", worker=worker)

    # The JSON report has what the kernels did.
    deeds, statuses = logged_deeds(project), {}
    for record in done.cases:
        case = case_of(record["id"])
        assert case not in statuses
        statuses[case] = true_status(case, deeds[case], record["check"], scenario.known)
        assert record["status"] == statuses[case], done.text
    counts = Counter(statuses.values())
    all_ran = statuses.keys() == scenario.script.keys()
    assert all_ran or 0 < scenario.maxfail <= counts["failed"], done.text
    assert done.report["complete"] == all_ran

    # So have the exit code, the terminal and JUnit.
    assert done.code == true_exit_code(scenario, statuses), done.text
    for status in ("passed", "failed", "skipped", "xfailed"):
        assert done.counts[status] == counts[status], done.text
    # A line for each backend, or under -v a row of the table.
    lines = re.findall(r"^exp(?: on \w+: \d|  ).*", done.text, re.MULTILINE)
    in_summary = Counter()
    for number, status in re.findall(r"(\d+) ([a-z]+)", " ".join(lines)):
        in_summary[status] += int(number)
    assert in_summary == counts
    assert {case_of(name): status for name, status in done.junit} == statuses

    # And so has what is made from the JSON report later.
    again = run("valfw report report.json --html r.html")
    assert (again.code, again.counts) == (done.code, counts)
    title = re.search("<title>valfw: (.*)</title>", (project.path / "r.html").read_text())[1]
    assert VERDICTS[title] == done.code


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        # Scenarios are small already, and each takes a whole run to try.
        phases=[Phase.explicit, Phase.generate],
        # `prepare` empties the project.
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )


NO_SHRINK = "--valfw-no-shrink"
RERUNS = f"{NO_SHRINK} -p rerunfailures --reruns 2"


@seeded(30)
@given(scenarios(SURVIVABLE, [NO_SHRINK, "", RERUNS, f"{NO_SHRINK} -v -ra"], most_rows=4))
@example(Scenario({"one": ["right", "wrong"]}, maxfail=1))
@example(Scenario({"one": ["right"], "two": ["refuses"]}))
@example(Scenario({"one": ["right", "wrong"]}, (Known(None, FIRST_SIZE, None),)))
def test_reports_agree_with_kernels_that_misbehave(project, run, scenario):
    check_run(project, run, scenario, worker=False)


# Each crash costs a new process, and a hang on a first call some seconds more.
@seeded(3)
@given(scenarios(FATAL, [NO_SHRINK, RERUNS], most_rows=2))
@example(Scenario({"one": ["prints bytes", "hangs", "wrong", "refuses", "exits"]}))
def test_reports_agree_with_kernels_that_end_their_process(project, run, scenario):
    check_run(project, run, scenario, worker=True)
