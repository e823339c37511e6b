"""`valfw run`, `valfw list` and plain pytest, as a user meets them."""

import json
import re
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest

SUITE = """
operator: exp
tests:
  Validate: {fixture: validate, dataset: {shape: [[3]], dtype: i32, valid: false}}
  Float:
    dataset: {dtype: [f16, f32]}
    tags: [floats]
    tests:
      Small: {mode: precommit, dataset: {shape: [[7, 13], [8], [9]]}}
      Large: {mode: nightly, dataset: {shape: [[64, 65]]}}
      Off: {mode: disabled, dataset: {shape: [[2]]}}
"""
RIGHT = """
@backend.kernel("exp", dtypes=["f32"])
def exp(x, out):
    out[...] = np.exp(x)
"""
TAIL = """
@backend.kernel("exp", dtypes=["f32"])
def exp(x, out):
    whole = x.shape[-1] // 4 * 4
    out[..., :whole] = np.exp(x[..., :whole])
"""


@pytest.fixture
def project(project):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = suites\nvalfw_backends = contract numpy")
    project.write("suites/exp.yaml", SUITE)
    return project


def ids(done):
    return sorted(case["id"] for case in done.cases)


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("-m precommit", 7),
        ("-m nightly -n 2", 3),
        ("-m 'floats and not precommit' --strict-markers", 4),
        ("-m precommit -k 'shape:7x13 and dtype:f32'", 1),
        ("'suites/exp.yaml::Float::Small[numpy-shape:7x13-dtype:f32]'", 1),
        ("suites/exp.yaml::Float::Large", 2),
    ],
)
def test_pytest_selects(project, options, count):
    done = project.report(f"pytest {options}")
    assert (done.returncode, len(done.cases)) == (0, count), done.text


def test_suites_run_beside_ordinary_tests_whatever_the_testpaths(project):
    project.write(
        "pytest.ini", "[pytest]\ntestpaths = tests\nvalfw_suites = suites\nvalfw_backends = numpy"
    )
    project.write("datasets/mine.yaml", "sizes: {n: [1, 2, 3]}")
    project.write(
        "tests/test_it.py",
        "import valfw\n@valfw.parametrize('mine.sizes')\ndef test_it(row): assert row['n']",
    )
    assert "11 passed, 2 skipped" in project.shell("pytest").text


def test_list_agrees_with_run_and_shards_split_it(project):
    whole = project.report("valfw run")
    listed = [json.loads(line) for line in project.valfw("list", "--json").stdout.splitlines()]
    assert [(c["id"], c["params"]) for c in listed] == [(c["id"], c["params"]) for c in whole.cases]
    assert project.valfw("list", "--mode", "all", "--count").stdout == "11\n"
    shards = [ids(project.report(f"valfw run --shard {i}/2")) for i in (1, 2)]
    assert all(shards)
    assert sorted(shards[0] + shards[1]) == ids(whole)


def test_a_failure_is_said_once_shrunk_and_replayed(project):
    project.kernels(TAIL, "it's mine/k $HOME.py")
    backend = "'it'\"'\"'s mine/k $HOME.py'"
    done = project.report(
        f"valfw run --mode all --backend {backend} --seed 5 --save saved --junitxml=j.xml"
    )
    assert done.returncode == 1
    assert [case["check"] for case in done.failed] == ["unwritten"] * 3
    assert done.text.count("rerun: ") == 1
    assert "1 passed, 3 failed, 1 skipped, 6 not offered" in done.text
    assert done.failed[0]["shrunk"] == {"shape": [1], "dtype": "f32"}
    assert len(ET.parse(project.path / "j.xml").findall(".//failure")) == 3

    for case in done.failed[::2]:  # the last is a nightly one
        again = project.report(case["repro"])
        assert (again.returncode, ids(again), again.report["seed"]) == (1, [case["id"]], 5)
    saved = np.load(done.failed[0]["message"].rpartition("saved  ")[2])
    np.testing.assert_allclose(saved["out_expected"], np.exp(saved["x"]), rtol=1e-6)
    assert np.isnan(saved["out"][:, -1]).all()


def test_a_failure_that_needs_an_earlier_call_says_so_and_replays(project):
    project.kernels("""
        plan = []

        @backend.function("exp", dtypes=["f32"])
        def exp(x):
            plan.append(x.size)
            return np.exp(x) * np.float32(x.size == plan[0])
    """)
    done = project.report("valfw run --backend kernels.py")
    assert done.failed[0]["reproduces"] == "after"
    assert [project.shell(case["repro"]).returncode for case in done.failed] == [1, 1]


def test_the_one_earlier_call_that_matters_is_found_among_many(project):
    project.write(
        "suites/exp.yaml",
        "{operator: exp, tests: {Run: {dataset: {n: {range: [1, 200]}, let: {shape: '[n]'}}}}}",
    )
    project.kernels("""
        seen = set()

        @backend.function("exp", dtypes=["f32"])
        def exp(x):
            seen.add(x.size)
            return np.exp(x) + np.float32(x.size == 190 and 40 in seen)
    """)
    [failed] = project.report("valfw run suites/exp.yaml --backend kernels.py").failed
    assert failed["reproduces"] == "after"
    assert re.findall(r"shape:(\d+)", failed["repro"]) == ["40", "190"]
    assert project.shell(failed["repro"]).returncode == 1


