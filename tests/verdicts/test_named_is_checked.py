"""What the user named was checked, or else the run is not green."""

import json

import pytest

KERNELS = """
backend.function("exp")(np.exp)
backend.function("tanh")(np.tanh)
"""
REFUSES = """
backend.function("exp")(np.exp)

@backend.function("tanh")
def tanh(x):
    if {}:
        raise valfw.Unsupported("not built")
    return np.tanh(x)
"""
OPERATOR = """
@valfw.operator("twice")
def reference(x):
    return 2 * x
"""
FIXTURE = """
@valfw.fixture("mine")
def mine(case):
    return case.run().size > 0
"""


@pytest.fixture(autouse=True)
def _project(project):
    project.kernels(KERNELS)
    project.write("idle.py", "import valfw\nidle = valfw.Backend('idle')")
    project.write("helpers.py", "TILE = 8")
    project.suite(sizes=range(1, 9))
    project.suite("sqrt", name="roots/sqrt.yaml")
    project.write(
        "modes.yaml",
        """
        operator: exp
        dataset: {shape: [[2]]}
        tests:
          Quick: {}
          Slow: {tests: {Large: {mode: nightly}}}
          Elsewhere: {backends: [numpy]}
        """,
    )


@pytest.mark.parametrize("shard", ["", "--shard 1/2"])
@pytest.mark.parametrize(
    ("named", "code", "words"),
    [
        ("", 0, "passed"),
        ("sqrt", 5, "sqrt has no case: no backend has a kernel for sqrt"),
        ("roots/sqrt.yaml", 5, "roots/sqrt.yaml has no case"),
        ("roots", 5, "roots has no case"),
        ("modes.yaml::Elsewhere", 5, "modes.yaml::Elsewhere has no case"),
        ("modes.yaml::Slow", 5, "in mode precommit"),
        ("modes.yaml::Quik", 4, "has no test or case 'Quik'"),
        ("modes.yaml::Quick[mine-shape:3]", 4, "has no test or case"),
        ("s.yaml::T[mine-shape:99]", 4, "has no test or case"),
        ("sqtr", 4, "did you mean 'sqrt'?"),
        ("--backend idle.py", 5, "the backend idle.py has no case"),
        ("--backend idle.py -k shape", 5, "the backend idle.py has no case"),
        ("--backend idle.py modes.yaml::Quick", 5, "the backend idle.py has no case"),
        ("--backend contract", 5, "the backend contract has no case"),
        ("--backend helpers.py", 4, "no valfw.Backend is defined in"),
        ("--backend mien", 4, "did you mean 'mine'?"),
    ],
)
def test_each_name_must_match_though_others_pass(run, named, code, words, shard):
    done = run(f"valfw run s.yaml --backend kernels.py {named} {shard}")
    assert (done.code, words in done.text) == (code, True), done.text
    assert (run("valfw report report.json").code == 0) == (not named and not shard)


def test_a_test_that_is_named_beside_its_file_runs_whatever_its_mode(run):
    done = run("valfw run modes.yaml modes.yaml::Slow::Large --backend kernels.py")
    names = [case["id"].partition("::")[2] for case in done.cases]
    assert (done.code, names) == (0, ["Quick[mine-shape:2]", "Slow::Large[mine-shape:2]"])


@pytest.mark.parametrize(("named", "code"), [("roots/sqrt.yaml", 5), ("roots", 5), ("tests", 0)])
def test_plain_pytest_too_checks_what_it_is_given(project, run, named, code):
    project.write(
        "pytest.ini", "[pytest]\nvalfw_suites = s.yaml roots\nvalfw_backends = kernels.py"
    )
    project.write("tests/test_other.py", "def test_other(): pass")
    done = run(f"pytest s.yaml {named}")
    assert (done.code, f"{named} has no case" in done.text) == (code, code != 0)


@pytest.mark.parametrize(
    ("suites", "backends", "words"),
    [
        ("s.yaml roots", "kernels.py", "roots, of valfw_suites, has no case"),
        ("s.yaml", "kernels.py idle.py", "the backend idle.py has no case"),
    ],
)
def test_the_settings_name_things_too(project, run, suites, backends, words):
    project.write("pytest.ini", f"[pytest]\nvalfw_suites = {suites}\nvalfw_backends = {backends}")
    done = run("pytest")
    assert (done.code, words in done.text) == (5, True), done.text


