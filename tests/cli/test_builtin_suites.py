"""What the built-in suites promise to hold."""

from collections import Counter
from itertools import chain
from pathlib import Path

import pytest
import yaml

from valfw.kernels.numpy import backend as numpy_backend
from valfw.operators.registry import all_operators
from valfw.planning.plan import Plan
from valfw.settings import Settings
from valfw.worker.worker import Worker

ROOT = Path(__file__).parents[2]
FOUNDING = ("channel_shuffle", "exp", "pow", "l2_normalize", "crop_resize")


@pytest.fixture(scope="module")
def suites():
    settings = Settings(ROOT, ROOT, backends=("contract", "numpy"))
    worker = Worker(settings)
    plan = Plan(settings, worker.catalog(), worker)
    return {name: [*plan.suite(ROOT / f"suites/{name}.yaml")] for name in FOUNDING}


@pytest.fixture(scope="module")
def written():
    return {path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob("suites/*.yaml")}


def values_of(key, group):
    """In a group, and in all the tests inside it."""
    inner = (values_of(key, test or {}) for test in group.get("tests", {}).values())
    return [*([group[key]] if key in group else []), *chain.from_iterable(inner)]


def test_each_operator_has_a_generated_suite_with_validity_rows_and_a_numpy_kernel(written):
    builtin = {n for n, o in all_operators().items() if o.signature.builtin and not o.forward}
    assert len(builtin) == 77
    assert written.keys() == builtin <= numpy_backend._kernels.keys()
    for name, suite in written.items():
        assert suite["operator"] == name
        assert True in values_of("generate", suite), name
        assert "validate" in values_of("fixture", suite), name


def test_only_exp_has_a_hand_set_tolerance(written):
    typed = {n for n, s in written.items() for t in values_of("tolerance", s) if t != "exact"}
    assert typed == {"exp"}


def test_a_whole_precommit_samples_the_generated_rows_of_valfws_own_backends_alone(project):
    def ids(backend, arguments):
        settings = Settings(ROOT, ROOT, ("exp",), backends=(backend,), mode="precommit")
        worker = Worker(settings)
        plan = Plan(settings, worker.catalog(), worker)
        [path] = plan.select(arguments).wanted
        return {case.id for _, planned in plan.suite(path) for case, _ in planned}

    sample, every = ids("numpy", []), ids("numpy", ["exp"])
    assert sample < every
    assert 20 < len(sample) < len(every) / 2
    mine = str(project.kernels("backend.function('exp')(lambda x: np.exp(x))"))
    assert ids(mine, []) == ids(mine, ["exp"])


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
    done = project.valfw("audit", "relu")
    assert done.returncode == 0, done.text
