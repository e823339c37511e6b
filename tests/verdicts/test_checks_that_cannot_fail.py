"""A check that cannot fail is refused, and a case that proves little is called weak."""

import numpy as np
import pytest

import valfw
from valfw.errors import BadRow, RegistrationError
from valfw.model.tolerance import Allowance

RUN = "valfw run s.yaml --backend kernels.py --no-shrink"
SUITE = "{operator: exp, tests: {T: {dataset: {shape: [[8], [3, 5]], dtype: [f16, f32], %s}}}}"
ROW = {"shape": [6, 9]}
NO_CONDITIONS = [
    'dtype == "f16" or "bf16"',
    'not (dtype == "f32" or "f64")',
    "len(shape) == 1 or 2",
    'dtype == "f16" or ["bf16"]',
    '"dtype == 1"',
    '[dtype == "f16"]',
    "(n > 4 for n in shape)",
]


@pytest.fixture
def wrong_everywhere(project):
    project.kernels('backend.function("exp")(np.zeros_like)')
    project.write("s.yaml", SUITE % "")
    return project


@pytest.mark.parametrize(
    "where",
    [
        *map(repr, NO_CONDITIONS),
        "dtype",
        "shape[0]",
        "dtype == 'f16' or dtype",
        "{dtype: f16}",
        "[[dtype == 'f16']]",
        "1",
        "[]",
        "null",
    ],
)
def test_a_known_failure_needs_a_real_condition(wrong_everywhere, run, where):
    wrong_everywhere.write("known.yaml", f"- reason: half precision\n  where: {where}")
    done = run(f"{RUN} --known known.yaml")
    assert (done.code, "known.yaml:2:" in done.text, done.cases) == (2, True, []), done.text


def test_all_conditions_of_a_list_must_hold(wrong_everywhere, run):
    wrong_everywhere.write(
        "known.yaml", """- {reason: half, where: ['dtype == "f16"', "len(shape) == 2"]}"""
    )
    done = run(f"{RUN} --known known.yaml")
    assert (done.code, done.endings) == (1, ["values", "values", "xfailed", "values"])


@pytest.mark.parametrize("where", [*NO_CONDITIONS, "dtype"])
def test_a_dataset_needs_a_real_condition(wrong_everywhere, run, where):
    wrong_everywhere.write("s.yaml", SUITE % f"where: {where!r}")
    done = run(RUN)
    assert (done.code, "true or false" in done.text, done.cases) == (2, True, []), done.text


@pytest.mark.parametrize("where", [*NO_CONDITIONS, lambda x: True, {"dtype": "f16"}.items()])
def test_kernels_and_operators_need_a_real_condition(where):
    with pytest.raises(RegistrationError, match="condition"):
        valfw.Backend("mine").function("exp", where=where)(np.exp)
    with pytest.raises(RegistrationError, match="condition"):
        valfw.operator("mine", where=where)(lambda x: x)


def test_a_kernels_condition_that_gives_a_number_stops_the_run(wrong_everywhere, run):
    wrong_everywhere.kernels('backend.function("exp", where="x.size")(np.exp)')
    done = run(RUN)
    assert (done.code, "not true or false" in done.text) == (2, True)


@pytest.fixture
def argmax(attempt):
    def judge(check, kernel=np.argmin):
        valfw.operator("any_argmax", check=check)(lambda x: np.argmax(x, -1))
        return attempt("any_argmax", lambda x: kernel(x, -1), ROW, returns=True)

    return judge


def yields(x, out):
    yield False


@pytest.mark.parametrize(
    "check",
    [
        yields,
        lambda x, out: (i == row.argmax() for row, i in zip(x, out, strict=True)),
        lambda x, out: map(bool, out == x.argmax(-1)),
        lambda x, out: (np.array_equal(out, x.argmax(-1)), "not the largest"),
        lambda x, out: np.abs(out - x.argmax(-1)).max(),
        lambda x, out: (out == x.argmax(-1)).all,
        lambda x, out: "wrong",
        lambda x, out: [],
    ],
)
def test_a_check_must_return_a_boolean_or_none(argmax, check):
    with pytest.raises(BadRow, match="must return True, False or None"):
        argmax(check)


@pytest.mark.parametrize(
    "check",
    [
        lambda x, out: out == x.argmax(-1),
        lambda x, out: (out == x.argmax(-1)).all(),
        lambda x, out: [bool(i == row.argmax()) for row, i in zip(x, out, strict=True)],
        lambda x, out: np.testing.assert_array_equal(out, x.argmax(-1)),
    ],
)
def test_a_real_check_tells_right_from_wrong(argmax, check):
    right = argmax(check, np.argmax)
    assert (argmax(check).check, right.status, right.weak) == ("values", "passed", False)


def test_a_check_that_forgets_to_assert_is_weak(argmax):
    def forgets(x, out):
        np.array_equal(out, x.argmax(-1))

    assert argmax(forgets).weakness == "constant"


def test_a_fixture_must_return_a_boolean_or_none(attempt):
    valfw.fixture("lazy")(lambda case: (y > 0 for y in case.run().flat))
    with pytest.raises(BadRow, match="the fixture lazy must return True, False or None"):
        attempt("exp", np.negative, ROW, fixture="lazy", returns=True)


