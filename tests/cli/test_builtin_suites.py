"""What the built-in suites promise to hold."""

from collections import Counter
from pathlib import Path

import pytest

from valfw.planning.plan import Plan
from valfw.settings import Settings
from valfw.worker.worker import Worker

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def suites():
    settings = Settings(ROOT, ROOT, backends=("contract", "numpy"))
    worker = Worker(settings)
    plan = Plan(settings, worker.catalog(), worker)
    found = {path.stem: [*plan.suite(path)] for path in ROOT.glob("suites/*.yaml")}
    assert found.keys() == plan.catalog.backends["numpy"].kernels.keys()
    assert len(found) == 22
    return found


def test_each_has_validity_rows_both_modes_and_the_variations(suites):
    for name, tests in suites.items():
        keys = [test.keys for test, _ in tests]
        assert {key.operator for key in keys} == {name}
        assert {"validate", "configure", "run"} <= {key.fixture for key in keys}
        assert {"all", "nightly"} <= {key.mode for key in keys}
        assert {"memory", "fill"} <= {kind for key in keys for kind in key.vary}


def test_only_exp_has_a_hand_set_tolerance(suites):
    explicit = {
        (name, test.keys.tolerance.rel)
        for name, tests in suites.items()
        for test, _ in tests
        if test.keys.tolerance not in ("auto", "exact")
    }
    assert explicit == {("exp", 1e-6), ("exp", 0.01)}


@pytest.mark.parametrize(
    ("suite", "backend", "counts"),
    [
        ("channel_shuffle", "contract", {"Validate": 6}),
        ("channel_shuffle", "numpy", {"RunSmall": 24, "RunLarge": 18}),
        ("exp", "numpy", {"Configuration": 10, "RunSmall": 10, "RunLarge": 10}),
        ("pow", "contract", {"Build": 14}),
        ("l2_normalize", "contract", {"Infer": 1}),
        ("crop_resize", "numpy", {"RunSmall": 112}),
    ],
)
def test_the_founding_tests_are_whole(suites, suite, backend, counts):
    names = [
        test.names[-1]
        for test, planned in suites[suite]
        for c, _ in planned
        if c.backend == backend
    ]
    assert counts.items() <= Counter(names).items()


def test_the_audit_finds_no_gap_in_a_built_in_suite(project):
    done = project.valfw("audit", "max_pool2d")
    assert done.returncode == 0, done.text