def test_a_long_run_keeps_one_report_a_case(project):
    project.write(
        "suites/exp.yaml",
        "{operator: exp, tests: {Run: {dataset: {n: {range: [700]}, let: {shape: '[n]'}}}}}",
    )
    project.write(
        "conftest.py",
        """
        def pytest_terminal_summary(terminalreporter):
            print("kept", sum(map(len, terminalreporter.stats.values())))
        """,
    )
    done = project.shell("pytest suites --valfw-backend=numpy")
    assert "700 passed" in done.text
    assert "kept 700" in done.text


def test_a_failure_that_does_not_come_back_stays_failed(project):
    project.kernels("""
        import os

        @backend.function("exp", dtypes=["f32"])
        def exp(x):
            if not os.path.exists("once"):
                os.mkdir("once")
                raise RuntimeError("a fluke")
            return np.exp(x)
    """)
    done = project.report("valfw run --backend kernels.py")
    assert (done.returncode, [case["reproduces"] for case in done.failed]) == (1, ["sometimes"])


def test_results_do_not_depend_on_workers_and_a_random_seed_is_shared(project):
    project.kernels(RIGHT.replace("np.exp(x)", "np.exp(x) + 1"))
    drawn = project.report("valfw run --backend kernels.py --seed random -n 2 --no-shrink")
    seed = drawn.report["seed"]
    assert f"seed {seed}" in drawn.text
    alone = project.report(f"valfw run --backend kernels.py --seed {seed} --no-shrink")
    assert drawn.cases == sorted(alone.cases, key=lambda case: case["id"])
    other = project.report("valfw run --backend kernels.py --no-shrink")
    assert other.failed[0]["message"] != alone.failed[0]["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="the policy is Linux's")
def test_xdists_controller_alone_runs_as_a_batch_task_and_only_until_the_end(project):
    project.kernels(RIGHT)
    project.write(
        "conftest.py",
        """
        import atexit, os, pathlib

        def note(when):
            who = os.environ.get("PYTEST_XDIST_WORKER", "controller")
            is_batch = os.sched_getscheduler(0) == os.SCHED_BATCH
            pathlib.Path(f"{who} {when}").write_text(str(is_batch))

        def pytest_sessionfinish():
            note("running")

        atexit.register(note, "ended")
        """,
    )
    assert project.shell("pytest --valfw-run --valfw-backend kernels.py -n 1").returncode == 0
    notes = ["controller running", "controller ended", "gw0 running"]
    assert [(project.path / name).read_text() for name in notes] == ["True", "False", "False"]


def test_a_kernel_gets_the_part_of_a_variation_that_it_offers(project):
    project.write(
        "s.yaml",
        "operator: exp\ntests: {T: {dataset: {shape: [[4, 5]]}, vary: [memory, fill, inplace]}}",
    )
    project.kernels(RIGHT.replace("dtypes", 'memory=["contiguous"], dtypes'))
    done = project.report("valfw run s.yaml --backend kernels.py")
    columns = {column for case in done.cases for column in case["params"]}
    assert columns == {"shape", "fill", "x.fill"}
    assert done.report["not_offered"]["exp"]["mine"] > 50


@pytest.mark.parametrize(
    ("dtypes", "expected"),
    [
        (["i16"], ["i16"]),
        (["f32", "u8"], [None, "u8"]),
        (["i8", "i16", "i32", "i64"], ["i8"]),
        (None, [None]),
    ],
)
def test_retype_fits_rows_to_the_kernel(project, dtypes, expected):
    project.write("s.yaml", "{operator: add, retype: true, tests: {T: {dataset: {shape: [[4]]}}}}")
    project.kernels(f"backend.kernel('add', dtypes={dtypes})(np.add)")
    done = project.report("valfw run s.yaml --backend kernels.py")
    assert [case["params"].get("dtype") for case in done.cases] == expected


@pytest.mark.parametrize("workers", ["", "-n 2"])
@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ("--backend skips.py", 5, "nothing ran"),
        ("-k nothing_like_it", 5, "nothing ran"),
        ("bad.yaml suites", 2, "bad.yaml:1:11: unknown operator 'epx'; did you mean 'exp'?"),
        ("invalid.yaml", 2, "invalid.yaml:2:9: T[numpy-shape:3-axis:4] cannot run"),
        ("--backend nmupy", 4, "did you mean 'numpy'?"),
        ("--backend misfit.py", 4, "misfit.py:6: backend 'mine', kernel for 'exp'"),
    ],
)
def test_exit_codes(project, workers, options, code, words):
    project.kernels(
        RIGHT.replace("out[...] = np.exp(x)", "raise valfw.Unsupported('no')"), "skips.py"
    )
    project.kernels(RIGHT.replace("x, out", "x"), "misfit.py")
    project.write("bad.yaml", "operator: epx\ntests: {T: {}}")
    project.write(
        "invalid.yaml", "operator: softmax\ntests: {T: {dataset: {shape: [[3]], axis: 4}}}"
    )
    done = project.shell(f"valfw run {options} {workers}")
    assert (done.returncode, words in done.text, "Traceback" in done.text) == (code, True, False), (
        done.text
    )


