"""What a run prints."""

import pytest

KERNELS = """
@backend.function("exp", dtypes=["f32"], tolerance={"f32": {"ulp": 4}})
def exp(x):
    return np.exp(x) * np.float32(1.00001 if x.size > 9 else 1)
"""


@pytest.fixture
def ready(project):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = suites\nvalfw_backends = kernels.py\n")
    project.kernels(KERNELS)
    project.write("suites/a.yaml", "operator: exp\ntests: {A: {dataset: {shape: [[9], [99]]}}}")
    return project


def test_a_failure_is_headed_by_its_operator_and_says_each_thing_once(ready):
    text = ready.valfw("run", "--no-shrink").text
    assert "_ exp on mine _" in text
    assert "each is 1.00001 times the expected value" in text
    assert text.count("ulp=4") == 1


def test_the_table_of_operators_is_shown_only_with_v(ready):
    short, long = (ready.valfw("run", "-k", "not 99", flag).text for flag in ("-q", "-v"))
    assert "exp on mine: 1 passed" in short
    assert "operator" not in short
    assert ["operator", "mine"] in [line.split() for line in long.splitlines()]


@pytest.mark.parametrize("flags", [[], ["--tb=no"], ["-n", "1"]], ids=" ".join)
@pytest.mark.parametrize(
    ("cells", "mistake"),
    [("dtpye: [f32]", "unknown column"), ("fill: [uniform]", "lacks the column")],
)
def test_a_mistake_in_a_suite_is_printed_once(ready, flags, cells, mistake):
    ready.write("suites/a.yaml", f"operator: exp\ntests: {{A: {{dataset: {{{cells}}}}}}}")
    done = ready.valfw("run", *flags)
    assert done.returncode == 2
    assert done.text.count(mistake) == 1, done.text


def test_list_takes_k(ready):
    assert ready.valfw("list", "-k", "mine and not 99").stdout == "suites/a.yaml::A[mine-shape:9]\n"
    assert ready.valfw("list", "-k", "mine and (").returncode == 4


def test_waiting_for_a_compiler_shows_as_that(ready):
    ready.write("triton/compiler/slow.py", "import time\ndef compile(): time.sleep(6)")
    ready.kernels("""
        import runpy
        compilers = [runpy.run_path("triton/compiler/slow.py")["compile"]]

        @backend.function("exp", dtypes=["f32"])
        def exp(x):
            while compilers:
                compilers.pop()()
            return np.exp(x)
    """)
    done = ready.valfw("run", "--timeout", "1")
    assert done.returncode == 0, done.text
    assert "valfw: waiting for a compiler" in done.text
