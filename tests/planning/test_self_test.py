"""Only a whole precommit on valfw's own backends samples the generated tests."""

import pytest

import valfw
from valfw.engine.executor import InProcess
from valfw.planning.plan import Plan
from valfw.settings import Settings
from valfw.suites.locate import BUILTIN_SUITES


def users_backend():
    backend = valfw.Backend("mine")
    backend.kernel("exp")(lambda x, out: None)
    return backend


@pytest.fixture
def exp_ids(tmp_path):
    """The ids of exp's built-in suite, by test, in a run with these arguments and settings."""

    def plan_ids(*arguments, backends=("numpy",), mode="precommit", **options):
        settings = Settings(tmp_path, tmp_path, backends=backends, mode=mode, **options)
        executor = InProcess(settings)
        plan = Plan(settings, executor.catalog(), executor)
        plan.select(arguments)
        tests = plan.suite(BUILTIN_SUITES / "exp.yaml")
        return {test.names: {case.id for case, _ in cases} for test, cases in tests if cases}

    return plan_ids


def count(ids):
    return sum(map(len, ids.values()))


def test_the_sample_has_cases_of_every_test_under_their_usual_ids(exp_ids):
    sample, everything = exp_ids(), exp_ids("exp")
    assert count(sample) < count(everything) / 3
    assert sample.keys() == everything.keys()
    assert all(sample[test] <= everything[test] for test in sample)


def test_the_seed_chooses_the_sample(exp_ids):
    tails = ("Tails",)
    assert exp_ids("exp", seed=1)[tails] == exp_ids("exp", seed=2)[tails]
    assert exp_ids(seed=1)[tails] == exp_ids(seed=1)[tails] != exp_ids(seed=2)[tails]


@pytest.mark.parametrize(
    "options",
    [{"backends": ("mine",), "make_backend": users_backend}, {"mode": "nightly"}],
    ids=["a user's backend", "nightly"],
)
def test_other_runs_get_every_row(exp_ids, options):
    assert exp_ids(**options) == exp_ids("exp", **options)