@pytest.mark.parametrize(
    "options",
    [
        "--shard 3/2",
        "--shard 1/2 --seed random",
        "--mode nighly",
        "--timeout 0",
        "--backnd numpy",
        "nowhere.yaml",
        "'suites/exp.yaml::Float::Small[numpy-shape:5]'",
    ],
)
def test_bad_usage(project, options):
    done = project.shell(f"valfw run {options}")
    assert (done.returncode, "Traceback" in done.text) == (4, False), done.text


def test_a_backend_that_cannot_start_is_skipped_unless_it_is_named(project):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = suites")
    for package in ("numba", "pyopencl"):
        project.write(f"hidden/{package}.py", f"raise ModuleNotFoundError(name={package!r})")
    project.env["PYTHONPATH"] = str(project.path / "hidden")
    done = project.shell("pytest -m precommit")
    assert (done.returncode, "pip install numba" in done.text) == (0, True), done.text
    assert project.valfw("run", "--backend", "numba").returncode == 4
    doctor = project.valfw("doctor", "--backend", "numpy", "--backend", "numba")
    assert (doctor.returncode, "works" in doctor.text, "pip install numba" in doctor.text) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("entry", "options", "code", "words"),
    [
        ("{operator: exp, check: unwritten, reason: tails}", "", 0, "2 xfailed"),
        ("{where: 'shape[-1] % 4 and dtype == \"f32\"', reason: tails}", "-n 2", 0, "2 xfailed"),
        ("{check: guard, reason: tails}", "", 1, "2 failed"),
        ("{reason: tails}, {where: 'shape == [8]', reason: old}", "", 1, "now passes"),
        ("{reason: tails}, {where: 'shape == [77]', reason: old}", "", 0, "matches no case"),
        ("{reason: tails}, {where: 'fil == 1', reason: old}", "", 0, "did you mean 'fill'?"),
        ("{operator: exp}", "", 2, "known.yaml:1:2: an entry needs a reason"),
    ],
)
def test_known_failures(project, entry, options, code, words):
    project.kernels(TAIL)
    project.write("known.yaml", f"[{entry}]")
    done = project.shell(f"valfw run --backend kernels.py --known known.yaml --no-shrink {options}")
    assert (done.returncode, words in done.text) == (code, True), done.text


def test_an_entry_for_nightly_rows_is_not_reported_in_precommit(project):
    project.write("known.yaml", "[{where: 'shape == [64, 65]', reason: later}]")
    assert "matches no case" not in project.valfw("run", "--known", "known.yaml").text


def test_a_slip_in_a_setting_is_an_error(project):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = suites\nvalfw_backend = kernels.py")
    done = project.shell("pytest")
    assert (done.returncode, "did you mean 'valfw_backends'?" in done.text) == (4, True)


def test_a_projects_own_code_is_found_by_name_and_its_errors_by_line(project):
    project.write("pytest.ini", "[pytest]\nvalfw_backends = kernels.py")
    project.kernels("""
        @valfw.fixture("never")
        def never(case):
            return np.allclose(case.run(), 0)

        @valfw.operator("typo")
        def typo(x):
            return np.exp(y)

        backend.function("exp")(np.exp)
        backend.function("typo")(np.exp)
    """)
    project.write("a.yaml", "operator: exp\ntests: {T: {fixture: never, dataset: {shape: [[2]]}}}")
    assert project.valfw("run", "a.yaml", "--backend", "mine").returncode == 1
    project.write("b.yaml", "operator: typo\ntests: {T: {dataset: {shape: [[2]]}}}")
    done = project.valfw("run", "b.yaml")
    assert (done.returncode, "kernels.py:12: NameError" in done.text) == (2, True), done.text


def test_pdb_stops_in_the_kernel(project):
    project.kernels(RIGHT.replace("out[...] = np.exp(x)", "local = 6 * 7; raise KeyError"))
    done = project.shell("printf 'p local\\nq\\n' | valfw run --backend kernels.py --pdb")
    assert "(Pdb) 42" in done.text


def test_a_project_that_has_not_opted_in_pays_nothing(project):
    project.write("pytest.ini", "[pytest]")
    project.write(
        "test_it.py",
        """
        import sys

        def test_it():
            assert "valfw.plugin" in sys.modules
            assert not {"numpy", "yaml", "msgspec"} & sys.modules.keys()
    """,
    )
    done = project.shell("pytest -p no:hypothesispytest")
    assert (done.returncode, "collected 1 item" in done.text) == (0, True), done.text