def test_a_slip_in_a_tests_backends_is_not_green(project, run):
    project.write(
        "s.yaml",
        "{operator: exp, dataset: {shape: [[2]]}, tests: {A: {}, B: {backends: [mien]}}}",
    )
    done = run("valfw run s.yaml --backend kernels.py")
    assert (done.code, "did you mean 'mine'?" in done.text) == (5, True)


def test_a_kernel_that_no_suite_is_about_is_mentioned(project, run):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = s.yaml\nvalfw_backends = kernels.py")
    assert "no suite is about tanh on mine" in run("pytest").text


@pytest.mark.parametrize(("refused", "code"), [("x.size", 5), ("True", 5), ("x.size > 1", 0)])
def test_a_kernel_must_run_on_some_elements(project, run, refused, code):
    project.kernels(REFUSES.format(refused))
    project.suite("tanh", sizes=[0, 1, 2], name="tanh.yaml")
    done = run("valfw run s.yaml tanh.yaml --backend kernels.py")
    assert (done.code, "not checked: tanh on mine" in done.text) == (code, code != 0)
    assert run("valfw report report.json").code == code


@pytest.mark.parametrize("option", ["where='x.size == 0'", "dtypes=['f16']"])
def test_a_kernel_that_declares_every_row_away_is_not_checked(project, run, option):
    project.kernels(KERNELS.replace('"tanh"', f'"tanh", {option}'))
    project.write(
        "s.yaml",
        "{dataset: {shape: [[0], [3]]}, tests: {A: {operator: exp}, B: {operator: tanh}}}",
    )
    done = run("valfw run s.yaml --backend kernels.py")
    assert (done.code, "tanh on mine takes none of the rows" in done.text) == (5, True)


@pytest.mark.parametrize(("refused", "code"), [("True", 5), ("x.size > 1", 0)])
def test_of_shards_the_merged_report_decides(project, run, refused, code):
    project.kernels(REFUSES.format(refused))
    project.suite("tanh", sizes=range(1, 9), name="tanh.yaml")
    for index in (1, 2):
        done = run(f"valfw run s.yaml tanh.yaml --backend kernels.py --shard {index}/2")
        assert (done.code, "skipped" in done.endings) == (0, True)
        project.write(f"{index}.json", json.dumps(done.report))
    assert run("valfw report 1.json 2.json").code == code


@pytest.mark.parametrize("command", ["valfw run", "valfw run suites", "pytest", "pytest suites"])
def test_a_symlinked_folder_is_read_once(project, run, command):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = suites\nvalfw_backends = kernels.py")
    project.kernels(KERNELS.replace("np.tanh", "np.abs"))
    project.suite(sizes=[1], name="suites/exp.yaml")
    project.suite("tanh", sizes=[4], name="vendor/deep/tanh.yaml")
    (project.path / "suites/vendor").symlink_to("../vendor")
    (project.path / "vendor/deep/back").symlink_to("../../suites")
    done = run(command)
    assert (done.code, done.endings) == (1, ["passed", "values"]), done.text


def test_no_case_is_listed_twice(project, run):
    project.kernels('backend.function("softmax", dtypes=["f16", "f32"])(lambda x, *, axis: x)')
    ids = run("valfw list softmax suites/softmax.yaml --backend kernels.py").text.splitlines()
    assert len(ids) == len(set(ids)) > 100


@pytest.mark.parametrize(("kind", "text"), [("operator", OPERATOR), ("fixture", FIXTURE)])
@pytest.mark.parametrize("where", ["the same file", "another file", "a loop"])
def test_a_second_definition_of_one_name_is_an_error(project, run, kind, text, where):
    looped = "for _ in range(2):" + text.replace("\n", "\n    ")
    texts = {"the same file": text + text, "another file": text, "a loop": looped}
    project.write("first.py", f"import valfw\n{texts[where]}")
    project.kernels(text + KERNELS if where == "another file" else KERNELS)
    done = run("valfw run s.yaml --backend first.py --backend kernels.py")
    assert (done.code, f"a second {kind} has the name" in done.text) == (4, True), done.text
    assert "first.py:" in done.text


def test_a_file_that_is_both_named_and_imported_defines_nothing_twice(project, run):
    project.write("shared.py", f"import valfw\n{OPERATOR}{FIXTURE}")
    project.kernels(f"import shared\n{KERNELS}")
    assert run("valfw run s.yaml --backend kernels.py --backend shared.py").code == 0