ASSERTS = """
def same(a, b):
    assert np.allclose(a, b)

@valfw.operator("twice", check=lambda x, out: same(out, 2 * x))
def reference(x):
    return 2 * x

@valfw.fixture("asserts")
def asserts(case):
    same(case.run(), case.reference())

backend.function("twice")(np.negative)
"""


@pytest.mark.parametrize("fixture", ["run", "asserts"])
def test_asserts_that_are_optimised_away_are_refused(project, run, monkeypatch, fixture):
    project.kernels(ASSERTS)
    project.write(
        "s.yaml",
        f"operator: twice\nfixture: {fixture}\ntests: {{T: {{dataset: {{shape: [[4]]}}}}}}",
    )
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    done = run(RUN, worker=True)
    assert (done.code, done.endings, "removes its asserts" in done.text) == (2, ["error"], True)


def test_python_dash_o_does_not_reach_the_checks(project):
    project.kernels(ASSERTS)
    project.suite("twice")
    done = project.shell(f"python -O -m {RUN}")
    assert (done.returncode, "3 failed" in done.text) == (1, True), done.text


@pytest.mark.parametrize(
    "bound",
    [
        lambda x: float("nan"),
        lambda x: 1e-6 * np.log(x),
        lambda x: np.where(x == x.max(), np.nan, 1e-6),
    ],
)
def test_a_bound_of_nan_is_refused(attempt, bound):
    valfw.operator("thrice", bound=bound)(lambda x: 3 * x)
    with pytest.raises(BadRow, match="bound= gives NaN"):
        attempt("thrice", lambda x: x + 1000, ROW, returns=True)


@pytest.mark.parametrize("share", ["1", "1.0", "5", ".inf", ".nan", "'100%'"])
@pytest.mark.parametrize("form", ["{mismatch: %s}", "{f32: {ulp: 1, mismatch: %s}}"])
def test_a_suite_may_not_let_every_element_be_wrong(wrong_everywhere, run, share, form):
    tests = "tests: {T: {dataset: {shape: [[8]]}}}"
    wrong_everywhere.write("s.yaml", f"operator: exp\ntolerance: {form % share}\n{tests}")
    done = run(RUN)
    assert (done.code, "s.yaml:2:" in done.text, done.cases) == (2, True, []), done.text


@pytest.mark.parametrize("share", [1, True, 50, float("nan")])
def test_a_kernel_may_not_let_every_element_be_wrong(share):
    with pytest.raises(RegistrationError, match="mismatch"):
        valfw.Backend("mine").function("exp", tolerance={"f32": {"mismatch": share}})(np.exp)


@pytest.mark.parametrize(
    ("reference", "options", "weakness"),
    [
        (lambda x: x.max(), {}, None),
        (lambda x: (x - x).max(), {}, "constant"),
        (lambda x: x.max(), {"bound": lambda x: 100.0}, "constant"),
        (lambda x: x * 0 + 7, {}, "constant"),
        (lambda x: x + 100, {"bound": lambda x: 50.0}, "constant"),
        (lambda x: x + 1, {"bound": lambda x: np.inf}, "unspecified"),
        (lambda x: x + 1, {"unspecified": lambda x: x > np.quantile(x, 0.1)}, "unspecified"),
        (lambda x: x + 1, {"unspecified": lambda x: x > np.quantile(x, 0.9)}, None),
        (lambda x: (x > 100).astype(np.int32), {}, "constant"),
        (lambda x: x.argmax(-1), {}, None),
    ],
)
def test_a_case_that_proves_little_is_weak(attempt, reference, options, weakness):
    valfw.operator("mine", **options)(reference)
    record = attempt("mine", reference, ROW, returns=True)
    assert (record.status, record.weak, record.weakness) == ("passed", bool(weakness), weakness)


def test_a_mismatch_that_lets_zeros_pass_is_weak(attempt):
    valfw.operator("peaks")(lambda x: np.where(x == x.max(), x, 0))
    record = attempt("peaks", np.zeros_like, ROW, returns=True, allowed=Allowance(mismatch=0.1))
    assert (record.status, record.weakness) == ("passed", "constant")


def test_elements_whose_index_is_in_doubt_do_not_pass_without_a_word(attempt):
    @valfw.operator("every_third")
    def every_third(x):
        places = np.floor(np.arange(10, dtype=float, like=x) * 0.1 * 30)
        return x[..., places.astype(int)]

    def kernel(x):
        return np.where(np.arange(10) == 0, x[..., :1], np.float32(1e9))

    record = attempt("every_third", kernel, {"shape": [2, 30]}, returns=True)
    assert record.check == "values" or record.weakness == "unspecified"


def test_weak_cases_are_counted_by_kernel(project, run):
    project.kernels('backend.function("exp")(np.exp)\nbackend.function("tanh")(np.tanh)')
    project.write(
        "s.yaml",
        """
        dataset: {shape: [[8]]}
        tests:
          A: {operator: exp, dataset: {fill: [uniform, zeros, ones]}}
          B: {operator: tanh}
        """,
    )
    for done in (run(RUN), run("valfw report report.json")):
        assert "exp on mine: 2 weak cases of 3: a constant would pass" in done.text
        assert (done.code, "tanh on mine" in done.text) == (0, False)
