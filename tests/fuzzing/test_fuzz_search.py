"""The search of one kernel, in this process and by a count of cases."""

import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import valfw
from valfw.engine.executor import InProcess
from valfw.engine.recorder import Recorder
from valfw.fuzzing.deadline import Deadline
from valfw.fuzzing.dice import Dice
from valfw.fuzzing.drawing import Drawer
from valfw.fuzzing.hazards import Hazards
from valfw.fuzzing.rerun import read_row
from valfw.fuzzing.search import Search
from valfw.fuzzing.sizes import BANDS
from valfw.fuzzing.targets import FuzzPlan
from valfw.model.binding import Binding
from valfw.operators.registry import all_operators
from valfw.report.formatting import flow
from valfw.settings import Settings
from valfw.worker.tracing import Tracer


@pytest.fixture
def planned(tmp_path):
    def plan(operator, code=lambda *tensors, **attributes: None, seed=0, **options):
        backend = valfw.Backend("mine")
        backend.kernel(operator, **options)(code)
        settings = Settings(
            tmp_path, tmp_path, backends=("mine",), seed=seed, make_backend=lambda: backend
        )
        executor = InProcess(settings)
        plan = FuzzPlan(settings, executor.catalog(), executor)
        [target] = plan.targets([operator])
        return SimpleNamespace(plan=plan, target=target, executor=executor, settings=settings)

    return plan


def drawn(setup, band, count):
    drawer = Drawer(setup.target, setup.executor, 0, Dice("test"))
    found = filter(None, (drawer.new(band) for _ in range(count)))
    return [Binding(setup.target.signature, row) for row, _ in found]


def records(setup, count, guided=Search.guided):
    """Up to the first failure."""
    recorder = Recorder(setup.executor, setup.plan.catalog)
    search = Search(setup.target, setup.executor, recorder, setup.settings)
    search.guided, found = guided, []
    while search.cases < count and not (found and found[-1].status == "failed"):
        if result := search.step():
            found.append(result.record)
    return found


def negate(x, out):
    out[...] = -x


def test_a_seed_decides_the_sequence(planned):
    first, again, other = (records(planned("neg", negate, seed), 15) for seed in (1, 1, 2))
    assert [r.id for r in first] == [r.id for r in again] != [r.id for r in other]
    assert len({r.id for r in first}) == 15


def test_rows_keep_to_what_the_kernel_declares_and_use_all_of_it(planned):
    options = {"dtypes": ["f16", "f64"], "memory": ["contiguous", "stepped"], "inplace": True}
    rows = drawn(planned("rms_norm", where="N % 24 == 0", **options), BANDS[0], 100)
    assert len(rows) > 70
    assert {row.dimensions["N"] % 24 for row in rows} == {0}
    assert {row.dtype("x") for row in rows} == {"f16", "f64"}
    assert {row.memory(name) for row in rows for name in ("x", "out")} == {"contiguous", "stepped"}
    assert {row.inplace for row in rows} == {None, "x"}
    assert {"weight" in row.inputs for row in rows} == {False, True}
    assert len({row.attributes["epsilon"] for row in rows}) > 1


def test_sizes_reach_long_exact_sums_and_two_long_axes(planned):
    rows = drawn(planned("matmul", dtypes=["f32"]), BANDS[2], 200)
    exact = [row.dimensions["K"] for row in rows if row.fill("a") in ("integers", "ones")]
    assert any(2**15 < k <= 2**16 for k in exact)
    assert any(k > 2**16 for k in exact)
    assert any(min(row.dimensions["M"], row.dimensions["N"]) > 128 for row in rows)


@pytest.mark.parametrize("operator", ["max_pool2d", "concat", "pad", "quantize", "int4_matmul"])
def test_a_row_is_valid_and_reads_back_as_it_was(planned, operator):
    """Even 2 for 2.0 would give a rerun other data."""
    setup = planned(operator)
    rows = drawn(setup, BANDS[0], 12)
    assert len(rows) > 5
    for binding in rows:
        assert binding.refusal() is None
        read = read_row(flow(binding.row), setup.target, setup.plan)
        assert repr(sorted(read.items())) == repr(sorted(binding.row.items()))


def test_branches_lead_to_a_fault_that_blind_search_misses(planned):
    def kernel(x, out):
        out[...] = -x
        n = x.size
        if x.itemsize == 2 and x.ndim == 1 and n % 4 == 3 and n > 32 and x.strides[0] < 0:
            out[-1] += 1

    options = {"dtypes": ["f16", "f32", "f64"], "memory": ["contiguous", "reversed", "stepped"]}
    guided = records(planned("neg", kernel, **options), 400)
    assert guided[-1].check == "values"
    blind = records(planned("neg", kernel, **options), len(guided), guided=0)
    assert {record.status for record in blind} == {"passed"}


def traced(kernel, *arguments):
    tracer = Tracer(kernel)
    with tracer:
        kernel(*arguments)
    return tracer.branches()


def test_each_condition_of_one_line_is_a_fork_and_libraries_have_none():
    def kernel(a, b, x):
        if a and b:
            np.median(x)

    x = np.ones(3)
    assert len({traced(kernel, a, b, x) for a, b in ((0, 0), (1, 0), (1, 1))}) == 3
    assert traced(kernel, 1, 1, x) == traced(kernel, 1, 1, np.ones((2, 2)))
    one, other = traced(kernel, 1, 0, x) ^ traced(kernel, 1, 1, x)
    assert one ^ other == 1


def test_each_specialisation_that_triton_launches_is_told_apart(monkeypatch):
    hooks = set()
    knobs = SimpleNamespace(runtime=SimpleNamespace(launch_enter_hook=hooks))
    monkeypatch.setitem(sys.modules, "triton.knobs", knobs)

    def launch(handle):
        [hook] = hooks
        hook(SimpleNamespace(get=lambda: {"name": "add", "function": handle, "stream": 0}))

    assert traced(launch, 1) == traced(launch, 1) != traced(launch, 2)
    assert not hooks


def test_a_hazard_is_what_fatal_rows_share():
    hazards = Hazards(all_operators()["neg"].signature)
    for n in (3, 50, 700):
        hazards.add({"shape": [n], "dtype": "f32"}, fatal=False)
    hazards.add({"shape": [5], "dtype": "f16"}, fatal=False)
    for n in (129, 4000):
        hazards.add({"shape": [n], "dtype": "f16"}, fatal=True)
    assert hazards.covers({"shape": [1000], "dtype": "f16"})
    assert not hazards.covers({"shape": [1000], "dtype": "f32"})
    assert not hazards.covers({"shape": [9], "dtype": "f16"})


def test_a_case_is_abandoned_only_past_the_deadline_and_past_its_own_limit():
    deadline = Deadline()
    for end, timeout, waited in ((math.inf, None, 1000), (0, None, 20), (0, 100, 110)):
        deadline.set(end, timeout)
        deadline(None, waited)
    with pytest.raises(TimeoutError):
        deadline(None, 200)
